// Which functions a search names, and how much of a graph has them.
import { data, remembered } from './data.js';
import { withoutParameters } from './labels.js';
import { ROOT_FUNCTION, isCode } from './tree.js';

/**
 * Names are full of brackets and dots, so a query is words that must all occur, unless it is a /regex/. Parameters
 * count only if it has a parenthesis.
 * @param {string} query
 * @returns {{matches?: Uint8Array, problem?: string}} Neither for an empty query.
 */
function findFunctions(query) {
	const text = query.trim().replace(/…$/, '');
	if (!text) return {};
	const words = text.toLowerCase().split(/\s+/);
	let test = (/** @type {string} */ name) => words.every(word => name.toLowerCase().includes(word));
	const source = text.match(/^\/(.+)\/i?$/)?.[1];
	try {
		const pattern = source && new RegExp(source, 'i');
		test = pattern ? name => pattern.test(name) : test;
	} catch {
		return { problem: 'That is not a valid regular expression. Leave out the slashes to search for its text.' };
	}
	const hasParameters = source ? source.includes('\\(') : text.includes('(');
	return {
		matches: Uint8Array.from(data.functions, ({ title }, fn) =>
			Number(fn !== ROOT_FUNCTION && test(hasParameters || !isCode(fn) ? title : withoutParameters(title))),
		),
	};
}

export const searchFunctions = remembered(findFunctions);

/**
 * @typedef {object} GraphMatches
 * @property {Uint8Array} functions
 * @property {Float64Array} weight Of each node's stacks, those with a match at or below it.
 * @property {number[]} outermost The nodes that match and have no caller that does, the heaviest first.
 */

/** @param {import('./boxes.js').Graph} graph @param {Uint8Array} functions @returns {GraphMatches} */
export function matchGraph({ tree, weights }, functions) {
	const weight = new Float64Array(tree.count);
	for (let node = tree.count - 1; node > 0; node--) {
		if (functions[tree.fn[node]]) weight[node] = weights.total[node];
		weight[tree.parent[node]] += weight[node];
	}
	const isWithin = new Uint8Array(tree.count);
	const outermost = [];
	for (let node = 1; node < tree.count; node++) {
		isWithin[node] = isWithin[tree.parent[node]] | functions[tree.fn[node]];
		if (isWithin[node] && !isWithin[tree.parent[node]] && weight[node]) outermost.push(node);
	}
	return { functions, weight, outermost: outermost.sort((a, b) => weight[b] - weight[a]) };
}

/**
 * The path of a node's box. From the leaves up, it is that of its heaviest stack.
 * @param {import('./boxes.js').Graph} graph
 * @param {number} node
 */
export function pathOfNode({ tree, weights, isInverted }, node) {
	const path = [];
	for (let at = node; at;) {
		path.push(tree.fn[at]);
		let next = isInverted ? 0 : tree.parent[at];
		for (let child = isInverted ? tree.firstChild[at] : 0; child; child = tree.nextSibling[child])
			if (weights.total[child] > (next ? weights.total[next] : weights.self[at])) next = child;
		at = next;
	}
	return path.reverse().join('.');
}
