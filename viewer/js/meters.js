// The series of meters within the chosen time and process, from the points that `timeline` has of them.
import { data, pidOf, reportOf } from './data.js';
import { note, paragraph } from './dom.js';
import { formatReal } from './format.js';
import { processOf } from './scope.js';
import { numberColumn, sortableTable, textColumn } from './table.js';

/** @typedef {{title: string, unit: string, pid: number, host?: string, points: (number | null)[]}} MeterSeries */
/** @typedef {{title: string, unit: string, known: number[]}} MeterRow */

/** @param {import('./scope.js').Scope} scope */
export function meterBlocks(scope) {
	const answer = reportOf('timeline')?.data;
	const pid = pidOf(data.processes?.[processOf(scope)]);
	const [first, end] = [scope.fromNs, scope.toNs].map(ns => (ns - data.fromNs) / (answer?.intervalMs * 1e6));
	const rows = /** @type {MeterSeries[]} */ (answer?.meters ?? [])
		.filter(series => !pid || pidOf(series) === pid)
		.map(({ title, unit, points }) => ({
			title,
			unit,
			known: points.slice(Math.floor(first), Math.ceil(end)).filter(point => point !== null),
		}))
		.filter(({ known }) => known.length);
	if (!rows.length) return [paragraph('No meter has a reading in this scope.')];
	/** @param {string} heading @param {(known: number[]) => number} figure */
	const column = (heading, figure) =>
		numberColumn(heading, (/** @type {MeterRow} */ row) => figure(row.known), formatReal);
	return [
		note(
			'A meter reports once in each of its intervals, for its whole process. These are the figures of timeline.',
		),
		sortableTable(
			'scoped',
			[
				column('Mean', known => known.reduce((all, point) => all + point) / known.length),
				column('Peak', known => Math.max(...known)),
				textColumn('Unit', (/** @type {MeterRow} */ row) => row.unit),
				textColumn('Instrument', (/** @type {MeterRow} */ row) => row.title),
			],
			rows,
		),
	];
}
