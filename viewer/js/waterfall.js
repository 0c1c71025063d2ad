// The slowest requests and spans, with each of their steps on their own time axis.
import { data, pidOf } from './data.js';
import { el, note } from './dom.js';
import { formatCount, formatDuration } from './format.js';
import { processOf, routeTitle, secondsText } from './scope.js';
import { linkTo } from './state.js';

const WATERFALLS = 10;
const MOST_STEPS = 200;
/** @type {Record<string, number>} */
const STEP_SERIES = { cpu: 0, http: 2, sql: 5, gc: 4, lock: 3, task: 6, 'thread-pool': 6, 'cpu-wait': 1 };

/** @typedef {{title: string, depth: number, fromNs: number, toNs: number, totalNs: number, series: number}} Step */

/** @param {Step} step @param {number} lengthNs */
function stepRow({ title, depth, fromNs, toNs, totalNs, series }, lengthNs) {
	const percent = (/** @type {number} */ ns) => Math.min(Math.max((100 * ns) / lengthNs, 0), 100) || 0;
	const [name, bar] = [el('span', {}, title), el('div')];
	name.style.paddingLeft = `${Math.min(depth, 12)}em`;
	Object.assign(bar.style, {
		left: `min(${percent(fromNs)}%, 100% - 2px)`,
		width: `${percent(toNs) - percent(fromNs)}%`,
		background: `var(--series-${series})`,
	});
	return el(
		'div',
		{ className: 'step' },
		name,
		el('span', {}, formatDuration(totalNs)),
		el(
			'div',
			{
				className: 'lane',
				role: 'img',
				'aria-label': `From ${formatDuration(Math.max(fromNs, 0))} to ${formatDuration(Math.max(toNs, 0))}`,
			},
			bar,
		),
	);
}

/**
 * @param {string} title
 * @param {number} startNs
 * @param {number} lengthNs
 * @param {Step[]} steps
 * @param {boolean} isOpen
 */
function waterfall(title, startNs, lengthNs, steps, isOpen) {
	const slice = (/** @type {(slices: number) => number} */ round, /** @type {number} */ ns) =>
		secondsText(data.fromNs + round((ns - data.fromNs) / data.sliceNs) * data.sliceNs);
	return el(
		'details',
		{ className: 'waterfall', open: isOpen },
		el('summary', {}, el('b', {}, formatDuration(lengthNs)), ` ${title}, at ${formatDuration(startNs)}`),
		el(
			'div',
			{},
			...steps.slice(0, MOST_STEPS).map(step => stepRow(step, lengthNs)),
			steps.length > MOST_STEPS && note(`… and ${formatCount(steps.length - MOST_STEPS)} more.`),
			el(
				'p',
				{},
				linkTo(
					{ from: slice(Math.floor, startNs), to: slice(Math.ceil, startNs + lengthNs), tab: '', zoom: '' },
					'The flame graph of that time',
				),
			),
		),
	);
}

/** Of those whose steps the page has. @param {import('./scope.js').Scope} scope */
export function requestWaterfalls(scope) {
	const pid = pidOf(data.processes?.[processOf(scope)]);
	const known = data.reports
		.filter(({ verb }) => verb === 'requests')
		.flatMap(report => [...(report.data?.slowest ?? []), ...(report.data?.open ?? [])]);
	return [
		...new Map(known.map(request => [`${pidOf(request)} ${request.startMs} ${request.path}`, request])).values(),
	]
		.filter(
			request =>
				request.startMs * 1e6 < scope.toNs &&
				(request.startMs + request.durationMs) * 1e6 >= scope.fromNs &&
				(!pid || pidOf(request) === pid) &&
				(!scope.route || routeTitle(request) === scope.route),
		)
		.sort((a, b) => b.durationMs - a.durationMs)
		.slice(0, WATERFALLS)
		.map((request, index) =>
			waterfall(
				[
					request.title,
					request.status ? `status ${request.status}` : 'no reply seen',
					request.traceId && `trace id ${request.traceId}`,
				]
					.filter(Boolean)
					.join(', '),
				request.startMs * 1e6,
				request.durationMs * 1e6,
				request.steps.map((/** @type {any} */ step) => ({
					title: step.times > 1 ? `${step.times} × ${step.title}` : step.title,
					depth: 0,
					fromNs: step.startMs * 1e6,
					toNs: step.endMs * 1e6,
					totalNs: step.totalMs * 1e6,
					series: STEP_SERIES[step.kind] ?? 7,
				})),
				!index,
			),
		);
}

/** @param {import('./intervals.js').Interval[]} spans */
export function spanWaterfalls(spans) {
	const inScope = new Set(spans);
	return spans
		.filter(({ parent }) => !parent || !inScope.has(parent))
		.sort((a, b) => b.durationNs - a.durationNs)
		.slice(0, WATERFALLS)
		.map((root, index) => {
			/** @type {Step[]} */
			const steps = [];
			for (let next, pending = [{ span: root, depth: 0 }]; (next = pending.pop());) {
				const {
					span: { name, startNs, durationNs, hasFailed, children },
					depth,
				} = next;
				const fromNs = startNs - root.startNs;
				steps.push({
					title: hasFailed ? `${name} (failed)` : name,
					depth,
					fromNs,
					toNs: fromNs + durationNs,
					totalNs: durationNs,
					series: hasFailed ? 3 : 2,
				});
				for (const span of [...(children ?? [])].reverse()) pending.push({ span, depth: depth + 1 });
			}
			return waterfall(root.name, root.startNs, root.durationNs, steps, !index);
		});
}
