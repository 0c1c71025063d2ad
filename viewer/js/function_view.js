// The table of functions, and one function's lines, callers and callees.
import { data, remembered } from './data.js';
import { el, fill, note, paragraph, warning } from './dom.js';
import { fileName, formatShare, formatWeight } from './format.js';
import { ProfileBar, currentSamples } from './profile.js';
import { searchFunctions } from './search.js';
import { linkTo, stateOf } from './state.js';
import { OWN_WEIGHT, sumAppLines, sumFunctions, sumLines, sumNeighbours } from './sums.js';
import { numberColumn, sortableTable, textColumn } from './table.js';
import { isCode, physicalOf, treeOf, treeWithStubs, weigh } from './tree.js';

/** @typedef {import('./sums.js').Sum} FunctionSum */
/** @typedef {import('./scope.js').ScopedSamples} FunctionSamples */

const LINES_AROUND = 3;

const functionSums = remembered((/** @type {FunctionSamples} */ samples) =>
	sumFunctions(treeWithStubs(), weigh(treeWithStubs(), samples.self)),
);

/** @param {FunctionSamples} samples @param {'self' | 'total'} key @param {string} heading */
const weightColumns = ({ weight, set }, key, heading) => [
	numberColumn(
		heading,
		(/** @type {FunctionSum} */ row) => row[key],
		value => formatWeight(value, set.unit),
	),
	numberColumn(
		'Share',
		(/** @type {FunctionSum} */ row) => row[key],
		value => formatShare(value, weight),
	),
];

/** @param {number} fn */
const functionTitle = fn => (fn === OWN_WEIGHT ? '[its own]' : data.functions[fn].title);

/** @param {string} heading */
const functionColumn = heading =>
	textColumn(
		heading,
		(/** @type {FunctionSum} */ { key }) => functionTitle(key),
		({ key }) =>
			key === OWN_WEIGHT || !isCode(key)
				? functionTitle(key)
				: linkTo({ function: String(key) }, functionTitle(key)),
	);

/** @param {number} place */
function placeText(place) {
	const { file, line, extraLines } = data.places;
	if (!file[place]) return '[no line]';
	const last = extraLines[place] ? ` to ${line[place] + extraLines[place]}` : '';
	return `${fileName(data.files[file[place]])}:${line[place]}${last}`;
}

/**
 * The scope's weight by the nearest line of the user's code.
 * @param {FunctionSamples} samples
 * @param {string} metric
 */
export function appLineTable(samples, metric) {
	const functionOf = (/** @type {number} */ place) => physicalOf(data.places.function[place]);
	const text = (/** @type {FunctionSum} */ { key }) =>
		key < 0 ? '[none of your code]' : `${placeText(key)}  ${functionTitle(functionOf(key))}`;
	const cell = (/** @type {FunctionSum} */ row) =>
		row.key < 0
			? text(row)
			: linkTo({ tab: 'functions', metric, function: String(functionOf(row.key)) }, text(row));
	return sortableTable(
		'app-lines',
		[...weightColumns(samples, 'total', 'Weight'), textColumn('Nearest line of your code', text, cell)],
		sumAppLines(samples.self),
	);
}

/** The lines that have weight, amid their neighbours. @param {FunctionSamples} samples @param {FunctionSum[]} rows */
function sourceListing(samples, rows) {
	const { file, line } = data.places;
	const source = data.sources?.find(other => rows.some(({ key }) => file[key] === other.file));
	if (!source)
		return note(
			data.sources
				? 'This file was not below the folder of --sources.'
				: 'To see the text of these lines, convert with --sources FOLDER.',
		);
	const byLine = new Map(rows.filter(({ key }) => file[key] === source.file).map(row => [line[row.key], row]));
	const numbers = source.lines
		.map((_, index) => index + 1)
		.filter(
			number =>
				source.lines[number - 1] !== null &&
				Array.from({ length: 2 * LINES_AROUND + 1 }, (_, step) => number + step - LINES_AROUND).some(near =>
					byLine.has(near),
				),
		);
	const total = (/** @type {number} */ number) => byLine.get(number)?.total ?? 0;
	return sortableTable(
		'source',
		[
			numberColumn('Total', total, value => (value ? formatShare(value, samples.weight) : '')),
			numberColumn('Line', (/** @type {number} */ number) => number, String),
			textColumn(
				fileName(data.files[source.file]),
				(/** @type {number} */ number) => source.lines[number - 1] ?? '',
				number => el(byLine.has(number) ? 'b' : 'span', { className: 'code' }, source.lines[number - 1]),
			),
		],
		numbers,
	);
}

