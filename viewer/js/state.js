// The view, which lives in the URL's fragment: a reload keeps it, and Back undoes a step.

/**
 * An empty text is each one's default. `from` and `to` are seconds, and the others of the scope are indexes,
 * but for the route.
 * @typedef {'tab' | 'metric' | 'from' | 'to' | 'process' | 'thread' | 'route' | 'zoom' | 'search' | 'invert' | 'fold' |
 *     'function' | 'sort' | 'side' | 'counter' | 'theme'} StateKey
 * @typedef {Partial<Record<StateKey, string>>} StateChange
 */

let current = new URLSearchParams(location.hash.slice(1));
let onChange = () => {};

/** @param {StateKey} key */
export const stateOf = key => current.get(key) ?? '';

/** @param {StateChange} change */
export function urlWith(change) {
	const next = new URLSearchParams(current);
	for (const [key, value] of Object.entries(change)) {
		if (value) next.set(key, value);
		else next.delete(key);
	}
	return `#${next}`;
}

function takeUrl() {
	current = new URLSearchParams(location.hash.slice(1));
	onChange();
}

/** @param {StateChange} change @param {boolean} [isSmall] Back skips it, as it does each letter of a search. */
export function go(change, isSmall) {
	const url = urlWith(change);
	if (url === urlWith({})) return;
	history[isSmall ? 'replaceState' : 'pushState'](null, '', url);
	takeUrl();
}

/** A link, so that it can also be opened in a new tab. @param {StateChange} change @param {string} text */
export function linkTo(change, text) {
	const link = document.createElement('a');
	link.textContent = text;
	link.href = urlWith(change);
	link.onfocus = link.onpointerenter = () => (link.href = urlWith(change));
	link.onclick = event => {
		if (event.ctrlKey || event.metaKey || event.shiftKey) return;
		event.preventDefault();
		go(change);
	};
	return link;
}

/** @param {() => void} render */
export function followState(render) {
	onChange = render;
	addEventListener('popstate', takeUrl);
	render();
}
