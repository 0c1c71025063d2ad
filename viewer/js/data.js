// The data that viewer/*.c put into the page. Long lists of numbers come as columns. Times are nanoseconds since the
// trace's start, unless their names end in Ms.

/** @typedef {'count' | 'nanoseconds' | 'bytes'} Unit */

/**
 * A function, or what stands in its place: a `group` is a process or a thread, and a `label` a type or a kind of wait.
 * @typedef {object} PageFunction
 * @property {string} title
 * @property {'app' | 'managed' | 'native' | 'kernel' | 'group' | 'label' | 'other'} kind
 * @property {number} [physical] Of an inferred caller: the same function on a thread's stack.
 */

/**
 * One metric's samples, of one route or of all. Each cell has its weight in each of `sliceCount` slices of time.
 * @typedef {object} SampleSet
 * @property {string} metric
 * @property {boolean} setsIdleAside
 * @property {string | null} title
 * @property {Unit} unit
 * @property {boolean} isSampled
 * @property {string | null} caveat
 * @property {string} [route]
 * @property {number[]} slice
 * @property {number[]} sliceCount
 * @property {number[]} thread
 * @property {number[]} nodeStep From the node of the cell before.
 * @property {number[]} weight
 * @property {number[]} samples An interval counts where it ends.
 * @property {number[]} opened How many more intervals are open after the cell than before it. Empty if none ever is.
 * @property {number[]} category Empty but for CPU samples.
 */

/**
 * @typedef {object} Intervals
 * @property {boolean} areTooMany
 * @property {string[]} names
 * @property {number[]} name
 * @property {number[]} startStepNs From the start of the one before.
 * @property {number[]} durationNs
 * @property {number[]} process
 * @property {number[]} thread -1 for none.
 * @property {number[]} parentBefore 0 for none.
 * @property {number[]} ending As in enum interval_ending.
 * @property {number[]} failed -1 if its events do not say.
 * @property {number[]} recursive
 * @property {number[]} weight
 */

/** @typedef {{heading: string, isText: boolean}} Column */
/** @typedef {{words: string[], order: (number | null)[]}} ReportRow */
/** @typedef {{table: string, more: number, columns: Column[], rows: ReportRow[]}} ReportTable */

/**
 * An analysis's answer, or with `cause` why there is none. `data` is the verb's JSON, with what only its text shows.
 * @typedef {object} Report
 * @property {string} verb
 * @property {string} [metric]
 * @property {string} [route]
 * @property {string} [cause]
 * @property {string} [remedy]
 * @property {string} [scope]
 * @property {string[]} [warnings]
 * @property {(ReportTable | {line: string, name?: string})[]} [blocks]
 * @property {any} [data]
 */

/**
 * A comparison has two sets, before and after, and none of the optional members.
 * @typedef {object} PageData
 * @property {string} title
 * @property {string} metric The one to open on.
 * @property {string} damage
 * @property {boolean} [isComparison]
 * @property {Report[]} reports
 * @property {Record<string, Intervals>} [intervals]
 * @property {{name: string, pid: number, host?: string}[]} [processes]
 * @property {{operands: string, host: string, startUnixMs: number, startRestNs: number}} [set] Of several files.
 * @property {{name: string, tid: number, process: number}[]} [threads]
 * @property {{metric: string, cause: string, remedy: string}[]} [absentMetrics]
 * @property {{file: number, lines: (string | null)[]}[]} [sources]
 * @property {number} fromNs
 * @property {number} toNs
 * @property {number} sliceNs
 * @property {boolean} isCoarseInTime
 * @property {boolean} areThreadsMerged One thread of each process then has all its samples.
 * @property {number} leastShare Of a stack that the page has; 0 if it has all.
 * @property {string[]} categories
 * @property {PageFunction[]} functions
 * @property {string[]} files
 * @property {{function: number[], file: number[], line: number[], extraLines: number[]}} places
 * @property {{parentBefore: number[], place: number[], stubAbove: number[]}} nodes As in viewer/stacks.h, from node 1.
 * @property {SampleSet[]} sets
 */

/** @returns {Promise<PageData>} */
async function readData() {
	const text = atob(document.getElementById('data')?.textContent ?? '');
	const bytes = new Uint8Array(text.length);
	for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
	return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('deflate'))).json();
}

export const data = await readData().catch(error => {
	document.body.textContent = 'This page is damaged, as by a copy that was cut short. Convert the trace again.';
	throw error;
});

/** @param {string} verb @param {string} [route] */
export const reportOf = (verb, route) => data.reports.find(report => report.verb === verb && report.route === route);

/**
 * As --process takes it; '' for no process.
 * @param {{pid?: number, host?: string} | undefined} record
 */
export const pidOf = record => (record?.pid ? `${record.pid}${record.host ? `@${record.host}` : ''}` : '');

/**
 * Keeps the latest result, for as long as the arguments are the same.
 * @template {unknown[]} Arguments, Result
 * @param {(...values: Arguments) => Result} compute
 * @returns {(...values: Arguments) => Result}
 */
export function remembered(compute) {
	/** @type {{values: Arguments, result: Result} | undefined} */
	let last;
	return (...values) => {
		if (!last?.values.every((value, i) => value === values[i])) last = { values, result: compute(...values) };
		return last.result;
	};
}
