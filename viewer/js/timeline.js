// The timeline, and the controls that choose the scope of all below it.
import { data, pidOf, remembered, reportOf } from './data.js';
import { el, fill, legendItem, note, setChoices } from './dom.js';
import { formatCount, formatDuration } from './format.js';
import { currentScope, isCut, routeChoices, routeTitle, secondsText, sliceStartNs, sliceTotal } from './scope.js';
import { go, stateOf } from './state.js';
import { counterSeries, drawTrack, tracksOf } from './tracks.js';

const LEAST_DRAG_PX = 3;
const AXIS_STEPS = 4;

const threadsWithSamples = remembered(() => {
	const hasSamples = new Uint8Array(data.threads?.length ?? 0);
	const firstThreads =
		data.processes?.map((_, index) => data.threads?.findIndex(({ process }) => process === index) ?? 0) ?? [];
	for (const set of data.sets) for (const thread of set.thread) hasSamples[thread] = 1;
	for (const { thread, process } of Object.values(data.intervals ?? {}))
		thread.forEach((index, i) => (hasSamples[index < 0 ? firstThreads[process[i]] : index] = 1));
	return (data.threads ?? [])
		.map((thread, index) => ({ ...thread, index }))
		.filter(({ index }) => hasSamples[index])
		.sort((a, b) => a.name.localeCompare(b.name) || a.tid - b.tid);
});

/** @param {'from' | 'to'} key */
function timeInput(key) {
	const input = el('input', { id: key, type: 'number', step: 'any', onchange: () => go({ [key]: input.value }) });
	return input;
}

function routeLimitNote() {
	const report = reportOf('requests');
	const answer = report?.data;
	const table = report?.blocks?.find(block => 'rows' in block);
	const rest =
		(table?.more ?? 0) +
		(answer?.routes ?? []).filter((/** @type {any} */ row) => !routeChoices.includes(routeTitle(row))).length;
	return (
		routeChoices.length > 0 &&
		rest > 0 &&
		note(
			`Only the ${routeChoices.length} routes with the most time can be chosen. ` +
				`For one of the other ${formatCount(rest)}, convert with --route.`,
		)
	);
}

export class Timeline {
	names = el('div', { id: 'track-names' });
	graphs = el('div');
	selection = el('div', { id: 'selection' });
	plots = el(
		'div',
		{ id: 'plots' },
		this.graphs,
		this.selection,
		el(
			'div',
			{ id: 'axis' },
			...Array.from({ length: AXIS_STEPS + 1 }, (_, i) =>
				el('span', {}, formatDuration(data.fromNs + ((data.toNs - data.fromNs) * i) / AXIS_STEPS)),
			),
		),
	);

	legend = el('ul', { className: 'legend' });
	from = timeInput('from');
	to = timeInput('to');
	process = el('select', { id: 'process', onchange: () => go({ process: this.process.value, thread: '' }) });
	thread = el('select', { id: 'thread', onchange: () => go({ thread: this.thread.value }) });
	route = el('select', { id: 'route', onchange: () => go({ route: this.route.value }) });
	counter = el('select', { id: 'counter', onchange: () => go({ counter: this.counter.value }, true) });
	clear = el(
		'button',
		{ id: 'whole', onclick: () => go({ from: '', to: '', process: '', thread: '', route: '' }) },
		'Everything',
	);
	element = el(
		'section',
		{ id: 'timeline', 'aria-label': 'Timeline and scope' },
		el(
			'div',
			{ className: 'bar' },
			this.legend,
			counterSeries.length > 0 && el('label', {}, 'Counter ', this.counter),
		),
		el('div', { id: 'tracks' }, this.names, this.plots),
		el(
			'div',
			{ className: 'bar' },
			el('label', {}, 'From ', this.from, ' s'),
			el('label', {}, 'to ', this.to, ' s'),
			el('label', {}, 'Process ', this.process),
			!data.areThreadsMerged && el('label', {}, 'Thread ', this.thread),
			routeChoices.length > 0 && el('label', {}, 'Route ', this.route),
			this.clear,
		),
		routeLimitNote(),
	);

