// usage: node flame_graph.js FILE STEP...
// Uses the flame graph as a person does, and prints what the page shows after each step, as {"steps": [...]}.
// Steps: "hover X ROW", "click X ROW", "type TEXT", "press KEY", "scroll ROWS" and "scheme dark". X goes from 0 to 1,
// and a negative ROW counts from the window's bottom.
'use strict';
const { withPage } = require('./browser');

const ROW_PX = 18;
let pointer = { x: 0, y: 0 };

async function pointAt(page, [x, row]) {
	const { width, height } = await page.locator('#graph').boundingBox();
	pointer = { x: x * width, y: (row < 0 ? height : 0) + row * ROW_PX + 1 }; // Above the text.
	await page.hover('#graph', { position: pointer });
}

const ACTIONS = {
	hover: pointAt,
	click: async (page, words) => {
		await pointAt(page, words);
		await page.click('#graph', { position: pointer });
	},
	type: (page, words) => page.keyboard.insertText(words.join(' ')),
	press: (page, [key]) => page.keyboard.press(key),
	scroll: (page, [rows]) => page.$eval('#scroller', (scroller, y) => scroller.scrollTo(0, y), rows * ROW_PX),
	scheme: (page, [colorScheme]) => page.emulateMedia({ colorScheme }),
};

// Runs in the page. `colour` is the name, in the style sheet, of the pixel under the pointer.
async function look({ x, y }) {
	await new Promise(resolve => requestAnimationFrame(() => requestAnimationFrame(resolve)));
	const text = id => document.getElementById(id).innerText;
	const pixel = document.getElementById('graph').getContext('2d').getImageData(x, y, 1, 1).data;
	const hex = '#' + [...pixel.slice(0, 3)].map(part => part.toString(16).padStart(2, '0')).join('');
	const style = getComputedStyle(document.body);
	return {
		title: document.title,
		name: document.getElementById('tooltip').hidden ? null : text('tooltip-name'),
		weights: text('tooltip-weights'),
		status: text('status'),
		matched: text('matched'),
		legend: text('legend'),
		colour: ['managed', 'native', 'kernel', 'other', 'match'].find(name => style.getPropertyValue(`--${name}`) === hex),
		background: style.backgroundColor,
	};
}

withPage(process.argv[2], async page => {
	const steps = [];
	for (const [action, ...words] of process.argv.slice(3).map(step => step.split(' '))) {
		await ACTIONS[action](page, words);
		steps.push(await page.evaluate(look, pointer));
	}
	return { steps };
});
