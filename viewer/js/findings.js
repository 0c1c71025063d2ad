// What `diagnose` found, each with the way to its evidence, and how far the trace can be trusted.
import { data, pidOf, reportOf } from './data.js';
import { el, note, paragraph, warning } from './dom.js';
import { counted, fileName, formatBytes, formatCount, formatDuration, formatShare } from './format.js';
import { linkTo } from './state.js';
import { hasTab } from './tabs.js';
import { physicalOf } from './tree.js';

const FINDINGS_IN_SIGHT = 4;

/** For each kind, the tab with its figures and the metric with its stacks. @type {Record<string, [string, string]>} */
const EVIDENCE = {
	cpu: ['', 'cpu'],
	'cpu-throttled': ['', 'off-cpu'],
	'cpu-starved': ['', 'off-cpu'],
	gc: ['gc', 'alloc'],
	'large-objects': ['gc', 'alloc'],
	exceptions: ['', 'exceptions'],
	lock: ['locks', 'contention'],
	deadlock: ['locks', 'off-cpu'],
	'thread-pool': ['threadpool', 'wait'],
	await: ['await', 'await'],
	dependency: ['requests', ''],
	'many-calls': ['requests', ''],
	disk: ['io', 'off-cpu'],
	jit: ['jit', 'cpu'],
	leak: ['live', 'live'],
	'native-leak': ['native-live', 'native-live'],
};

/** The function that has the finding's line, or undefined. @param {any} finding */
function functionOfFinding({ file, line, shortName }) {
	const { places } = data;
	const isNamed = (/** @type {number} */ fn) => data.functions[fn].title.includes(`!${shortName}`);
	const onLine = places.function.filter(
		(_, place) => line && places.line[place] === line && data.files[places.file[place]] === file,
	);
	const fn = onLine.find(isNamed) ?? onLine[0] ?? (shortName ? places.function.find(isNamed) : undefined);
	return fn === undefined ? fn : physicalOf(fn);
}

/** @param {any} finding */
function evidenceLinks(finding) {
	const [tab, metric] = EVIDENCE[finding.kind] ?? ['', ''];
	const process = data.processes?.findLastIndex(other => pidOf(other) === pidOf(finding)) ?? -1;
	const whole = { from: '', to: '', thread: '', route: '', zoom: '', search: '', process: '' };
	const stacks = { ...whole, metric, process: process < 0 || data.processes?.length === 1 ? '' : String(process) };
	const hasSamples = data.sets.some(set => set.metric === metric && set.slice.length);
	const fn = hasSamples ? functionOfFinding(finding) : undefined;
	const links = [
		tab && hasTab(tab) && linkTo({ ...whole, tab }, 'Its report'),
		fn !== undefined && linkTo({ ...stacks, tab: 'functions', function: String(fn) }, 'Its lines and callers'),
		hasSamples &&
			linkTo({ ...stacks, tab: '', search: fn === undefined ? '' : data.functions[fn].title }, 'Its flame graph'),
	];
	for (const link of links)
		if (link) link.addEventListener('click', () => document.querySelector('nav')?.scrollIntoView());
	return paragraph(...links);
}

/** @param {any} finding @param {number} index */
function findingItem(finding, index) {
	const cost = finding.grownBytes
		? `${formatBytes(finding.grownBytes)} of growth`
		: `${formatDuration(finding.lostMs * 1e6)} lost`;
	const place = [finding.file && `${fileName(finding.file)}:${finding.line}`, finding.shortName]
		.filter(Boolean)
		.join(', in ');
	return el(
		'details',
		{ className: 'finding', open: !index && finding.severity === 'high' },
		el(
			'summary',
			{},
			el(
				'b',
				{ className: finding.severity === 'high' ? 'alarm' : '' },
				`${index + 1}. ${finding.kind} (${finding.severity})`,
			),
			` ${finding.summary} `,
			place && el('b', {}, place),
		),
		el(
			'div',
			{},
			paragraph(`${cost} in ${finding.label} (${pidOf(finding)}).`),
			el('ul', {}, ...finding.evidence.map((/** @type {string} */ text) => el('li', {}, text))),
			evidenceLinks(finding),
			finding.next && paragraph('Next: ', el('code', {}, finding.next)),
		),
	);
}