/** @param {FunctionSamples} samples @param {number} fn */
function functionDetails(samples, fn) {
	const sum = functionSums(samples).find(({ key }) => key === fn);
	const heading = el('h2', { tabIndex: -1 }, functionTitle(fn));
	const links = el(
		'div',
		{ className: 'bar' },
		linkTo({ tab: '', search: functionTitle(fn), zoom: '' }, 'Find it in the flame graph'),
		linkTo({ function: '' }, 'Close'),
	);
	if (!sum) return [heading, paragraph('It has no sample of this metric in the chosen scope.'), links];
	const { callers, callees } = sumNeighbours(treeOf(false), weigh(treeOf(false), samples.self), fn);
	const lines = sumLines(samples.self, fn);
	const hasLines = lines.some(({ key }) => data.places.file[key]);
	const figure = (/** @type {number} */ weight) =>
		`${formatWeight(weight, samples.set.unit)} (${formatShare(weight, samples.weight)})`;
	return [
		heading,
		paragraph(`In all ${figure(sum.total)}; its own ${figure(sum.self)}.`),
		links,
		hasLines
			? el(
					'div',
					{ className: 'pair' },
					sortableTable(
						'lines',
						[
							...weightColumns(samples, 'total', 'Total'),
							weightColumns(samples, 'self', 'Own')[0],
							textColumn('Hot line', (/** @type {FunctionSum} */ { key }) => placeText(key)),
						],
						[...lines].sort((a, b) => b.total - a.total),
					),
					sourceListing(samples, lines),
				)
			: note('It has no lines. For a library, convert with --symbols.'),
		el(
			'div',
			{ className: 'pair' },
			sortableTable('callers', [...weightColumns(samples, 'total', 'Weight'), functionColumn('Caller')], callers),
			sortableTable('callees', [...weightColumns(samples, 'total', 'Weight'), functionColumn('Callee')], callees),
		),
	];
}

export class FunctionView {
	bar = new ProfileBar();
	details = el('section', { id: 'function', 'aria-label': 'The chosen function' });
	list = el('div');
	element = el('div', {}, this.bar.element, this.details, this.list);

	showList = remembered((/** @type {FunctionSamples | undefined} */ samples, /** @type {string} */ query) => {
		const { matches, problem } = searchFunctions(query);
		const rows = samples ? functionSums(samples).filter(({ key }) => !matches || matches[key]) : [];
		fill(
			this.list,
			samples
				? [
						problem && warning(problem),
						rows.length
							? sortableTable(
									'functions',
									[
										...weightColumns(samples, 'self', 'Own'),
										...weightColumns(samples, 'total', 'Total'),
										functionColumn('Function'),
									],
									rows,
								)
							: paragraph('No function in this scope matches.'),
					]
				: [],
		);
	});

	showDetails = remembered((/** @type {FunctionSamples | undefined} */ samples, /** @type {string} */ chosen) => {
		const isFunction = /^\d+$/.test(chosen) && Number(chosen) < data.functions.length;
		this.details.hidden = !samples || !isFunction;
		fill(this.details, samples && isFunction ? functionDetails(samples, Number(chosen)) : []);
	});

	focusDetails = remembered((/** @type {string} */ chosen) => chosen && this.details.querySelector('h2')?.focus());

	update() {
		this.bar.update();
		this.showList(currentSamples(), stateOf('search'));
		this.showDetails(currentSamples(), stateOf('function'));
		this.focusDetails(stateOf('function'));
	}
}
