// What a trace holds stays text, and the page can reach no network.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const http = require('node:http');
const { pathToFileURL } = require('node:url');
const { check, convert, recTrace, rewrite, user } = require('./driver');

check('names, routes and exceptions stay text', async () => {
	const title = '<!--<script>\x1b';
	fs.copyFileSync('routes.nettrace', title);
	recTrace('convert', title, '-f', 'html', '-o', 'odd.html');
	// No app would run under these names, so they go straight into the page's data.
	const markup = '</script><img src=x onerror=alert(1)>&lt;';
	await user.open(
		rewrite('odd.html', 'odd.html', text => text.replace(/\/either|Work\.Burn|Exception\b/g, `$&${markup}`)),
	);
	assert.equal(await user.page.title(), '<!--<script>\\x1b');
	assert.ok((await user.texts('#findings'))[0].includes(`Exception${markup}`));
	await user.show({ tab: 'requests' });
	assert.ok((await user.text('#view')).includes(`/either${markup}`));
	assert.deepEqual(await user.texts('body :is(img, script)'), []);
	await user.show({ tab: 'functions' });
	await user.follow('[data-table=functions] a', `Work.Burn${markup}`);
	await user.show({ metric: 'exceptions', invert: '1' });
	assert.ok((await user.hover(0.01, 1))[0].includes(`Exception${markup}`));
	assert.deepEqual(await user.texts('body :is(img, script)'), []);
});

check('the policy lets nothing out', async provokedUrls => {
	const asked = [];
	const server = http.createServer((request, response) => asked.push(request.url) && response.end());
	await new Promise(done => server.listen(0, '127.0.0.1', done));
	try {
		const url = `http://127.0.0.1:${server.address().port}/`;
		provokedUrls.push(url);
		await user.open(convert('timeline'));
		const outcomes = await user.page.evaluate(
			url =>
				Promise.allSettled([
					fetch(url, { mode: 'no-cors' }),
					Object.assign(new Image(), { src: url }).decode(),
				]).then(all => all.map(({ status }) => status)),
			url,
		);
		assert.deepEqual(outcomes, ['rejected', 'rejected']);
		await fetch(`${url}control`);
		assert.deepEqual(asked, ['/control']);
	} finally {
		server.close();
		server.closeAllConnections();
	}
});

check('a page that was cut short says so', async () => {
	const text = fs.readFileSync(convert('timeline'), 'utf8');
	fs.writeFileSync('cut.html', text.slice(0, text.indexOf('octet-stream') + 200));
	await user.page.goto(pathToFileURL('cut.html').href);
	assert.match(await user.text('body'), /cut short/);
});
