// The flame graph. tests/drivers/write_story.c has the known answers.
'use strict';
const assert = require('node:assert/strict');
const { check, convert, user } = require('./driver');

check('the graph colours and explains its boxes, and a zoom hides the tooltip', async () => {
	await user.open(convert('timeline'));
	const [title, figures] = await user.hover(0.1, 3);
	assert.equal(title, 'Cart!Cart.Add');
	assert.match(figures, /^8, 66\.7 %|^8\.0 ms, 66\.7 %/);
	assert.equal((await user.hover(0.8, 3))[0], 'shop!work');
	const { native, kernel } = await user.colours(3);
	assert.ok(Math.abs(native - 3 / 12) < 0.01 && Math.abs(kernel - 1 / 12) < 0.01);
	assert.match(await user.text('#legend'), /66\.7 %.*Native 25\.0 %.*Kernel 8\.3 %/s);
	await user.click(0.97, 3);
	assert.deepEqual(await user.texts('#tooltip:not([hidden])'), []);
	assert.equal((await user.hover(0.1, 3))[0], 'vmlinux!read');
});

check('Back undoes a step, and a reload keeps the view', async () => {
	await user.open(convert('timeline'));
	await user.click(0.8, 3);
	await user.search('work');
	await user.page.click('#fold');
	await user.page.evaluate(() => new Promise(done => addEventListener('popstate', () => done()) ?? history.back()));
	assert.equal(await user.page.$eval('#fold', input => input.checked), false);
	await user.page.reload();
	await user.page.waitForSelector('nav');
	assert.equal((await user.hover(0.1, 3))[0], 'shop!work');
	assert.match(await user.text('#matched'), /^Matched 25\.0 %/);
	await user.page.evaluate(() => new Promise(done => addEventListener('popstate', () => done()) ?? history.go(-2)));
	assert.equal((await user.hover(0.1, 3))[0], 'Cart!Cart.Add');
	assert.equal(await user.text('#matched'), '');
});

check('a URL of nonsense shows the whole', async () => {
	const keys = ['tab', 'from', 'to', 'process', 'thread', 'route', 'zoom', 'function', 'sort', 'counter'];
	await user.open(convert('timeline'));
	for (const value of ['constructor', '-1.9-x']) {
		await user.show(Object.fromEntries(keys.map(key => [key, value])));
		assert.equal((await user.hover(0.1, 3))[0], 'Cart!Cart.Add');
	}
});

check('the keyboard moves, zooms, searches and opens a function; Esc clears the search before the zoom', async () => {
	await user.open(convert('timeline'));
	await user.press('/', 'Escape', 'ArrowDown', 'ArrowDown', 'ArrowDown', 'ArrowRight');
	assert.match(await user.text('#status'), /^shop!work: .*25\.0 %/);
	await user.press('Enter', '/', 'w');
	const { zoom, search } = await user.state();
	assert.ok(zoom && search === 'w');
	await user.press('Escape');
	assert.deepEqual(await user.state(), { zoom });
	await user.press('Backspace');
	assert.match(await user.text('#status'), /^shop!main/);
	await user.press('Escape');
	assert.deepEqual(await user.state(), {});
	await user.press('ArrowDown', 'ArrowDown', 'f');
	assert.equal(await user.page.evaluate(() => document.activeElement.textContent), 'shop!main');
});

check('Tab reaches every control', async () => {
	await user.open(convert('routes'));
	const controls = await user.page.$$eval(
		'a, button:enabled, input, select, summary, canvas',
		all =>
			all
				.filter(control => control.checkVisibility())
				.map(
					control =>
						control.addEventListener('focus', () => (control.dataset.seen = 1)) ??
						control.classList.add('due'),
				).length,
	);
	await user.press(...Array(controls).fill('Tab'));
	assert.deepEqual(await user.texts('.due:not([data-seen])'), []);
	await user.page.$eval('#from', input => input.select() || input.focus());
	await user.press('2', 'Enter');
	assert.equal((await user.state()).from, '2');
});

check('20,000 small methods fill their share, in boxes that open', async () => {
	await user.open(convert('crowd'));
	assert.ok(((await user.colours(3)).blank ?? 0) < 0.02);
	const [title, figures] = await user.hover(0.6, 3);
	assert.equal(title, '20,000 small functions');
	assert.match(figures, /75\.0 %/);
	await user.click(0.6, 3);
	let found = title;
	for (let clicks = 0; clicks < 4 && /small/.test(found); clicks++) {
		assert.ok(((await user.colours(4)).blank ?? 0) < 0.3);
		[found] = await user.hover(0.502, 4);
		await user.click(0.502, 4);
	}
	assert.match(found, /Rules\.Rule\d+/);
});

check('the graph inverts, and folds recursion', async () => {
	await user.open(convert('crowd'));
	assert.deepEqual([(await user.hover(0.1, 5))[0], (await user.hover(0.1, 6))[0]], ['shop!work', 'Cart!Cart.Add']);
	await user.page.click('#fold');
	assert.deepEqual([(await user.hover(0.1, 3))[0], (await user.hover(0.1, 4))[0]], ['shop!work', 'Cart!Cart.Add']);
	await user.page.click('#invert');
	assert.deepEqual([(await user.hover(0.1, 1))[0], (await user.hover(0.1, 3))[0]], ['Cart!Cart.Add', 'shop!main']);
});

check('the search finds what is drawn, takes spaces, explains a bad regex, and goes to each match', async () => {
	await user.open(convert('timeline'));
	for (const [query, answer] of [
		['shop (100)', /^Matched 100\.0 %/],
		['cart add', /^Matched 66\.7 %/],
		['Cart.A…', /^Matched 66\.7 %/],
		['/work(/', /not a valid regular expression/],
		['nil', /^No function/],
		['/read|work/', /^Matched 33\.3 %: 2 places/],
	])
		assert.match(await user.search(query), answer);
	const colours = await user.colours(3);
	assert.ok(Math.abs(colours.match - 1 / 3) < 0.01, JSON.stringify(colours));
	for (const title of ['shop!work', 'vmlinux!read', 'shop!work']) {
		await user.press('Enter');
		assert.equal((await user.hover(0.1, 3))[0], title);
	}
});

check('the search counts parameter types only if it has a parenthesis', async () => {
	await user.open(convert('crowd'), { search: 'Rule0' });
	assert.match(await user.text('#matched'), /: 2 places/); // Only overloads have parameters in their titles.
	await user.show({ search: 'Basket' });
	assert.match(await user.text('#matched'), /^No function/);
	await user.show({ search: 'Rule0(Basket' });
	assert.match(await user.text('#matched'), /: 1 place/);
});

check('the graph holds 100,000 stacks, and one 1,000 deep', async () => {
	await user.open(convert('forest'), { search: 'digit7' });
	assert.match(await user.text('#matched'), /^Matched 13\.7 %/); // 100,000 - 9^5 numbers have a 7.
	await user.page.$eval('#scroller', scroller => scroller.scrollTo(0, scroller.scrollHeight));
	assert.equal((await user.hover(0.1, -2))[0], 'Cart!Cart.Add');
});

check('waits stand under the names of their threads', async () => {
	await user.open(convert('timeline'), { metric: 'off-cpu' });
	assert.equal((await user.hover(0.5, 2))[0], 'thread front');
});