export function findingsSection() {
	const report = reportOf('diagnose');
	const items = (report?.data?.findings ?? []).map(findingItem);
	const unchecked = report?.data?.notChecked ?? [];
	const checked = report?.data?.checked ?? [];
	return el(
		'section',
		{ id: 'findings', 'aria-label': 'Findings' },
		report?.cause && warning(`${report.cause}. ${report.remedy}`),
		!items.length &&
			paragraph(
				checked.length
					? `Nothing found, of what could be checked: ${checked.join(', ')}.`
					: 'Nothing could be checked. Record with --profile triage.',
			),
		...items.slice(0, FINDINGS_IN_SIGHT),
		items.length > FINDINGS_IN_SIGHT &&
			el(
				'details',
				{ className: 'finding' },
				el('summary', {}, counted(items.length - FINDINGS_IN_SIGHT, 'more finding')),
				el('div', {}, ...items.slice(FINDINGS_IN_SIGHT)),
			),
		unchecked.length > 0 &&
			el(
				'details',
				{ className: 'finding' },
				el(
					'summary',
					{ className: 'muted' },
					`Not checked: ${unchecked.map((/** @type {any} */ { kind }) => kind).join(', ')}`,
				),
				el(
					'ul',
					{},
					...unchecked.map((/** @type {any} */ { kind, reason }) =>
						el('li', {}, el('b', {}, kind), `: ${reason}`),
					),
				),
			),
	);
}

export function coarsenessWarnings() {
	const tooLarge = 'The trace is too large for one page, so';
	return [
		data.damage && warning(data.damage),
		data.isCoarseInTime &&
			warning(
				`${tooLarge} time is kept in steps of ${formatDuration(data.sliceNs)}. ` +
					'Convert a part with --time for finer ones.',
			),
		data.areThreadsMerged &&
			!data.isComparison &&
			warning(`${tooLarge} no thread can be chosen. Convert one with --thread.`),
		data.leastShare > 0 &&
			warning(
				`${tooLarge} calls with less than 1 in ${formatCount(1 / data.leastShare)} of a metric ` +
					'are merged into [rare stacks], and their functions’ figures are too low. ' +
					'Convert a part with --time or --process for all.',
			),
	];
}

export function healthSection() {
	const report = reportOf('info');
	const info = report?.data;
	if (!info) return el('section', { id: 'health' }, ...coarsenessWarnings());
	const isLossy = info.lost > 0 || info.lostIsLowerBound;
	const loss = info.lost
		? `${info.lostIsLowerBound ? 'at least ' : ''}${counted(info.lost, 'event')} lost`
		: isLossy
			? 'events may be missing'
			: 'no event lost';
	const unrecorded = Object.keys(info.recorded).filter(need => info.recorded[need] === false);
	const named = info.samples
		? `; ${formatShare(info.namedSamples, info.samples)} of samples end in a named function`
		: '';
	const notes = info.gaps.length ? `; ${counted(info.gaps.length, 'note')}` : '';
	const modules = info.modulesWithoutSymbols.slice(0, 5).map((/** @type {any} */ { module }) => module);
	return el(
		'section',
		{ id: 'health', 'aria-label': 'Health of the trace' },
		...coarsenessWarnings(),
		el(
			'details',
			{ className: 'finding' },
			el(
				'summary',
				{ className: 'muted' },
				'Health: ',
				el('span', { className: isLossy ? 'alarm' : '' }, loss),
				`${named}${notes}. ${report.scope?.replace(/; events: [\d,]+$/, '')}.`,
			),
			el(
				'div',
				{},
				...[
					...new Set([
						...info.gaps.map((/** @type {any} */ { text }) => text),
						...(reportOf('diagnose')?.warnings ?? []),
					]),
				].map(warning),
				modules.length > 0 &&
					paragraph(`Code without names is in ${modules.join(', ')}. Convert with --symbols to name it.`),
				unrecorded.length > 0 && note(`Not recorded: ${unrecorded.join(', ')}.`),
				paragraph(linkTo({ tab: 'info' }, 'All about the trace')),
			),
		),
	);
}
