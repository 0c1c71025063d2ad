// Weights by function and by line, as `report` sums them: a recursion counts once.
import { data } from './data.js';
import { dataParent, dataPlace, isCode, physicalOf } from './tree.js';

/** @typedef {import('./tree.js').Tree} SumTree */
/** @typedef {import('./tree.js').Weights} SumWeights */
/** @typedef {{key: number, self: number, total: number}} Sum */

export const OWN_WEIGHT = -1;

/** @param {number} fn */
const isLabel = fn => data.functions[fn].kind === 'label';

/** @param {Map<number, Sum>} sums @param {number} key */
function sumAt(sums, key) {
	const sum = sums.get(key) ?? { key, self: 0, total: 0 };
	sums.set(key, sum);
	return sum;
}

/** @param {Iterable<Sum>} sums */
const heaviestFirst = sums => [...sums].filter(sum => sum.total).sort((a, b) => b.self - a.self || b.total - a.total);

/** @param {SumTree} tree @param {SumWeights} weights */
export function sumFunctions(tree, weights) {
	const sums = data.functions.map((_, key) => ({ key, self: 0, total: 0 }));
	const depths = new Uint32Array(sums.length); // How often each is on the way to the node.
	for (let node = tree.firstChild[0]; node;) {
		const fn = physicalOf(tree.fn[node]);
		sums[isLabel(fn) ? physicalOf(tree.fn[tree.parent[node]]) : fn].self += weights.self[node];
		if (!depths[fn]++) sums[fn].total += weights.total[node];
		if (weights.total[node] && tree.firstChild[node]) {
			node = tree.firstChild[node];
			continue;
		}
		for (; node && !tree.nextSibling[node]; node = tree.parent[node]) depths[physicalOf(tree.fn[node])]--;
		depths[physicalOf(tree.fn[node])]--;
		node = tree.nextSibling[node];
	}
	return heaviestFirst(sums.filter(({ key }) => isCode(key)));
}

/**
 * The callers of its outermost call, and the callees of its innermost. Each list adds up to its total.
 * @param {SumTree} tree @param {SumWeights} weights @param {number} wanted
 */
export function sumNeighbours(tree, weights, wanted) {
	const OUTSIDE = -2;
	const callee = new Int32Array(tree.count).fill(OUTSIDE);
	const [callers, callees] = [new Map(), new Map()];
	for (let node = 1; node < tree.count; node++) {
		if (!weights.total[node]) continue;
		const fn = physicalOf(tree.fn[node]);
		const above = callee[tree.parent[node]];
		callee[node] = fn === wanted ? OWN_WEIGHT : above === OWN_WEIGHT && !isLabel(fn) ? fn : above;
		if (fn === wanted && above === OUTSIDE)
			sumAt(callers, physicalOf(tree.fn[tree.parent[node]])).total += weights.total[node];
		if (callee[node] !== OUTSIDE) sumAt(callees, callee[node]).total += weights.self[node];
	}
	return { callers: heaviestFirst(callers.values()), callees: heaviestFirst(callees.values()) };
}

/** @param {number} node Of the data's. */
const functionAt = node => physicalOf(data.places.function[dataPlace(node)]);

/**
 * The keys are places; all of one line have the first one's.
 * @param {Float64Array} self By the data's nodes.
 * @param {number} wanted
 */
export function sumLines(self, wanted) {
	const { function: functions, file, line } = data.places;
	/** @type {Map<string, number>} */
	const firsts = new Map();
	const keys = functions.map((fn, place) => {
		if (physicalOf(fn) !== wanted) return -1;
		const name = `${file[place]}:${line[place]}`;
		return firsts.set(name, firsts.get(name) ?? place).get(name) ?? place;
	});
	const total = self.slice();
	for (let node = self.length - 1; node > 0; node--) total[dataParent(node)] += total[node];
	const sums = new Map();
	for (let node = 1; node < self.length; node++) {
		const owner = total[node] && isLabel(functionAt(node)) ? dataParent(node) : node;
		const key = total[node] ? keys[dataPlace(owner)] : -1;
		if (key < 0) continue;
		sumAt(sums, key).self += self[node];
		let above = dataParent(node);
		while (above && keys[dataPlace(above)] !== key) above = dataParent(above);
		sumAt(sums, key).total += above ? 0 : total[node];
	}
	return heaviestFirst(sums.values());
}

/** By the innermost line of the app's own code. The keys are places. @param {Float64Array} self By the data's nodes. */
export function sumAppLines(self) {
	const nearest = new Int32Array(self.length).fill(-1);
	const sums = new Map();
	for (let node = 1; node < self.length; node++) {
		nearest[node] = data.functions[functionAt(node)].kind === 'app' ? dataPlace(node) : nearest[dataParent(node)];
		if (self[node]) sumAt(sums, nearest[node]).total += self[node];
	}
	return heaviestFirst(sums.values());
}
