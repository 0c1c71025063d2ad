// Opens pages in headless Chromium, with no network. NODE_PATH is what tests/consumers/install prints.
'use strict';
const { execSync } = require('node:child_process');
const { pathToFileURL } = require('node:url');
const { chromium } = require('playwright-core');

const PATIENCE_MS = 120_000;
const FLAGS = ['--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync',
	'--host-resolver-rules=MAP * ~NOTFOUND', '--enable-unsafe-swiftshader'];

// Prints what `use` returns as JSON, with the page's errors and dialogs, and the requests that it made.
exports.withPage = async (file, use) => {
	const executablePath = execSync('command -v chromium').toString().trim();
	const browser = await chromium.launch({ executablePath, args: FLAGS, timeout: PATIENCE_MS });
	try {
		const page = await browser.newPage({ viewport: { width: 1200, height: 700 } });
		page.setDefaultTimeout(PATIENCE_MS);
		const seen = { errors: [], requests: 0 };
		page.on('pageerror', error => seen.errors.push(error.message));
		page.on('dialog', dialog => seen.errors.push(dialog.message()) && dialog.dismiss());
		page.on('request', () => seen.requests++);
		await page.goto(pathToFileURL(file).href);
		console.log(JSON.stringify({ ...await use(page), ...seen }));
	} finally {
		await browser.close();
	}
};
