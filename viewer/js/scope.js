// The time, process, thread and route that the user has chosen, and the samples within them.
import { data, pidOf, remembered } from './data.js';
import { shellWord } from './format.js';
import { stateOf } from './state.js';

/** @typedef {import('./data.js').SampleSet} SampleSet */

/**
 * @typedef {object} Scope
 * @property {number} firstSlice
 * @property {number} endSlice
 * @property {number} fromNs
 * @property {number} toNs
 * @property {boolean} hasTime
 * @property {number} process -1 for all, as is the thread.
 * @property {number} thread
 * @property {string | undefined} route
 */

export const sliceTotal = Math.max(Math.ceil((data.toNs - data.fromNs) / data.sliceNs), 1);
export const routeChoices = [...new Set(data.sets.flatMap(set => set.route ?? []))];

/** @param {{method: string | null, route: string}} request */
export const routeTitle = ({ method, route }) => (method ? `${method} ${route}` : route);

/** @param {number} slice */
export const sliceStartNs = slice => Math.min(data.fromNs + slice * data.sliceNs, data.toNs);

/** @param {string} seconds @param {number} fallback */
function sliceNear(seconds, fallback) {
	const ns = seconds ? Number(seconds) * 1e9 : NaN;
	const slice = ns >= data.toNs ? sliceTotal : Math.max(Math.round((ns - data.fromNs) / data.sliceNs), 0);
	return Number.isNaN(slice) ? fallback : slice;
}

/** @param {string} text @param {unknown[] | undefined} list */
const indexIn = (text, list) => (/^\d+$/.test(text) && Number(text) < (list?.length ?? 0) ? Number(text) : -1);

const resolveScope = remembered(
	/** @returns {Scope} @param {string[]} texts */ (...texts) => {
		const [from, to, process, thread, route] = texts;
		const firstSlice = Math.min(sliceNear(from, 0), sliceTotal - 1);
		const endSlice = Math.max(sliceNear(to, sliceTotal), firstSlice + 1);
		return {
			firstSlice,
			endSlice,
			fromNs: sliceStartNs(firstSlice),
			toNs: sliceStartNs(endSlice),
			hasTime: firstSlice > 0 || endSlice < sliceTotal,
			process: indexIn(process, data.processes),
			thread: data.areThreadsMerged ? -1 : indexIn(thread, data.threads),
			route: routeChoices.includes(route) ? route : undefined,
		};
	},
);

export const currentScope = () =>
	resolveScope(stateOf('from'), stateOf('to'), stateOf('process'), stateOf('thread'), stateOf('route'));

/** The chosen process, or the chosen thread's; else -1. @param {Scope} scope */
export const processOf = scope => (scope.thread < 0 ? scope.process : (data.threads?.[scope.thread].process ?? -1));

/** Whether more than a route is chosen. @param {Scope} scope */
export const isCut = scope => scope.hasTime || scope.process >= 0 || scope.thread >= 0;

/** @param {number} ns */
export const secondsText = ns => String(Number((ns / 1e9).toFixed(9)));

/** A time of a set of files, in ISO 8601. @param {number} ns */
function clockText(ns) {
	const sinceMsNs = Math.round(ns) + (data.set?.startRestNs ?? 0);
	const date = new Date((data.set?.startUnixMs ?? 0) + Math.floor(sinceMsNs / 1e6));
	return date.toISOString().replace(
		'Z',
		`${String(sinceMsNs % 1e6)
			.padStart(6, '0')
			.replace(/0+$/, '')}Z`,
	);
}

/** The command that gives a verb's answer for this scope. @param {string} verb @param {Scope} scope */
export function commandFor(verb, scope) {
	const words = ['rec-trace', verb, data.set?.operands ?? shellWord(data.title)];
	if (data.set?.host) words.push('--host', shellWord(data.set.host));
	if (data.set) words.push('--time', `${clockText(scope.fromNs)},+${secondsText(scope.toNs - scope.fromNs)}s`);
	else if (scope.hasTime) words.push('--time', `${secondsText(scope.fromNs)},${secondsText(scope.toNs)}`);
	if (scope.process >= 0) words.push('--process', shellWord(pidOf(data.processes?.[scope.process])));
	if (scope.thread >= 0) words.push('--thread', String(data.threads?.[scope.thread].tid));
	if (scope.route) words.push('--route', shellWord(scope.route));
	return words.join(' ');
}

/** As `report` takes it. @param {SampleSet} set */
export const metricOf = set => (set.setsIdleAside ? set.metric : `${set.metric} --idle`);

/** @param {string} metric @param {string | undefined} route */
export const setOf = (metric, route) => data.sets.find(set => metricOf(set) === metric && set.route === route);

export function currentMetric() {
	const hasSamples = (/** @type {string} */ metric) => setOf(metric, undefined)?.slice.length;
	return (
		stateOf('metric') ||
		([data.metric, `${data.metric} --idle`, ...data.sets.map(metricOf)].find(hasSamples) ?? data.metric)
	);
}

/** @param {Scope} scope @returns {(thread: number) => boolean} */
export function threadFilter({ process, thread }) {
	if (thread >= 0) return index => index === thread;
	return index => process < 0 || data.threads?.[index].process === process;
}

/**
 * @typedef {object} ScopedSamples
 * @property {SampleSet} set
 * @property {Float64Array} self By the data's nodes.
 * @property {number} weight
 * @property {number} count
 */

/** @param {SampleSet} set @param {Scope} scope @returns {ScopedSamples} */
export function sumSamples(set, scope) {
	const self = new Float64Array(data.nodes.place.length + 1);
	const hasThread = threadFilter(scope);
	let weight = 0;
	let count = 0;
	for (let cell = 0, node = 0; cell < set.slice.length; cell++) {
		node += set.nodeStep[cell];
		const first = set.slice[cell];
		const slices = Math.min(first + set.sliceCount[cell], scope.endSlice) - Math.max(first, scope.firstSlice);
		if (first >= scope.endSlice || !hasThread(set.thread[cell])) continue;
		if (set.opened.length) count += set.opened[cell]; // What is open at the scope's end counts too.
		if (slices <= 0) continue;
		self[node] += set.weight[cell] * slices;
		weight += set.weight[cell] * slices;
		count += set.samples[cell];
	}
	return { set, self, weight, count };
}

export const scopedSamples = remembered(sumSamples);
