// Sums requests, spans, calls and collections again for the chosen scope.
import { data, pidOf, remembered, reportOf } from './data.js';
import { formatCount, formatDuration } from './format.js';
import { processOf } from './scope.js';
import { numberColumn, sortableTable, textColumn } from './table.js';

const [ENDED, OPEN, CUT] = [0, 1, 2];

/**
 * @typedef {object} Interval
 * @property {string} name
 * @property {string} group Those with one are summed together.
 * @property {number} startNs
 * @property {number} durationNs
 * @property {number} process
 * @property {number} thread
 * @property {number} ending
 * @property {boolean} [hasFailed] If its events say.
 * @property {boolean} [isRecursive] Its time is part of another's of its name.
 * @property {number} weight
 * @property {Interval} [parent]
 * @property {Interval[]} [children]
 */

/** @returns {Interval[]} */
function collectionIntervals() {
	return (reportOf('gc')?.data?.collections ?? []).map(
		(/** @type {any} */ { pid, host, generation, startMs, pauseMs }) => ({
			name: `Generation ${generation}`,
			group: `${pidOf({ pid, host })} ${generation}`,
			startNs: startMs * 1e6,
			durationNs: pauseMs * 1e6,
			process: data.processes?.findLastIndex(process => pidOf(process) === pidOf({ pid, host })),
			thread: -1,
			ending: ENDED,
			weight: 1,
		}),
	);
}

/** Undefined if the page cannot hold them all. */
export const intervalsOf = remembered((/** @type {string} */ verb) => {
	const columns = data.intervals?.[verb];
	if (verb === 'gc' && !reportOf('gc')?.data.collectionsLeftOut) return collectionIntervals();
	if (!columns || columns.areTooMany) return undefined;
	/** @type {Interval[]} */
	const intervals = [];
	for (let i = 0, startNs = 0; i < columns.name.length; i++) {
		const parent = columns.parentBefore[i] ? intervals[i - columns.parentBefore[i]] : undefined;
		startNs += columns.startStepNs[i];
		intervals.push({
			name: columns.names[columns.name[i]],
			group: String(columns.name[i]),
			startNs,
			durationNs: columns.durationNs[i],
			process: columns.process[i],
			thread: columns.thread[i],
			ending: columns.ending[i],
			hasFailed: columns.failed[i] < 0 ? undefined : columns.failed[i] > 0,
			isRecursive: !!columns.recursive[i],
			weight: columns.weight[i],
			parent,
		});
		if (parent) (parent.children ??= []).push(intervals[i]);
	}
	return intervals;
});

/**
 * Requests and spans are in a time that they overlap; calls and collections in the one in which they begin. What has no
 * thread goes with the thread's process.
 * @param {string} verb @param {Interval[]} intervals @param {import('./scope.js').Scope} scope
 */
export function intervalsIn(verb, intervals, scope) {
	const process = processOf(scope);
	const overlaps = verb === 'requests' || verb === 'spans';
	return intervals.filter(
		one =>
			(!scope.hasTime ||
				(one.startNs < scope.toNs && one.startNs + (overlaps ? one.durationNs : 0) >= scope.fromNs)) &&
			(process < 0 || one.process === process) &&
			(scope.thread < 0 || one.thread < 0 || one.thread === scope.thread) &&
			(verb !== 'requests' || !scope.route || one.name === scope.route),
	);
}

/**
 * By nearest rank. One that was cut passes its weight on to the longer ones.
 * @param {Interval[]} sorted
 * @param {number} share Of those that are longer.
 */
function percentile(sorted, share) {
	let longer = 1;
	for (const [index, one] of sorted.entries())
		if (one.ending !== CUT && (longer -= longer / (sorted.length - index)) <= share + 1e-9) return one.durationNs;
	return sorted.at(-1)?.durationNs ?? NaN;
}

/** @param {Interval[]} members */
function sumGroup(members) {
	const sum = (/** @type {(one: Interval) => number} */ value) => members.reduce((all, one) => all + value(one), 0);
	const weight = sum(one => one.weight) / members.length;
	const timed = members
		.filter(one => one.ending === ENDED || one.ending === CUT)
		.sort((a, b) => a.durationNs - b.durationNs || a.ending - b.ending);
	return {
		name: members[0].name,
		process: members[0].process,
		count: weight * sum(one => Number(one.ending !== OPEN)),
		errors: members.some(one => one.hasFailed !== undefined)
			? weight * sum(one => Number(one.ending !== OPEN && !!one.hasFailed))
			: NaN,
		totalNs: weight * sum(one => (one.isRecursive ? 0 : one.durationNs)),
		p50Ns: percentile(timed, 0.5),
		p99Ns: percentile(timed, 0.01),
		maxNs: timed.at(-1)?.durationNs ?? NaN,
	};
}

/** @param {Interval[]} intervals @param {string} heading @param {(name: string) => Node | string} [cell] */
export function intervalTable(intervals, heading, cell = name => name) {
	/** @type {Map<string, Interval[]>} */
	const groups = new Map();
	for (const one of intervals) if (!groups.get(one.group)?.push(one)) groups.set(one.group, [one]);
	const rows = [...groups.values()].map(sumGroup).sort((a, b) => b.totalNs - a.totalNs);
	/** @typedef {(typeof rows)[number]} Group */
	const column = (
		/** @type {string} */ title,
		/** @type {Exclude<keyof Group, 'name'>} */ key,
		format = formatDuration,
	) => numberColumn(title, (/** @type {Group} */ row) => row[key], format);
	const hasProcesses = rows.some(row => row.process !== rows[0].process);
	return sortableTable(
		'scoped',
		[
			column('Count', 'count', formatCount),
			...(heading === 'Collections' ? [] : [column('Errors', 'errors', formatCount)]),
			column('p50', 'p50Ns'),
			column('p99', 'p99Ns'),
			column('Max', 'maxNs'),
			column('In all', 'totalNs'),
			...(hasProcesses ? [column('PID', 'process', process => pidOf(data.processes?.[process]))] : []),
			textColumn(
				heading,
				(/** @type {Group} */ row) => row.name,
				row => cell(row.name),
			),
		],
		rows,
	);
}
