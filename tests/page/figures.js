// The page's figures are those of the verbs' JSON, under each kind of scope.
'use strict';
const assert = require('node:assert/strict');
const { check, convert, recTrace, user } = require('./driver');

const MS = 1e6;
const UNITS = { '': 1, us: 1e3, ms: MS, s: 1e9, KB: 2 ** 10, MB: 2 ** 20, GB: 2 ** 30 };

// To the last digit that is shown.
function assertShows(text, value, what) {
	if (value === null) return assert.equal(text, '-', what);
	const [, whole, decimals = '', unit = ''] =
		text.match(/^([\d,]+)(?:\.(\d+))? ?(\w+)?$/) ?? assert.fail(`${what}: ${text}`);
	const error = Math.abs(Number(`${whole.replaceAll(',', '')}.${decimals}`) - value / UNITS[unit]);
	assert.ok(error <= 0.5001 / 10 ** decimals.length, `${what}: the page has ${text}, and the verb ${value}`);
}

function assertTable(rows, expected, columns, what) {
	assert.equal(rows.length, expected.length, `${what}: rows`);
	for (const [i, row] of rows.entries())
		for (const [column, value] of Object.entries(columns))
			assertShows(row[column], value(expected[i]), `${what}, ${row.at(-1)}`);
}

// Each step makes a choice as a user does, and returns the same as options.
const whole = async () => [];
const dragged = (from, to) => async () => {
	await user.drag(from, to);
	const state = await user.state();
	return ['--time', `${state.from},${state.to}`];
};
const chosen = (key, value) => async () => {
	await user.choose(`#${key}`, key === 'route' ? value : `(${value})`);
	return [`--${key}`, value];
};

async function forEachScope(trace, state, steps, compare) {
	await user.open(convert(trace), state);
	for (const step of steps) {
		await user.show(state);
		const options = [];
		for (const choice of [step].flat()) options.push(...(await choice()));
		const ask = (verb, ...more) =>
			JSON.parse(recTrace(verb, `${trace}.nettrace`, '--json', '--top', '0', ...options, ...more));
		await compare(ask, `${trace} ${options.join(' ')}`);
	}
}

async function compareFunction(report, fn, what) {
	await user.follow('[data-table=functions] a', `!${fn.shortName}`, ', which calls');
	const name = `${fn.module}!${fn.function}`;
	for (const key of ['callers', 'callees']) {
		const rows = (await user.rows(key)).filter(row => /!|its own/.test(row.at(-1)));
		const expected = report(`--${key}`, name, '--depth', '1', '--min-share', '0')[key];
		assertTable(rows, expected, { 0: row => row.weight }, `${what}: ${key} of ${name}`);
	}
	const lines = report('--lines').byLine.filter(row => row.function === fn.function && row.line);
	const rows = await user.rows('lines');
	for (const { line, self, total } of lines) {
		const row =
			rows.find(row => new RegExp(`:${line}\\b`).test(row.at(-1))) ?? assert.fail(`${what}: no line ${line}`);
		assertShows(row[0], total, `${what}: line ${line}`);
		assertShows(row[2], self, `${what}: line ${line}`);
	}
	return lines.length;
}

