// A flame graph's boxes, from the roots down or from the leaves up. Children are made only when they are asked for, and
// those too narrow to see are merged, so the work of a zoom follows the pixels.
import { data } from './data.js';
import { ROOT_FUNCTION } from './tree.js';

const NARROWEST_BOX_PX = 3;
const NARROWEST_DRAWN_PX = 0.5;
const MERGED_BOX_PX = 110; // What the zoomed box's narrow children are shared out by.

/**
 * @typedef {object} Graph
 * @property {import('./tree.js').Tree} tree
 * @property {import('./tree.js').Weights} weights
 * @property {import('./tree.js').Weights | undefined} other Of a comparison's other side.
 * @property {boolean} isInverted
 */

/**
 * @typedef {object} Box
 * @property {number} fn -1 if it is merged.
 * @property {number} total
 * @property {number} other
 * @property {Box | undefined} parent Never a merged one.
 * @property {number} [node] From the roots down.
 * @property {Uint32Array} [stacks] From the leaves up: pairs of the next node to enter and the leaf.
 * @property {[number, number]} [range] Of a merged box: which of its parent's children it stands for.
 * @property {Box[]} [children] The heaviest first.
 */

/** @typedef {{box: Box, x: number, width: number, above: Placed | undefined}} Placed */

/** @param {Graph} graph @returns {Box} */
export function rootBox({ tree, weights, other, isInverted }) {
	const box = { fn: ROOT_FUNCTION, total: weights.total[0], other: other?.total[0] ?? 0, parent: undefined };
	if (!isInverted) return { ...box, node: 0 };
	const stacks = new Uint32Array(2 * tree.count);
	let size = 0;
	for (let node = 1; node < tree.count; node++)
		if (weights.self[node] || other?.self[node]) stacks[size++] = stacks[size++] = node;
	return { ...box, stacks: stacks.subarray(0, size) };
}

/** @param {Graph} graph @param {Box} parent @param {number} node */
function calleeBoxes({ tree, weights, other }, parent, node) {
	/** @type {Box[]} */
	const boxes = [];
	for (let child = tree.firstChild[node]; child; child = tree.nextSibling[child])
		if (weights.total[child])
			boxes.push({
				fn: tree.fn[child],
				total: weights.total[child],
				other: other?.total[child] ?? 0,
				parent,
				node: child,
			});
	return boxes;
}

const stackCounts = new Uint32Array(data.functions.length);

/** @param {Graph} graph @param {Box} parent @param {Uint32Array} stacks */
function callerBoxes({ tree, weights, other }, parent, stacks) {
	const functions = [];
	for (let i = 0; i < stacks.length; i += 2)
		if (stacks[i] && !stackCounts[tree.fn[stacks[i]]]++) functions.push(tree.fn[stacks[i]]);
	const sorted = new Uint32Array(stacks.length);
	let size = 0;
	const boxes = functions.map(fn => {
		const start = size;
		size += 2 * stackCounts[fn];
		stackCounts[fn] = start; // From here on, where its next pair goes.
		return { fn, total: 0, other: 0, parent, stacks: sorted.subarray(start, size) };
	});
	for (let i = 0; i < stacks.length; i += 2) {
		if (stacks[i]) {
			sorted[stackCounts[tree.fn[stacks[i]]]++] = tree.parent[stacks[i]];
			sorted[stackCounts[tree.fn[stacks[i]]]++] = stacks[i + 1];
		}
	}
	for (const box of boxes) {
		stackCounts[box.fn] = 0;
		for (let i = 1; i < box.stacks.length; i += 2) {
			box.total += weights.self[box.stacks[i]];
			box.other += other?.self[box.stacks[i]] ?? 0;
		}
	}
	return boxes.filter(box => box.total);
}

/** @param {Graph} graph @param {Box} box @returns {Box[]} */
export function childBoxes(graph, box) {
	if (box.range && box.parent) return childBoxes(graph, box.parent).slice(...box.range);
	box.children ??= (box.stacks ? callerBoxes(graph, box, box.stacks) : calleeBoxes(graph, box, box.node ?? 0)).sort(
		(a, b) => b.total - a.total || a.fn - b.fn,
	);
	return box.children;
}

/** @param {Graph} graph @param {Box} parent @param {number} first @param {number} end @returns {Box} */
function mergeBoxes(graph, parent, first, end) {
	const members = childBoxes(graph, parent).slice(first, end);
	if (members.length === 1) return members[0];
	const sum = (/** @type {'total' | 'other'} */ key) => members.reduce((all, member) => all + member[key], 0);
	return { fn: -1, total: sum('total'), other: sum('other'), parent, range: [first, first + members.length] };
}

/** As the URL has it: the functions from the root on, and then a merged box's range. @param {Box} box */
export function pathOfBox(box) {
	const steps = [];
	for (let at = box; at.parent; at = at.parent) steps.push(at.range ? at.range.join('-') : String(at.fn));
	return steps.reverse().join('.');
}

/** Follows a path as far as the graph has it. @param {Graph} graph @param {Box} root @param {string} path */
export function boxAtPath(graph, root, path) {
	let box = root;
	for (const step of path.split('.')) {
		const children = childBoxes(graph, box);
		const [first, end] = step.split('-').map(Number);
		if (first < end && first < children.length) return mergeBoxes(graph, box, first, end);
		const child = children.find(({ fn }) => String(fn) === step);
		if (!child) break;
		box = child;
	}
	return box;
}

/**
 * @param {Graph} graph
 * @param {Placed} above
 * @param {number} pxPerWeight
 * @param {boolean} isZoomed
 * @param {Placed[]} row
 */
function placeChildren(graph, above, pxPerWeight, isZoomed, row) {
	const children = childBoxes(graph, above.box);
	const [owner, offset] =
		above.box.range && above.box.parent ? [above.box.parent, above.box.range[0]] : [above.box, 0];
	for (let first = 0, x = above.x; first < children.length;) {
		let end = first + 1;
		let width = children[first].total * pxPerWeight;
		if (width < NARROWEST_BOX_PX)
			while (end < children.length && (!isZoomed || width < MERGED_BOX_PX))
				width += children[end++].total * pxPerWeight;
		if (width >= NARROWEST_DRAWN_PX)
			row.push({ box: mergeBoxes(graph, owner, offset + first, offset + end), x, width, above });
		x += width;
		first = end;
	}
}

/**
 * The zoomed box and its callers take the whole width.
 * @param {Graph} graph
 * @param {Box} zoomed
 * @param {number} width
 */
export function layOutBoxes(graph, zoomed, width) {
	/** @type {Box[]} */
	const path = [];
	for (let box = /** @type {Box | undefined} */ (zoomed); box; box = box.parent) path.push(box);
	/** @type {Placed[][]} */
	const rows = [];
	for (const box of path.reverse()) rows.push([{ box, x: 0, width, above: rows.at(-1)?.[0] }]);
	for (;;) {
		/** @type {Placed[]} */
		const row = [];
		for (const placed of rows[rows.length - 1])
			if (placed.box === zoomed || (!placed.box.range && placed.width >= NARROWEST_DRAWN_PX))
				placeChildren(graph, placed, width / zoomed.total, placed.box === zoomed, row);
		if (!row.length) return rows;
		rows.push(row);
	}
}
