// Puts the page together, and takes the keys that work everywhere.
import { data, reportOf } from './data.js';
import { el, fill, paragraph, warning } from './dom.js';
import { coarsenessWarnings, findingsSection, healthSection } from './findings.js';
import { followState, go, stateOf } from './state.js';
import { Tabs } from './tabs.js';
import { Timeline } from './timeline.js';

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
const isDark = () => (stateOf('theme') ? stateOf('theme') === 'dark' : prefersDark.matches);
const tabs = new Tabs();
const timeline = data.isComparison ? undefined : new Timeline();

function comparisonSummary() {
	const report = reportOf('diff');
	const blocks = report?.blocks ?? [];
	const firstTable = blocks.findIndex(block => 'rows' in block);
	return el(
		'section',
		{ id: 'findings' },
		...coarsenessWarnings(),
		...blocks
			.slice(0, firstTable < 0 ? undefined : firstTable)
			.map(block => 'line' in block && paragraph(block.line)),
		...(report?.warnings?.map(warning) ?? []),
	);
}

function render() {
	document.documentElement.classList.toggle('dark', isDark());
	timeline?.update();
	tabs.update();
}

/** @param {KeyboardEvent} event @returns {boolean} Whether it was one of the page's. */
function onPageKey(event) {
	const view = tabs.profileView;
	const isTyping =
		event.target instanceof HTMLSelectElement ||
		(event.target instanceof HTMLInputElement && event.target.type !== 'checkbox');
	const isPlain = !event.ctrlKey && !event.metaKey && !event.altKey;
	if (!view) return false;
	// The browser's own search cannot see into a canvas.
	if (isPlain ? event.key === '/' && !isTyping : event.key === 'f' && !event.altKey && view === tabs.flame) {
		view.bar.search.focus();
		view.bar.search.select();
		return true;
	}
	if (event.key !== 'Escape') return isPlain && !isTyping && view === tabs.flame && view.onKey(event);
	if (view === tabs.flame && event.target === view.bar.search) view.flame.canvas.focus({ preventScroll: true });
	if (stateOf('search')) go({ search: '' });
	else if (!isTyping) go(view === tabs.flame ? { zoom: '' } : { function: '' });
	return true;
}

document.title = data.title;
fill(document.body, [
	el(
		'header',
		{},
		el('h1', {}, data.title),
		el('button', { id: 'theme', onclick: () => go({ theme: isDark() ? 'light' : 'dark' }, true) }, 'Light or dark'),
	),
	...(timeline ? [findingsSection(), healthSection(), timeline.element] : [comparisonSummary()]),
	tabs.element,
]);
document.onkeydown = event => {
	if (onPageKey(event)) event.preventDefault();
};
prefersDark.onchange = render;
followState(render);
