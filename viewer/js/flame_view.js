// The flame graph's tab, also that of a comparison.
import { boxAtPath, childBoxes, pathOfBox, rootBox } from './boxes.js';
import { data, remembered, reportOf } from './data.js';
import { el, fill, legendItem, note } from './dom.js';
import { Flame, titleOfBox } from './flame.js';
import { counted, formatCount, formatShare, formatWeight } from './format.js';
import { ProfileBar, comparedSides, currentSamples } from './profile.js';
import { matchGraph, pathOfNode, searchFunctions } from './search.js';
import { go, linkTo, stateOf } from './state.js';
import { isCode, physicalOf, treeOf, weigh } from './tree.js';

const KIND_NAMES = {
	app: 'Your code',
	managed: 'Other .NET code',
	native: 'Native',
	kernel: 'Kernel',
	other: 'Not code',
};
const CHANGE_STEPS = [0.1, 0.3, 0.6]; // Of the larger side, for ever stronger colours.
const KEYS_HINT =
	'Click or Enter zooms, and Backspace goes up. Arrow keys move, F opens a function, / searches, N finds the next ' +
	'match. Esc clears the search, and then the zoom. A dotted box holds functions too small to draw: open it.';

/** @typedef {import('./boxes.js').Box} FlameBox */

const graphOf = remembered(
	(
		/** @type {import('./scope.js').ScopedSamples} */ samples,
		/** @type {boolean} */ folds,
		/** @type {boolean} */ isInverted,
	) => {
		const tree = treeOf(folds);
		const other = data.isComparison ? comparedSides().find(side => side !== samples) : undefined;
		const graph = { tree, weights: weigh(tree, samples.self), other: other && weigh(tree, other.self), isInverted };
		return { graph, root: rootBox(graph), unit: samples.set.unit };
	},
);
const zoomedBox = remembered(boxAtPath);
const graphMatches = remembered(matchGraph);

/** A comparison's box: its weights, and the same for each second, run or request. @param {FlameBox} box */
function sidesOf(box) {
	const [before, after] = stateOf('side') ? [box.total, box.other] : [box.other, box.total];
	const answer = reportOf('diff')?.data;
	return { before, after, was: before / answer.before.divisor, is: after / answer.after.divisor, per: answer.per };
}

/** @param {FlameBox} box */
function colourOfChange(box) {
	const { was, is } = sidesOf(box);
	const step = CHANGE_STEPS.filter(least => Math.abs(is - was) >= least * Math.max(is, was)).length;
	return step ? `${is > was ? 'more' : 'less'}-${step}` : 'other';
}

/** @param {'invert' | 'fold' | 'side'} key @param {string} text */
function stateSwitch(key, text) {
	const input = el('input', {
		id: key,
		type: 'checkbox',
		onchange: () => go({ [key]: input.checked ? '1' : '', zoom: '' }),
	});
	return { key, input, label: el('label', {}, input, ` ${text}`) };
}

export class FlameView {
	bar = new ProfileBar();
	switches = [
		stateSwitch('invert', 'Inverted'),
		stateSwitch('fold', 'Fold recursion'),
		...(data.isComparison ? [stateSwitch('side', 'Widths of before')] : []),
	];

	next = el('button', { id: 'next', onclick: () => this.goToMatch(1) }, 'Next match');
	reset = el('button', { id: 'reset', onclick: () => go({ zoom: '' }) }, 'Zoom out');
	matched = el('output', { id: 'matched' });
	legend = el('ul', { id: 'legend', className: 'legend' });
	status = el('p', { id: 'status', role: 'status' });
	flame = new Flame({
		colourOf: box => this.colourOf(box),
		describe: box => this.describe(box),
		onZoom: box => go({ zoom: pathOfBox(box) }),
		onCursor: box =>
			fill(this.status, [
				box.range || !isCode(box.fn) || data.isComparison
					? titleOfBox(box)
					: linkTo({ tab: 'functions', function: String(physicalOf(box.fn)) }, titleOfBox(box)),
				`: ${this.describe(box)}`,
			]),
	});

	body = el(
		'div',
		{},
		this.matched,
		this.flame.element,
		this.status,
		this.legend,
		Object.assign(note(KEYS_HINT), { id: 'keys' }),
		this.flame.tooltip,
	);
	element = el('div', {}, this.bar.element, this.body);
	/** @type {ReturnType<typeof graphOf> | undefined} */
	model;
	/** @type {import('./search.js').GraphMatches | undefined} */
	matches;
	matchIndex = -1;

	constructor() {
		this.bar.controls.append(this.next, ...this.switches.map(({ label }) => label), this.reset);
		this.bar.search.onkeydown = event => void (event.key === 'Enter' && this.goToMatch(event.shiftKey ? -1 : 1));
	}

