// Trees of calls. Node 0 is the root, and parents come first, so one loop does the work of a recursion at any depth.
import { data, remembered } from './data.js';

export const ROOT_FUNCTION = data.functions.push({ title: 'all', kind: 'group' }) - 1;

/**
 * @typedef {object} Tree
 * @property {number} count
 * @property {Uint32Array} parent
 * @property {Uint32Array} fn
 * @property {Uint32Array} firstChild 0 for none, as is nextSibling.
 * @property {Uint32Array} nextSibling
 * @property {Uint32Array} nodeOf For each of the data's nodes, which tell lines apart.
 */

/** @typedef {{self: Float64Array, total: Float64Array}} Weights */

/** @param {number} node Of the data's. */
export const dataParent = node => node - data.nodes.parentBefore[node - 1];

/** @param {number} node Of the data's. */
export const dataPlace = node => data.nodes.place[node - 1];

/** @param {number} fn */
export const physicalOf = fn => data.functions[fn].physical ?? fn;

/** @param {number} fn */
export const isCode = fn => data.functions[fn].kind !== 'group' && data.functions[fn].kind !== 'label';

/**
 * One node for each function below a caller. With `folds`, a call of a function that is already on the stack goes back
 * to that one's node.
 * @param {boolean} folds
 * @param {boolean} skipsStubs An async method and what starts it are one call, as in the trees of `report`.
 * @returns {Tree}
 */
function buildTree(folds, skipsStubs) {
	const size = data.nodes.place.length + 1;
	const [parent, fn, firstChild, nextSibling, nodeOf] = Array.from({ length: 5 }, () => new Uint32Array(size));
	const slots = new Uint32Array(2 ** Math.ceil(Math.log2(2 * size + 2)));
	const shift = 32 - Math.log2(slots.length);
	let count = 1;
	fn[0] = ROOT_FUNCTION;
	for (let source = 1; source < size; source++) {
		let caller = dataParent(source);
		for (let up = skipsStubs ? data.nodes.stubAbove[source - 1] : 0; up && caller; up--)
			caller = dataParent(caller);
		const above = nodeOf[caller];
		const called = data.places.function[dataPlace(source)];
		let node = folds ? above : 0;
		while (node && fn[node] !== called) node = parent[node];
		let slot = Math.imul(Math.imul(above, 0x9e3779b1) ^ called, 0x85ebca6b) >>> shift;
		for (; !node && slots[slot]; slot = (slot + 1) & (slots.length - 1))
			if (parent[slots[slot]] === above && fn[slots[slot]] === called) node = slots[slot];
		if (!node) {
			node = slots[slot] = count++;
			parent[node] = above;
			fn[node] = called;
			nextSibling[node] = firstChild[above];
			firstChild[above] = node;
		}
		nodeOf[source] = node;
	}
	return { count, parent, fn, firstChild, nextSibling, nodeOf };
}

const plainTree = remembered(() => buildTree(false, true));
const foldedTree = remembered(() => buildTree(true, true));
export const treeWithStubs = remembered(() => buildTree(false, false));

/** @param {boolean} folds */
export const treeOf = folds => (folds ? foldedTree() : plainTree());

/** @param {Tree} tree @param {Float64Array} dataSelf @returns {Weights} */
export function weigh(tree, dataSelf) {
	const self = new Float64Array(tree.count);
	for (let node = 0; node < dataSelf.length; node++) self[tree.nodeOf[node]] += dataSelf[node];
	const total = self.slice();
	for (let node = tree.count - 1; node > 0; node--) total[tree.parent[node]] += total[node];
	return { self, total };
}
