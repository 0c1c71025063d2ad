// usage: node timing.js BROWSER PAGE. For scripts/bench: prints how many milliseconds the page takes to open and to answer.
'use strict';
const { pathToFileURL } = require('node:url');
const { launch } = require('./browsers');

const ROW_PX = 18;

// Runs in the page. Each time lasts until the next frame has been drawn.
async function measure(rowPx) {
	const painted = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)));
	const timed = async act => {
		await painted();
		const start = performance.now();
		act();
		await painted();
		return performance.now() - start;
	};
	const byId = id => document.getElementById(id);
	// The slowest of several, each from the whole graph and back.
	const zooms = async rows => {
		const times = [];
		for (const row of rows) {
			for (const x of [0.01, 0.3, 0.6]) {
				byId('scroller').scrollTop = 0;
				const { left, top, width } = byId('graph').getBoundingClientRect();
				const click = new MouseEvent('click', {
					clientX: left + x * width,
					clientY: top + (row + 0.5) * rowPx,
				});
				const time = await timed(() => byId('graph').dispatchEvent(click));
				if (!byId('reset').disabled) times.push(time, await timed(() => byId('reset').click()));
			}
		}
		if (times.length < 2 * rows.length) throw new Error('the clicks did not zoom');
		return Math.max(...times);
	};
	await painted();
	const times = { open: performance.now(), zoom: await zooms([5, 27, 29]) };
	times.invert = await timed(() => byId('invert').click());
	times.invertedZoom = await zooms([1, 2]);
	byId('invert').click();
	times.scope = await timed(() => Object.assign(byId('from'), { value: 20 }).dispatchEvent(new Event('change')));
	times.functions = await timed(() => document.querySelectorAll('nav a')[1].click());
	return { ...times, isCoarse: document.body.textContent.includes('too large for one page') };
}

(async () => {
	const browser = await launch(process.argv[2], { width: 1600, height: 1200 });
	try {
		const page = await browser.newPage();
		await page.goto(pathToFileURL(process.argv[3]).href);
		await page.waitForSelector('nav');
		console.log(JSON.stringify(await page.evaluate(measure, ROW_PX)));
	} finally {
		await browser.close();
	}
})();
