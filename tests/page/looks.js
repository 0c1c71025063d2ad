// Contrast in both themes, and the layout at 800 px.
'use strict';
const assert = require('node:assert/strict');
const { check, convert, user } = require('./driver');

// Runs in the page. Lists what is below WCAG's level AA: 4.5 for text, and 3 for graphics and the edges of controls.
function findLowContrast() {
	const luminance = colour => {
		const parts =
			colour[0] === '#' ? colour.match(/\w\w/g).map(part => parseInt(part, 16)) : colour.match(/[\d.]+/g);
		const [r, g, b] = parts
			.map(part => part / 255)
			.map(c => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
		return 0.2126 * r + 0.7152 * g + 0.0722 * b;
	};
	const low = new Set();
	const judge = (what, front, back, least) => {
		const [dark, light] = [luminance(front), luminance(back)].sort((a, b) => a - b);
		if (!((light + 0.05) / (dark + 0.05) >= least)) low.add(`${what}: ${front} on ${back}`);
	};
	const background = element => {
		const colour = getComputedStyle(element).backgroundColor;
		return colour === 'rgba(0, 0, 0, 0)' ? background(element.parentElement) : colour;
	};
	for (const element of document.body.querySelectorAll(':not(option)')) {
		if (element.matches('input, select') || [...element.childNodes].some(node => node instanceof Text))
			judge(element.tagName, getComputedStyle(element).color, background(element), 4.5);
		if (element.placeholder)
			judge('placeholder', getComputedStyle(element, '::placeholder').color, background(element), 4.5);
	}
	const colour = name => getComputedStyle(document.body).getPropertyValue(`--${name}`);
	const changes = [1, 2, 3].flatMap(step => [`more-${step}`, `less-${step}`]);
	for (const box of ['app', 'managed', 'native', 'kernel', 'other', 'match', ...changes])
		judge(box, colour('text'), colour(box), 4.5);
	for (const graphic of ['line', 'accent', ...[0, 1, 2, 3, 4, 5, 6, 7].map(i => `series-${i}`)])
		for (const back of ['page', 'panel']) judge(graphic, colour(graphic), colour(back), 3);
	return [...low];
}

// Runs in the page. Only tables may scroll sideways.
const findOverflow = () =>
	[document.documentElement, ...document.querySelectorAll('p, summary, .bar, .legend, .step, nav')]
		.filter(
			element =>
				element.clientWidth &&
				(element.scrollWidth > element.clientWidth + 1 ||
					(element.tagName === 'P' && element.scrollHeight > element.clientHeight + 2)),
		)
		.map(element => element.textContent.slice(0, 80));

check('every view has enough contrast in both themes, and fits into 800 px', async () => {
	await user.page.setViewport({ width: 800, height: 1500 });
	const backgrounds = new Set();
	for (const trace of ['routes', 'leaks']) {
		await user.open(convert(trace));
		for (const tab of await user.page.$$eval('nav a', all =>
			all.map(link => new URLSearchParams(link.hash.slice(1)).get('tab') ?? ''),
		)) {
			for (const theme of ['light', 'dark']) {
				await user.show({ tab, theme, function: '5' });
				assert.deepEqual(await user.page.evaluate(findLowContrast), []);
				backgrounds.add(await user.page.$eval('body', body => getComputedStyle(body).backgroundColor));
			}
			await user.page.$$eval('details', all => all.forEach(details => (details.open = true)));
			assert.deepEqual(await user.page.evaluate(findOverflow), []);
		}
	}
	assert.equal(backgrounds.size, 2);
});

check('at 800 px nothing jumps, and the footer shows all figures of a long name', async () => {
	await user.page.setViewport({ width: 800, height: 1500 });
	await user.open(convert('routes'));
	const places = () =>
		user.page.$$eval('header, nav, #reset, #graph', all =>
			all.map(element => element.getBoundingClientRect().top + scrollY),
		);
	const before = await places();
	await user.search('Microsoft');
	await user.press('Enter', 'Enter');
	assert.deepEqual(await places(), before);
	await user.search('/(/');
	assert.deepEqual(await places(), before);
	assert.match(await user.text('#status'), /Microsoft.*: [\d.]+ ms, [\d.]+ % of all; its own \d/);
	assert.deepEqual(await user.page.evaluate(findOverflow), []);
});