for (const [trace, metric, steps, hasLines] of [
	['samples', 'cpu', [whole, dragged(0.2, 0.6), chosen('thread', '41')]],
	['spans', 'cpu', [whole]], // It has async methods.
	['version-6', 'cpu', [chosen('process', '65')]],
	[
		'routes',
		'cpu',
		[
			whole,
			chosen('route', 'GET /either/{which}/{ms}'),
			[chosen('route', 'GET /either/{which}/{ms}'), dragged(0.3, 0.8)],
		],
		true,
	],
	['routes', 'exceptions', [chosen('route', 'GET /either/{which}/{ms}')]],
	[
		'waits',
		'off-cpu',
		[whole, dragged(0.3, 0.7), [chosen('process', '9'), dragged(0.1, 0.6)], chosen('thread', '13')],
	],
	['waits', 'off-cpu --idle', [whole]],
	['dotnet', 'wait', [whole]],
	['dotnet', 'contention', [whole]],
	['collector', 'alloc', [dragged(0.5, 0.7)], true],
	['leaks', 'live', [whole, dragged(0.3, 0.7)], true],
	['native-leaks', 'native-live', [whole]],
]) {
	check(`the functions of ${trace} by ${metric} are those of report`, async () => {
		let lineCount = 0;
		await forEachScope(trace, { tab: 'functions', metric }, steps, async (ask, what) => {
			const report = (...more) => ask('report', '-m', ...metric.split(' '), ...more);
			const { weight, samples, byTotal, byApplication } = report();
			const [, total, count] = (await user.text('#view > :not([hidden]) .summary')).match(
				/: ([^:]+), from ([\d,]+) sample/,
			);
			assertShows(total, weight, what);
			assertShows(count, samples, `${what}: samples`);
			const expected = byTotal.sort((a, b) => b.self - a.self || b.total - a.total);
			const rows = (await user.rows('functions')).filter(row => row.at(-1) !== '[no stack]');
			assertTable(rows, expected, { 0: row => row.self, 2: row => row.total }, what);
			lineCount += await compareFunction(
				report,
				byApplication[0] ?? expected.find(row => row.function !== '?'),
				what,
			);
		});
		assert.ok(lineCount || !hasLines);
	});
}

const SPREAD = {
	0: row => row.count,
	2: row => row.p50Ms && row.p50Ms * MS,
	3: row => row.p99Ms && row.p99Ms * MS,
	4: row => row.maxMs && row.maxMs * MS,
	5: row => row.totalMs * MS,
};

for (const [trace, verb, key, steps] of [
	[
		'routes',
		'requests',
		'routes',
		[
			chosen('process', '8'),
			dragged(0.1, 0.3),
			dragged(0.7, 1),
			[dragged(0.5, 0.99), chosen('route', 'GET /either/{which}/{ms}')],
		],
	],
	['spans', 'spans', 'spans', [chosen('process', '8'), dragged(0.2, 0.5), dragged(0.8, 0.95), chosen('thread', '8')]],
	['calls', 'calls', 'methods', [chosen('process', '5'), dragged(0.5, 0.97), chosen('thread', '5')]],
]) {
	check(`the ${verb} of a scope are those of the verb`, () =>
		forEachScope(trace, { tab: verb }, steps, async (ask, what) => {
			const expected = ask(verb)[key].sort((a, b) => b.totalMs - a.totalMs);
			assertTable(await user.rows('scoped'), expected, { ...SPREAD, 1: row => row.threw ?? row.errors }, what);
		}),
	);
}

check('the collections of a scope are those of gc', () =>
	forEachScope('collector', { tab: 'gc' }, [chosen('process', '44'), dragged(0.51, 0.6)], async (ask, what) => {
		const { collections } = ask('gc');
		const groups = [0, 1, 2]
			.map(generation => collections.filter(one => one.generation === generation).map(one => one.pauseMs * MS))
			.filter(pauses => pauses.length)
			.map(pauses => ({ count: pauses.length, max: Math.max(...pauses), total: pauses.reduce((a, b) => a + b) }))
			.sort((a, b) => b.total - a.total);
		assert.ok(groups.length);
		assertTable(
			await user.rows('scoped'),
			groups,
			{ 0: row => row.count, 3: row => row.max, 4: row => row.total },
			what,
		);
	}),
);

check('without a scope, each row of a table is a line that its verb prints', async () => {
	for (const [trace, tab, ...command] of [
		['routes', 'requests', 'requests'],
		['spans', 'spans', 'spans'],
		['collector', 'gc', 'gc'],
		['dotnet', 'locks', 'locks'],
		['calls', 'calls', 'calls'],
		['leaks', 'live', 'report', '-m', 'live', '--lines'],
		['heap-after', 'heap', 'heap'],
	]) {
		await user.open(convert(trace), { tab });
		const printed = recTrace(...command, `${trace}.nettrace`, '--top', '0').replace(/\s+/g, ' ');
		const rows = await user.rows('');
		assert.ok(rows.length, tab);
		for (const row of rows)
			assert.ok(printed.includes(row.join(' ').replace(/\s+/g, ' ').trim()), `${tab}: ${row}`);
	}
});
