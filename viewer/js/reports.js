// An analysis's answer, as its verb prints it, below what the page can sum again for the chosen scope.
import { reportOf } from './data.js';
import { el, emptyState, note, paragraph, warning } from './dom.js';
import { formatWeight } from './format.js';
import { appLineTable } from './function_view.js';
import { intervalTable, intervalsIn, intervalsOf } from './intervals.js';
import { meterBlocks } from './meters.js';
import { commandFor, isCut, routeChoices, setOf, sumSamples } from './scope.js';
import { linkTo } from './state.js';
import { sortableTable } from './table.js';
import { requestWaterfalls, spanWaterfalls } from './waterfall.js';

/** @typedef {import('./data.js').Report} ShownReport */

/** @type {Record<string, string>} */
const INTERVAL_HEADINGS = { requests: 'Route', spans: 'Span', calls: 'Function', gc: 'Collections' };
/** @type {Record<string, string>} */
const VERB_METRICS = { locks: 'contention', threadpool: 'wait' };

/** @param {string} text */
const routeLink = text => (routeChoices.includes(text) ? linkTo({ route: text }, text) : text);

/** A line must not break after it. @param {string} text */
const keepIndent = text => text.replace(/^~? +/, indent => indent.replaceAll(' ', '\u00a0'));

/** @param {import('./data.js').ReportTable} block @param {string} id */
const reportTable = ({ columns, rows, more, table }, id) =>
	sortableTable(
		id,
		columns.map(({ heading, isText }, index) => ({
			heading,
			isText,
			cell: (/** @type {import('./data.js').ReportRow} */ { words }) =>
				table === 'routes' && isText ? routeLink(words[index]) : keepIndent(words[index]),
			order: (/** @type {import('./data.js').ReportRow} */ { words, order }) =>
				order[index] ?? (isText || /[a-z]/i.test(words[index]) ? words[index] : -Infinity),
		})),
		rows,
		more,
	);

/** @param {ShownReport} report */
export function reportBlocks(report) {
	if (report.cause) return [emptyState(report.cause, report.remedy ?? '')];
	/** @type {typeof report.blocks & {}} */
	const blocks = [];
	for (const block of report.blocks ?? []) {
		const last = blocks.at(-1);
		// A table without headings continues the last one.
		if (
			'rows' in block &&
			last &&
			'rows' in last &&
			block.columns.length === last.columns.length &&
			block.columns.every(({ heading }) => !heading)
		)
			blocks[blocks.length - 1] = { ...last, rows: [...last.rows, ...block.rows], more: last.more + block.more };
		else blocks.push(block);
	}
	return [
		note(report.scope ?? ''),
		...(report.warnings?.map(warning) ?? []),
		...blocks.map((block, index) =>
			'rows' in block
				? reportTable(block, `${block.table}${index}`)
				: block.line &&
					el('p', { className: 'line' }, block.name && el('b', {}, `${block.name}: `), block.line),
		),
	];
}

/** @param {ShownReport} report @param {import('./scope.js').Scope} scope */
function scopedBlocks({ verb, metric = VERB_METRICS[verb] }, scope) {
	const set = setOf(metric, scope.route);
	if (set) {
		const samples = sumSamples(set, scope);
		return [
			paragraph(`${set.title}: ${formatWeight(samples.weight, set.unit)}.`),
			samples.weight > 0 && appLineTable(samples, metric),
		];
	}
	if (verb === 'metrics') return meterBlocks(scope);
	const all = intervalsOf(verb);
	if (!all)
		return [
			note(
				INTERVAL_HEADINGS[verb]
					? 'They are too many for the page to hold one by one.'
					: 'The page has this answer only for the whole trace.',
			),
		];
	const intervals = intervalsIn(verb, all, scope);
	return [
		scope.route && verb !== 'requests' && note('The chosen route does not narrow this table.'),
		scope.thread >= 0 && all[0]?.thread < 0 && note('These belong to no thread, so they are those of its process.'),
		intervals.length
			? intervalTable(intervals, INTERVAL_HEADINGS[verb], verb === 'requests' ? routeLink : undefined)
			: paragraph('None.'),
	];
}

/** @param {string} verb @param {import('./scope.js').Scope} scope */
function waterfallBlocks(verb, scope) {
	const waterfalls =
		verb === 'requests'
			? requestWaterfalls(scope)
			: verb === 'spans'
				? spanWaterfalls(intervalsIn(verb, intervalsOf(verb) ?? [], scope))
				: [];
	return waterfalls.length
		? [
				el(
					'h2',
					{},
					verb === 'requests' && isCut(scope)
						? 'Of the slowest requests, those in this scope'
						: 'The slowest',
				),
				...waterfalls,
			]
		: [];
}

/** @param {ShownReport} whole @param {import('./scope.js').Scope} scope */
export function reportView(whole, scope) {
	const report = (scope.route && reportOf(whole.verb, scope.route)) || whole;
	if (report.verb === 'diff') {
		// What comes before the first table stands at the top of the page.
		const blocks = reportBlocks(report);
		return blocks.slice(
			Math.max(
				blocks.findIndex(block => block && block.dataset.table),
				0,
			),
		);
	}
	if (report.cause || report.verb === 'info') return reportBlocks(report);
	const waterfalls = waterfallBlocks(report.verb, scope);
	if (!isCut(scope) && report.route === scope.route) {
		const blocks = reportBlocks(report);
		const afterFirstTable = blocks.findIndex(block => block && block.dataset.table) + 1;
		return [...blocks.slice(0, afterFirstTable), ...waterfalls, ...blocks.slice(afterFirstTable)];
	}
	const command = commandFor(report.verb, scope) + (report.metric ? ` -m ${report.metric} --lines` : '');
	return [
		el('h2', {}, 'In the chosen scope'),
		...scopedBlocks(report, scope),
		paragraph('The full answer for it: ', el('code', {}, command)),
		...waterfalls,
		el(
			'details',
			{},
			el(
				'summary',
				{},
				report.route ? 'The route’s answer for the whole trace' : 'The answer for the whole trace',
			),
			el('div', {}, ...reportBlocks(report)),
		),
	];
}