	/** @param {FlameBox} box @returns {boolean} */
	isMatch(box) {
		const { matches, model } = this;
		if (!matches || !model) return false;
		if (!box.range) return !!matches.functions[box.fn];
		return childBoxes(model.graph, box).some(
			({ fn, node }) => matches.functions[fn] || (node && matches.weight[node]),
		);
	}

	/** @param {FlameBox} box */
	colourOf(box) {
		if (this.isMatch(box)) return 'match';
		if (data.isComparison) return colourOfChange(box);
		return box.range || !isCode(box.fn) ? 'other' : data.functions[box.fn].kind;
	}

	/** @param {FlameBox} box */
	describe(box) {
		if (!this.model) return '';
		const { graph, root, unit } = this.model;
		if (data.isComparison) {
			const { before, after, was, is, per } = sidesOf(box);
			const change =
				was && is
					? `${is < was ? '' : '+'}${((100 * (is - was)) / was).toFixed(1)} % per ${per}`
					: is
						? 'new'
						: 'vanished';
			return `${formatWeight(before, unit)} before, ${formatWeight(after, unit)} after: ${change}`;
		}
		const callees =
			graph.isInverted || box.range
				? undefined
				: childBoxes(graph, box).filter(({ fn }) => data.functions[fn].kind !== 'label');
		const own =
			callees && isCode(box.fn)
				? `; its own ${formatWeight(
						callees.reduce((rest, { total }) => rest - total, box.total),
						unit,
					)}`
				: '';
		return `${formatWeight(box.total, unit)}, ${formatShare(box.total, root.total)} of all${own}`;
	}

	/** @param {number} step */
	goToMatch(step) {
		const count = this.matches?.outermost.length;
		if (!this.matches || !this.model || !count) return;
		this.matchIndex = (Math.max(this.matchIndex, step > 0 ? -1 : 0) + step + count) % count;
		go({ zoom: pathOfNode(this.model.graph, this.matches.outermost[this.matchIndex]) });
		this.update();
	}

	/** @param {KeyboardEvent} event @returns {boolean} Whether it was one of this view's. */
	onKey({ key }) {
		if (key === 'n' || key === 'N') this.goToMatch(key === 'n' ? 1 : -1);
		else if (key === 'f') this.status.querySelector('a')?.click();
		return key === 'n' || key === 'N' || key === 'f';
	}

	describeMatches() {
		const { matches, model } = this;
		if (!matches || !model) return searchFunctions(stateOf('search')).problem ?? '';
		if (!matches.outermost.length) return 'No function in this graph matches.';
		const count = matches.outermost.length;
		const place =
			this.matchIndex < 0
				? counted(count, 'place')
				: `match ${formatCount(this.matchIndex + 1)} of ${formatCount(count)}`;
		return `Matched ${formatShare(matches.weight[0], model.root.total)}: ${place}`;
	}

	showLegend = remembered((/** @type {import('./boxes.js').Graph} */ { tree, weights }) => {
		if (data.isComparison)
			return fill(this.legend, [
				legendItem('more-2', `More per ${reportOf('diff')?.data.per}`),
				legendItem('less-2', 'Less'),
				legendItem('other', 'Within 10 %. The table says what is within noise'),
			]);
		/** @type {Record<string, number>} */
		const sums = {};
		for (let node = 1; node < tree.count; node++) {
			// A label counts for the function above it.
			const { kind } =
				data.functions[tree.fn[data.functions[tree.fn[node]].kind === 'label' ? tree.parent[node] : node]];
			sums[kind] = (sums[kind] ?? 0) + weights.self[node];
		}
		return fill(
			this.legend,
			Object.entries(KIND_NAMES).map(([kind, name]) =>
				legendItem(kind, sums[kind] ? `${name} ${formatShare(sums[kind], weights.total[0])}` : name),
			),
		);
	});

	update() {
		this.bar.update();
		for (const { key, input } of this.switches) input.checked = !!stateOf(key);
		const samples = currentSamples();
		this.body.hidden = !samples;
		this.model = samples && graphOf(samples, !!stateOf('fold'), !!stateOf('invert'));
		const functions = searchFunctions(stateOf('search')).matches;
		const matches = this.model && functions && graphMatches(this.model.graph, functions);
		this.matchIndex = matches === this.matches ? this.matchIndex : -1;
		this.matches = matches;
		this.next.disabled = !matches?.outermost.length;
		this.reset.disabled = !stateOf('zoom');
		this.matched.textContent = this.describeMatches();
		if (!this.model) return;
		const { graph, root } = this.model;
		this.showLegend(graph);
		this.flame.show(graph, zoomedBox(graph, root, stateOf('zoom')));
	}
}
