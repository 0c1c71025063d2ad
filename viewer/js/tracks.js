// The rows of the timeline: CPU time by category from the samples, and the series of `timeline`.
import { data, remembered, reportOf } from './data.js';
import { formatReal } from './format.js';
import { setOf, sliceStartNs, sliceTotal, threadFilter } from './scope.js';

const SVG = 'http://www.w3.org/2000/svg';
const PERIODS_IN_BAR = 20; // With fewer, one sample more or less would look like a spike.
const SERIES_COLOURS = 8; // The last is grey.
/** @type {Record<string, [string, number]>} */
const SERIES_TRACKS = {
	'gc-pause': ['GC pauses', 4],
	'latency-p99': ['Latency, p99', 2],
	errors: ['Failed requests', 3],
	exceptions: ['Exceptions', 6],
};

/** @typedef {{name: string, colour: number, points: (number | null)[]}} Layer */
/** @typedef {{name: string, unit: string, stepNs: number, heightPx: number, layers: Layer[]}} Track */

/** What no scope changes: the layers of the CPU's row, each category's layer, and the slices of one of its bars. */
const cpuLayout = remembered(() => {
	const set = setOf('cpu', undefined);
	const weights = data.categories.map(() => 0);
	set?.slice.forEach((_, cell) => (weights[set.category[cell]] += set.weight[cell] * set.sliceCount[cell]));
	const isApp = (/** @type {number} */ category) => Number(data.categories[category] === 'app');
	const used = [...weights.keys()]
		.filter(category => weights[category] || (isApp(category) && set?.slice.length)) // Its colour is the graph's.
		.sort((a, b) => isApp(b) - isApp(a) || weights[b] - weights[a]);
	const names = used.slice(0, SERIES_COLOURS).map(category => data.categories[category]);
	if (used.length > SERIES_COLOURS) names[SERIES_COLOURS - 1] = 'others';
	const layerOf = weights.map((_, category) =>
		used.includes(category) ? Math.min(used.indexOf(category), names.length - 1) : names.length - 1,
	);
	const samples = set?.samples.reduce((all, count) => all + count, 0) || 1;
	const periodNs = set?.unit === 'nanoseconds' ? weights.reduce((all, weight) => all + weight) / samples : 0;
	return {
		names,
		layerOf,
		barSlices: Math.min(Math.ceil((PERIODS_IN_BAR * periodNs) / data.sliceNs) || 1, sliceTotal),
	};
});

/** It follows the chosen process, thread and route. @param {import('./scope.js').Scope} scope @returns {Track[]} */
function cpuTrack(scope) {
	const set = setOf('cpu', scope.route);
	const { names, layerOf, barSlices } = cpuLayout();
	if (!set || !names.length) return [];
	const hasThread = threadFilter(scope);
	const stepNs = barSlices * data.sliceNs;
	const scale = set.unit === 'nanoseconds' ? stepNs : 1;
	const layers = names.map((name, colour) => ({
		name,
		colour,
		points: Array(Math.ceil(sliceTotal / barSlices)).fill(0),
	}));
	for (let cell = 0; cell < set.slice.length; cell++) {
		const { points } = layers[layerOf[set.category[cell]]];
		for (let i = 0; i < set.sliceCount[cell] && hasThread(set.thread[cell]); i++)
			points[Math.floor((set.slice[cell] + i) / barSlices)] += set.weight[cell] / scale;
	}
	return [{ name: 'CPU', unit: scale > 1 ? 'cores' : 'samples', stepNs, heightPx: 56, layers }];
}

/**
 * For a trace without CPU samples: the metric that the page opens on.
 * @param {import('./scope.js').Scope} scope
 * @returns {Track[]}
 */
function metricTrack(scope) {
	const set = setOf(data.metric, scope.route);
	if (!set?.slice.length || cpuLayout().names.length || SERIES_TRACKS[set.metric]) return [];
	const hasThread = threadFilter(scope);
	/** @type {[string, number]} */
	const [unit, scale] =
		set.unit === 'nanoseconds'
			? ['at once', data.sliceNs]
			: [set.unit === 'bytes' ? 'MB/s' : 'per s', ((set.unit === 'bytes' ? 2 ** 20 : 1) * data.sliceNs) / 1e9];
	const points = Array(sliceTotal).fill(0);
	for (let cell = 0; cell < set.slice.length; cell++)
		for (let i = 0; i < set.sliceCount[cell] && hasThread(set.thread[cell]); i++)
			points[set.slice[cell] + i] += set.weight[cell] / scale;
	return [
		{
			name: set.metric,
			unit,
			stepNs: data.sliceNs,
			heightPx: 40,
			layers: [{ name: set.metric, colour: 0, points }],
		},
	];
}

const timelineData = reportOf('timeline')?.data;

/** @type {{name: string, unit: string, pid?: number, host?: string, points: (number | null)[]}[]} */
export const counterSeries = [
	...(timelineData?.series.filter((/** @type {any} */ { name }) => name !== 'cpu' && !SERIES_TRACKS[name]) ?? []),
	...(timelineData?.meters?.map((/** @type {any} */ series) => ({ ...series, name: series.title })) ?? []),
	...(timelineData?.counters ?? []),
].filter(({ peak }) => peak);

/** @param {(typeof counterSeries)[number]} series @param {string} name @param {number} colour @returns {Track} */
const seriesTrack = ({ unit, points }, name, colour) => ({
	name,
	unit,
	stepNs: timelineData.intervalMs * 1e6,
	heightPx: 36,
	layers: [{ name, colour, points }],
});

/** @param {import('./scope.js').Scope} scope @param {number} counter @returns {Track[]} */
export const tracksOf = (scope, counter) => [
	...cpuTrack(scope),
	...metricTrack(scope),
	...Object.entries(SERIES_TRACKS).flatMap(([key, [name, colour]]) =>
		(timelineData?.series ?? [])
			.filter((/** @type {any} */ series) => series.name === key && series.peak)
			.map((/** @type {any} */ series) => seriesTrack(series, name, colour)),
	),
	...(counterSeries[counter] ? [seriesTrack(counterSeries[counter], counterSeries[counter].name, 5)] : []),
];

/** Its layers, one on the other. @param {Track} track */
export function drawTrack({ name, unit, stepNs, heightPx, layers }) {
	const svg = document.createElementNS(SVG, 'svg');
	const tops = new Float64Array(layers[0]?.points.length ?? 0);
	for (const { colour, points } of layers) {
		const path = svg.appendChild(document.createElementNS(SVG, 'path'));
		path.style.fill = `var(--series-${colour})`;
		path.setAttribute(
			'd',
			points
				.map((value, i) => (value && value > 0 ? `M${i} ${-(tops[i] += value)}h1v${value}h-1z` : ''))
				.join(''),
		);
	}
	const peak = Math.max(0, ...tops);
	const scale = `up to ${formatReal(peak)} ${unit}`;
	const attributes = {
		viewBox: `0 ${-peak || -1} ${Math.max(sliceStartNs(sliceTotal) - data.fromNs, 1) / stepNs} ${peak || 1}`,
		preserveAspectRatio: 'none',
		'shape-rendering': 'crispEdges',
		role: 'img',
		'aria-label': `${name}, ${scale}`,
	};
	for (const [key, value] of Object.entries(attributes)) svg.setAttribute(key, value);
	svg.style.height = `${heightPx}px`;
	return { svg, scale };
}
