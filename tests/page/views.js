// Findings, the timeline, tables, waterfalls, source text and the comparison.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { check, convert, recTrace, rewrite, user } = require('./driver');

check('the findings come first, and lead to their evidence', async () => {
	await user.open(convert('routes'));
	const { findings } = JSON.parse(recTrace('diagnose', 'routes.nettrace', '--json'));
	const shown = await user.texts('header + #findings summary');
	findings.forEach(({ summary }, i) => assert.ok(shown[i].includes(summary), summary));
	await user.follow('#findings a', 'Its lines and callers');
	assert.ok((await user.text('#function h2')).includes(findings.find(({ kind }) => kind === 'cpu').shortName));
	await user.follow('#findings a', 'Its report');
	assert.equal(await user.text('nav [aria-current]'), 'Requests');
});

check('the page states loss, its scope, and what to record', async () => {
	await user.open(convert('loss', '--time', '0.001,'), { metric: 'alloc' });
	assert.match(await user.text('#health'), /485 events lost.*Scope: from 1\.0 ms/s);
	assert.match(await user.text('.empty'), /--profile/);
	await user.follow('nav a', 'Not recorded');
	assert.match(await user.text('#view'), /Requests.*--profile requests/s);
});

check('a page that has met its limits says so', async () => {
	await user.open(
		rewrite(convert('routes'), 'coarse.html', text => {
			const data = JSON.parse(text);
			const sets = data.sets.filter(({ route }) => !route?.includes('/hang'));
			return JSON.stringify({ ...data, sets, isCoarseInTime: true, areThreadsMerged: true, leastShare: 0.001 });
		}),
	);
	assert.match(await user.text('#health'), /steps of 10\.0 ms.*no thread can be chosen.*1 in 1,000/s);
	assert.match(await user.text('#timeline'), /other 1, convert with --route/);
});

check('the timeline has its rows, and a scope changes no colour', async () => {
	await user.open(convert('routes'));
	assert.deepEqual(await user.texts('#track-names b'), ['CPU', 'Latency, p99', 'Exceptions', 'requests']);
	const legend = await user.texts('#timeline .legend li');
	await user.choose('#route', '/hang');
	assert.deepEqual(await user.texts('#timeline .legend li'), legend);
	await user.open(convert('collector'));
	await user.choose('#counter', 'working-set');
	assert.deepEqual(await user.texts('#track-names b'), ['CPU', 'GC pauses', 'working-set']);
	await user.open(convert('crowd'));
	assert.match(await user.text('#track-names'), /up to (1 cores|\d+ samples)/);
});

check('a table sorts by any column, also after a reload', async () => {
	await user.open(convert('timeline'), { tab: 'functions' });
	const names = async () => (await user.rows('functions')).map(row => row.at(-1));
	assert.deepEqual(await names(), ['Cart!Cart.Add', 'shop!work', 'vmlinux!read', 'shop!main']);
	await user.follow('th button', 'Total');
	await user.page.reload();
	await user.page.waitForSelector('nav');
	assert.deepEqual(await names(), ['shop!main', 'Cart!Cart.Add', 'shop!work', 'vmlinux!read']);
});

check('the slowest requests and spans are waterfalls', async () => {
	await user.open(convert('routes'), { tab: 'requests' });
	assert.match(await user.text('.waterfall[open] summary'), /^2\.01 s GET \/either/);
	assert.ok((await user.texts('.waterfall[open] .step')).length);
	await user.open(convert('spans'), { tab: 'spans' });
	const steps = await user.texts('.waterfall .step > :first-child');
	assert.deepEqual(
		['batch', 'job (failed)', 'crunch'].map(name => steps.filter(step => step === name).length),
		[1, 3, 12],
	);
});

check('meters, processes and the start-up have tabs, and the meters follow a time', async () => {
	await user.open(convert('started'), { tab: 'metrics' });
	const tabs = await user.texts('nav a');
	assert.ok(['Meters', 'Processes', 'Start-up'].every(tab => tabs.includes(tab)));
	await user.drag(0.5, 1);
	const { meters } = JSON.parse(recTrace('timeline', 'started.nettrace', '--json'));
	const { name, peak } = meters.find(series => series.kind === 'gauge' && series.peak > 0);
	assert.equal((await user.rows('scoped')).find(row => row[3].includes(name))[1], String(peak));
	await user.choose('#counter', name);
	assert.ok((await user.texts('#track-names b')).at(-1).includes(name));
});

check('source text is there only on request', async () => {
	fs.mkdirSync('code');
	fs.writeFileSync('code/Work.cs', Array.from({ length: 200 }, (_, i) => `<b>line ${i + 1}</b>\n`).join(''));
	recTrace('convert', 'routes.nettrace', '-f', 'html', '-o', 'sourced.html', '--sources', 'code');
	for (const file of [convert('routes'), 'sourced.html']) {
		await user.open(file, { tab: 'functions' });
		await user.follow('[data-table=functions] a', 'Work.Burn');
		const line = (await user.rows('source')).find(row => row[1] === '46');
		assert.deepEqual(line, file === 'sourced.html' ? ['50.0 %', '46', '<b>line 46</b>'] : undefined);
	}
});

check('a comparison pairs functions as diff does, whatever the program is called', async () => {
	recTrace('diff', 'timeline.nettrace', 'renamed.nettrace', '-f', 'html', '-o', 'changes.html');
	await user.open('changes.html');
	assert.match((await user.hover(0.5, 1)).join(' '), /^mall!main .* \+0\.0 %/);
	assert.match((await user.hover(0.8, 2)).join(' '), /^mall!toil .*new$/);
	assert.ok(Math.abs((await user.colours(2))['more-3'] - 0.25) < 0.01);
	await user.page.click('#side');
	assert.match((await user.hover(0.8, 2)).join(' '), /^shop!work .*vanished$/);
	assert.ok(Math.abs((await user.colours(2))['less-3'] - 0.25) < 0.01);
	await user.follow('nav a', 'Table');
	assert.match((await user.rows('functions'))[0].at(-1), /mall!toil\s+\[new\]/);
});

check('snapshots of a heap, and their comparison, open on their tables', async () => {
	await user.open(convert('heap-after'));
	assert.equal(await user.text('nav [aria-current]'), 'Heap');
	const traces = ['heap-before.nettrace', 'heap-after.nettrace'];
	recTrace('diff', ...traces, '-f', 'html', '-o', 'heaps.html');
	await user.open('heaps.html');
	assert.equal((await user.rows('types'))[0].at(-1), JSON.parse(recTrace('diff', ...traces, '--json')).types[0].type);
});
