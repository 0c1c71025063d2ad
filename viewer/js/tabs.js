// The tabs: the flame graph, the functions, and one for each analysis.
import { data, remembered } from './data.js';
import { el, emptyState, fill } from './dom.js';
import { FlameView } from './flame_view.js';
import { FunctionView } from './function_view.js';
import { reportView } from './reports.js';
import { currentScope } from './scope.js';
import { linkTo, stateOf } from './state.js';

/** In their order; any other analysis follows under its verb's name. @type {Record<string, string>} */
const TAB_NAMES = {
	diff: 'Table',
	heap: 'Heap',
	requests: 'Requests',
	spans: 'Spans',
	gc: 'GC',
	locks: 'Locks',
	threadpool: 'Thread pool',
	await: 'Awaits',
	metrics: 'Meters',
	live: 'Leaks',
	'native-live': 'Native leaks',
	calls: 'Calls',
	io: 'I/O',
	jit: 'JIT',
	startup: 'Start-up',
	processes: 'Processes',
	info: 'About',
};

/** @param {import('./data.js').Report} report */
const tabKey = ({ verb, metric }) => (verb === 'report' ? (metric ?? verb) : verb);

const tabReports = data.reports.filter(({ verb, route }) => !route && verb !== 'diagnose' && verb !== 'timeline');
const answered = [...new Set([...Object.keys(TAB_NAMES), ...tabReports.map(tabKey)])].flatMap(key =>
	tabReports.filter(report => tabKey(report) === key && !report.cause),
);

/** @param {string} key */
export const hasTab = key => answered.some(report => tabKey(report) === key);

function unrecordedView() {
	const absent = [
		...tabReports.flatMap(({ verb, cause, remedy }) => (cause ? [{ key: verb, cause, remedy }] : [])),
		...(data.absentMetrics?.map(({ metric, cause, remedy }) => ({ key: metric, cause, remedy })) ?? []),
	];
	return absent.flatMap(({ key, cause, remedy }) => [
		el('h2', {}, TAB_NAMES[key] ?? `The metric ${key}`),
		emptyState(cause, remedy ?? ''),
	]);
}

const hasStacks = data.sets.some(set => set.slice.length);

export class Tabs {
	flame = new FlameView();
	functions = new FunctionView();
	other = el('div');
	names = [
		...(hasStacks ? [['', 'Flame graph']] : []),
		...(hasStacks && !data.isComparison ? [['functions', 'Functions']] : []),
		...answered.map(tabKey).map(key => [key, TAB_NAMES[key] ?? key]),
		...(data.isComparison ? [] : [['unrecorded', 'Not recorded']]),
	];

	links = this.names.map(([tab, name]) => linkTo({ tab }, name));
	view = el('div', { id: 'view' }, this.flame.element, this.functions.element, this.other);
	element = el('main', {}, el('nav', { 'aria-label': 'Views' }, ...this.links), this.view);

	get key() {
		return this.names.some(([key]) => key === stateOf('tab')) ? stateOf('tab') : this.names[0][0];
	}

	/** The one in sight, if it has a search. */
	get profileView() {
		return this.key === '' ? this.flame : this.key === 'functions' ? this.functions : undefined;
	}

	showOther = remembered((/** @type {string} */ key, /** @type {import('./scope.js').Scope} */ scope) => {
		const report = answered.find(other => tabKey(other) === key);
		fill(this.other, report ? reportView(report, scope) : unrecordedView());
	});

	update() {
		const { key, profileView } = this;
		this.links.forEach((link, i) => (link.ariaCurrent = this.names[i][0] === key ? 'page' : null));
		for (const element of [this.flame.element, this.functions.element, this.other])
			element.hidden = element !== (profileView?.element ?? this.other);
		if (profileView) profileView.update();
		else this.showOther(key, currentScope());
	}
}
