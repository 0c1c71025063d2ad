// usage: node speedscope.js FILE...
// Opens each file in speedscope, and prints its table of functions as {"FILE": {"name": {"total": %, "self": %}}}.
// `warnings` has what the importer says of slices that it could not nest, in any thread.
'use strict';
const { withPage } = require('./browser');

async function readTable(page, file) {
	await page.reload();
	await page.setInputFiles('input[type=file]', file);
	await page.getByText('Sandwich').click();
	const table = page.locator('tr', { hasText: '%)' });
	await table.first().waitFor();
	const rows = await table.evaluateAll(all => all.map(row => [...row.cells].map(cell => cell.textContent)));
	const percent = text => parseFloat(text.match(/\([<>]?([\d.]+)%\)/)[1]);
	return Object.fromEntries(rows.map(([total, self, name]) => [name, { total: percent(total), self: percent(self) }]));
}

withPage(require.resolve('speedscope/dist/release/index.html'), async page => {
	const tables = { warnings: [] };
	page.on('console', message => /^(ts=|Tried to end|Frame )/.test(message.text()) && tables.warnings.push(message.text()));
	for (const file of process.argv.slice(2))
		tables[file] = await readTable(page, file);
	return tables;
});
