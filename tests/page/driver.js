// One browser, with one tab, for all checks. Each check fails if the page throws, opens a dialog or asks for anything.
'use strict';
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const { after, before, test } = require('node:test');
const { pathToFileURL } = require('node:url');
const zlib = require('node:zlib');
const { launch } = require('./browsers');

const ROW_PX = 18;
const VIEWPORT = { width: 1200, height: 1500 };
let browser, page, faults;
// What a check has asked for on purpose. A browser may report its refusal during a later check.
const provokedUrls = [];

const recTrace = (...words) =>
	execFileSync(process.env.REC_TRACE, words, { encoding: 'utf8', stdio: 'pipe', maxBuffer: 1 << 28 });

const converted = new Set();
function convert(name, ...options) {
	if (!converted.has(name)) recTrace('convert', `${name}.nettrace`, '-f', 'html', '-o', `${name}.html`, ...options);
	converted.add(name);
	return `${name}.html`;
}

// Writes a copy of a page, whose JSON has gone through `edit`.
function rewrite(file, copy, edit) {
	const [start, data, end] = fs.readFileSync(file, 'utf8').split(/(?<=octet-stream">)([^<]*)/);
	const text = edit(zlib.inflateSync(Buffer.from(data, 'base64')).toString());
	fs.writeFileSync(copy, start + zlib.deflateSync(text).toString('base64') + end);
	return copy;
}

const settle = () => page.evaluate(() => new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done))));
const fragment = state => `#${new URLSearchParams(state)}`;

const user = {
	get page() {
		return page;
	},
	settle,
	async open(file, state = {}) {
		const url = pathToFileURL(file).href;
		if (page.url().split('#')[0] === url) await page.goto('about:blank');
		await page.goto(url + fragment(state));
		await page.waitForSelector('nav');
	},
	// As if the fragment was edited.
	show: state =>
		page.evaluate(
			hash =>
				new Promise(done => {
					if ((location.hash || '#') === hash) return done();
					addEventListener('hashchange', () => done(), { once: true });
					location.hash = hash;
				}),
			fragment(state),
		),
	state: async () => Object.fromEntries(new URLSearchParams(await page.evaluate(() => location.hash.slice(1)))),
	text: selector => page.$eval(selector, element => element.innerText),
	texts: selector => page.$$eval(selector, all => all.map(element => element.textContent)),
	// All rows of the table whose name begins so, as texts.
	rows: name =>
		page.evaluate(name => {
			const table = document.querySelector(`#view > :not([hidden]) [data-table${name && `^="${name}"`}]`);
			for (let more; (more = table?.querySelector(':scope > div > button'));) more.click();
			return [...(table?.querySelectorAll('tbody tr') ?? [])].map(row =>
				[...row.cells].map(cell => cell.textContent),
			);
		}, name),
	async follow(selector, text, without) {
		const index = (await user.texts(selector)).findIndex(
			other => other.includes(text) && !(without && other.includes(without)),
		);
		assert.ok(index >= 0, `no ${selector} says ${text}`);
		await page.$$eval(selector, (all, index) => all[index].click(), index);
	},
	async choose(selector, text) {
		const value = await page.$$eval(
			`${selector} option`,
			(all, text) => all.find(option => option.text.includes(text)).value,
			text,
		);
		await page.select(selector, value);
	},
	async press(...keys) {
		for (const key of keys) await page.keyboard.press(key);
	},
	async search(text) {
		await page.$eval('#view > :not([hidden]) input[type=search]', input => input.select() || input.focus());
		await page.keyboard.type(text);
		return user.text('#matched');
	},
	// Where a share of the element's width is, so many pixels below its top.
	pointIn: (selector, x, y) =>
		page.$eval(
			selector,
			(element, x, y) => {
				element.scrollIntoView({ block: 'nearest' });
				const { left, top, width, height } = element.getBoundingClientRect();
				return [Math.round(left + x * width), Math.round(top + (y < 0 ? height : 0) + y)];
			},
			x,
			y,
		),
	// The tooltip's title and figures, or nothing. A negative row counts from the bottom.
	async hover(x, row) {
		await settle();
		await page.mouse.move(0, 0); // Firefox tells of no move to where the pointer is.
		await page.mouse.move(...(await user.pointIn('#graph', x, (row + 0.5) * ROW_PX)));
		return user.texts('#tooltip:not([hidden]) > *');
	},
	async click(x, row) {
		await settle();
		await page.mouse.click(...(await user.pointIn('#graph', x, (row + 0.5) * ROW_PX)));
	},
	async drag(from, to) {
		await page.mouse.move(...(await user.pointIn('#plots', from, 10)));
		await page.mouse.down();
		await page.mouse.move(...(await user.pointIn('#plots', to, 10)));
		await page.mouse.up();
	},
	// The share of a row of the graph that each colour of the style has, above the text.
	colours: row =>
		page.$eval(
			'#graph',
			(canvas, y) => {
				const style = getComputedStyle(canvas);
				const names = ['app', 'managed', 'native', 'kernel', 'other', 'match', 'more-3', 'less-3'];
				const byValue = Object.fromEntries(names.map(name => [style.getPropertyValue(`--${name}`), name]));
				const pixels = canvas.getContext('2d').getImageData(0, y, canvas.width, 1).data;
				const shares = {};
				for (let i = 0; i < pixels.length; i += 4) {
					const value = `#${[...pixels.slice(i, i + 3)].map(part => part.toString(16).padStart(2, '0')).join('')}`;
					const name = pixels[i + 3] ? (byValue[value] ?? 'edge') : 'blank';
					shares[name] = (shares[name] ?? 0) + 1 / canvas.width;
				}
				return shares;
			},
			row * ROW_PX,
		),
};

before(async () => {
	browser = await launch(process.env.BROWSER, VIEWPORT);
	page = await browser.newPage();
	page.on('pageerror', error => faults.push(error.message));
	page.on('dialog', dialog => faults.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
	page.on(
		'request',
		request => /^(file:.*\.html(#|$)|about:blank|data:)/.test(request.url()) || faults.push(request.url()),
	);
});
after(() => browser?.close());

function check(name, use) {
	test(name, async () => {
		faults = [];
		if (page.viewport().width !== VIEWPORT.width) await page.setViewport(VIEWPORT);
		await use(provokedUrls);
		const unprovoked = faults.filter(fault => !provokedUrls.some(url => fault.includes(url)));
		assert.deepEqual(unprovoked, []);
	});
}

module.exports = { check, convert, recTrace, rewrite, user };
