// A table that sorts by any column. The order is part of the view.
import { el, fill, note } from './dom.js';
import { formatCount } from './format.js';
import { go, stateOf } from './state.js';

const ROWS_AT_ONCE = 200;

/**
 * @template Row
 * @typedef {object} TableColumn
 * @property {string} heading
 * @property {(row: Row) => Node | string} cell
 * @property {(row: Row) => number | string} order
 * @property {boolean} [isText]
 */

/** @param {number | string} a @param {number | string} b */
const compareKeys = (a, b) =>
	typeof a === 'number' && typeof b === 'number' ? a - b : String(a) < String(b) ? -1 : Number(a !== b);

/**
 * @template Row
 * @param {string} id Names it in the URL.
 * @param {TableColumn<Row>[]} columns
 * @param {Row[]} rows In their usual order.
 * @param {number} [more] How many others there are.
 */
export function sortableTable(id, columns, rows, more = 0) {
	const body = el('tbody');
	const rest = el('div');
	let limit = ROWS_AT_ONCE;
	const headings = columns.map(({ heading, isText }, index) =>
		el(
			'th',
			{ scope: 'col', className: isText ? 'text' : '' },
			el(
				'button',
				{
					'aria-label': `Sort by ${heading || `column ${index + 1}`}`,
					onclick: () => {
						const isDescending = headings[index].ariaSort
							? headings[index].ariaSort === 'ascending'
							: !isText;
						go({ sort: `${id}.${index}.${isDescending ? 'down' : 'up'}` }, true);
						show();
					},
				},
				heading,
			),
		),
	);

	function show() {
		const [table, number, direction] = stateOf('sort').split('.');
		const column = table === id ? columns[Number(number)] : undefined;
		const sign = direction === 'down' ? -1 : 1;
		const sorted = column ? [...rows].sort((a, b) => sign * compareKeys(column.order(a), column.order(b))) : rows;
		headings.forEach(
			(heading, index) =>
				(heading.ariaSort = columns[index] !== column ? null : sign < 0 ? 'descending' : 'ascending'),
		);
		fill(
			body,
			sorted
				.slice(0, limit)
				.map(row =>
					el(
						'tr',
						{},
						...columns.map(({ cell, isText }) => el('td', { className: isText ? 'text' : '' }, cell(row))),
					),
				),
		);
		const onclick = () => {
			limit *= 5;
			show();
		};
		fill(rest, [
			rows.length > limit && el('button', { onclick }, `Show more of ${formatCount(rows.length)} rows`),
			more > 0 && note(`… and ${formatCount(more)} more, which the command line lists.`),
		]);
	}

	show();
	return el(
		'div',
		{ className: 'scrolls', tabIndex: 0, 'data-table': id },
		el('table', {}, el('thead', {}, el('tr', {}, ...headings)), body),
		rest,
	);
}

/**
 * @template Row
 * @param {string} heading
 * @param {(row: Row) => number} order
 * @param {(value: number) => string} format
 * @returns {TableColumn<Row>}
 */
export const numberColumn = (heading, order, format) => ({
	heading,
	order,
	cell: row => (Number.isNaN(order(row)) ? '-' : format(order(row))),
});

/**
 * @template Row
 * @param {string} heading
 * @param {(row: Row) => string} order
 * @param {(row: Row) => Node | string} [cell]
 * @returns {TableColumn<Row>}
 */
export const textColumn = (heading, order, cell = order) => ({ heading, order, cell, isText: true });
