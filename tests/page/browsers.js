// Starts a headless browser. Both call home when they can, so run this in a network namespace that has only loopback.
// NODE_PATH is what tests/consumers/install prints.
'use strict';
const { execSync } = require('node:child_process');
const { networkInterfaces } = require('node:os');
const puppeteer = require('puppeteer-core');

const PATIENCE_MS = 240_000;

exports.launch = async (name, defaultViewport) => {
	if (Object.keys(networkInterfaces()).some(device => device !== 'lo')) throw new Error('there is a network');
	const isFirefox = name === 'firefox';
	const browser = await puppeteer.launch({
		browser: isFirefox ? 'firefox' : 'chrome',
		executablePath: execSync(`command -v ${name}`, { encoding: 'utf8' }).trim(),
		args: isFirefox ? [] : ['--no-sandbox', '--disable-gpu'],
		defaultViewport,
		timeout: PATIENCE_MS,
		protocolTimeout: PATIENCE_MS,
	});
	return {
		close: () => browser.close(),
		async newPage() {
			const page = await browser.newPage();
			page.setDefaultTimeout(PATIENCE_MS);
			return page;
		},
	};
};