	constructor() {
		this.plots.title = 'Drag to choose a time, and click for all of it';
		this.plots.onpointerdown = event => void (event.button === 0 && this.drag(event));
		for (const input of [this.from, this.to])
			Object.assign(input, { min: secondsText(data.fromNs), step: secondsText(data.sliceNs) });
	}

	/** @param {PointerEvent} start */
	drag(start) {
		const { plots } = this;
		const { left, width } = plots.getBoundingClientRect();
		const sliceAt = (/** @type {number} */ x) =>
			Math.min(Math.max((((x - left) / width) * (data.toNs - data.fromNs)) / data.sliceNs, 0), sliceTotal);
		const slices = (/** @type {PointerEvent} */ { clientX }) =>
			[
				Math.floor(sliceAt(Math.min(clientX, start.clientX))),
				Math.ceil(sliceAt(Math.max(clientX, start.clientX))),
			].map(sliceStartNs);
		plots.setPointerCapture(start.pointerId);
		plots.onpointermove = event => this.showSelection(slices(event));
		plots.onlostpointercapture = () => {
			plots.onpointermove = plots.onpointerup = null;
			this.update();
		};
		plots.onpointerup = event => {
			const [from, to] =
				Math.abs(event.clientX - start.clientX) < LEAST_DRAG_PX ? ['', ''] : slices(event).map(secondsText);
			go({ from, to });
		};
	}

	/** @param {number[] | undefined} times */
	showSelection(times) {
		this.selection.hidden = !times;
		const [from, to] = (times ?? [0, 0]).map(ns => (100 * (ns - data.fromNs)) / (data.toNs - data.fromNs));
		Object.assign(this.selection.style, { left: `${from}%`, width: `${to - from}%` });
	}

	showTracks = remembered(
		(
			/** @type {number} */ process,
			/** @type {number} */ thread,
			/** @type {string | undefined} */ route,
			/** @type {number} */ counter,
		) => {
			const tracks = tracksOf({ ...currentScope(), process, thread, route }, counter);
			const drawn = tracks.map(drawTrack);
			this.plots.hidden = !tracks.length;
			fill(
				this.graphs,
				drawn.map(({ svg }) => svg),
			);
			fill(
				this.names,
				tracks.map(({ name, heightPx }, i) => {
					const label = el(
						'div',
						{ title: name },
						el('b', {}, name),
						el('br'),
						el('span', { className: 'muted' }, drawn[i].scale),
					);
					Object.assign(label.style, { height: `${heightPx}px`, lineHeight: '15px' });
					return label;
				}),
			);
			fill(
				this.legend,
				tracks[0]?.name === 'CPU'
					? tracks[0].layers.map(({ name, colour }) => legendItem(`series-${colour}`, name))
					: [],
			);
		},
	);

	update() {
		const scope = currentScope();
		const threads = threadsWithSamples();
		const processes = [...new Set(threads.map(({ process }) => process))].map(index => [
			String(index),
			`${data.processes?.[index].name} (${pidOf(data.processes?.[index])})`,
		]);
		setChoices(
			this.process,
			[['', 'All'], ...processes.sort((a, b) => a[1].localeCompare(b[1]))],
			scope.process < 0 ? '' : String(scope.process),
		);
		setChoices(
			this.thread,
			[
				['', 'All'],
				...threads
					.filter(({ process }) => scope.process < 0 || process === scope.process)
					.map(({ index, name, tid }) => [String(index), `${name || 'thread'} (${tid})`]),
			],
			scope.thread < 0 ? '' : String(scope.thread),
		);
		setChoices(this.route, [['', 'All'], ...routeChoices.map(route => [route, route])], scope.route ?? '');
		const counter = counterSeries[Number(stateOf('counter'))] ? Number(stateOf('counter')) : 0;
		setChoices(
			this.counter,
			counterSeries.map(({ name, pid, host }, i) => [
				String(i),
				pid && processes.length > 1 ? `${name} (${pidOf({ pid, host })})` : name,
			]),
			String(counter),
		);
		this.from.value = secondsText(scope.fromNs);
		this.to.value = secondsText(scope.toNs);
		this.clear.disabled = !isCut(scope) && !scope.route;
		this.showTracks(scope.process, scope.thread, scope.route, counter);
		this.showSelection(scope.hasTime ? [scope.fromNs, scope.toNs] : undefined);
	}
}
