// What the flame graph and the table of functions share: the choice of a metric, the search, and the samples in scope.
import { data, remembered } from './data.js';
import { el, emptyState, fill, paragraph, setChoices, warning } from './dom.js';
import { counted, formatWeight } from './format.js';
import { currentMetric, currentScope, metricOf, scopedSamples, setOf, sumSamples } from './scope.js';
import { go, stateOf } from './state.js';

const ENOUGH_SAMPLES = 100;

export const comparedSides = remembered(() => data.sets.map(set => sumSamples(set, currentScope())));

/** Undefined if the scope has none. */
export function currentSamples() {
	const scope = currentScope();
	const set = setOf(currentMetric(), scope.route);
	const samples = data.isComparison ? comparedSides()[stateOf('side') ? 0 : 1] : set && scopedSamples(set, scope);
	return samples?.weight ? samples : undefined;
}

export function explainNoSamples() {
	const metric = currentMetric();
	const absent = data.absentMetrics?.find(other => other.metric === metric);
	if (absent) return emptyState(absent.cause, absent.remedy);
	if (data.isComparison) return emptyState('this side has no samples', 'Take the widths of the other.');
	if (setOf(metric, undefined)?.slice.length)
		return emptyState(
			`the chosen scope has no sample of ${metric}`,
			'Widen the time, or choose all processes, threads and routes.',
		);
	return emptyState(`none: the recording had ${metric} switched on, and saw none`, 'Choose another metric.');
}

export class ProfileBar {
	metric = el('select', { onchange: () => go({ metric: this.metric.value, zoom: '' }) });
	search = el('input', {
		type: 'search',
		placeholder: 'Search: words or /regex/',
		spellcheck: false,
		'aria-label': 'Search',
		oninput: () => go({ search: this.search.value }, !!stateOf('search')),
	});

	summary = el('div', { className: 'summary' });
	controls = el(
		'div',
		{ className: 'bar' },
		!data.isComparison && el('label', {}, 'Metric ', this.metric),
		this.search,
	);
	element = el('div', {}, this.controls, this.summary);

	update() {
		const recorded = data.sets
			.filter(set => !set.route)
			.map(set => [metricOf(set), metricOf(set) + (set.slice.length ? '' : ' (none)')]);
		const absent = data.absentMetrics?.map(({ metric }) => [metric, `${metric} (not recorded)`]) ?? [];
		setChoices(this.metric, [...recorded, ...absent], currentMetric());
		if (this.search.value !== stateOf('search')) this.search.value = stateOf('search');
		const samples = currentSamples();
		if (!samples) return void fill(this.summary, [explainNoSamples()]);
		const { set, weight, count } = samples;
		fill(this.summary, [
			paragraph(
				`${set.title ?? set.metric}: ${formatWeight(weight, set.unit)}, from ${counted(count, 'sample')}.`,
			),
			set.isSampled &&
				count < ENOUGH_SAMPLES &&
				warning(`This is thin: with fewer than ${ENOUGH_SAMPLES} samples, take the figures as rough.`),
			set.caveat && warning(set.caveat),
		]);
	}
}
