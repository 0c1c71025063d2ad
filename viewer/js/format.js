// Numbers with their units, as render/units.c writes them.

/** @param {number} count */
export const formatCount = count => Math.round(count).toLocaleString('en');

/** @param {number} value */
export const formatReal = value => (value >= 999.5 ? formatCount(value) : String(Number(value.toPrecision(3))));

/** @param {number} ns */
export function formatDuration(ns) {
	if (ns >= 1e9) return `${(ns / 1e9).toFixed(2)} s`;
	return ns >= 1e6 ? `${(ns / 1e6).toFixed(1)} ms` : `${(ns / 1e3).toFixed(0)} us`;
}

/** @param {number} bytes */
export function formatBytes(bytes) {
	const units = ['KB', 'MB', 'GB', 'TB'];
	let size = bytes / 1024;
	for (; size >= 1000 && units.length > 1; units.shift()) size /= 1024;
	return `${size.toFixed(1)} ${units[0]}`;
}

/** Never rounded up to 100 or down to 0. @param {number} part @param {number} whole */
export function formatShare(part, whole) {
	const percent = whole ? (100 * part) / whole : 0;
	return `${(part > 0 && part < whole ? Math.min(Math.max(percent, 0.1), 99.9) : percent).toFixed(1)} %`;
}

/** @param {number} weight @param {import('./data.js').Unit} unit */
export const formatWeight = (weight, unit) =>
	({ count: formatCount, nanoseconds: formatDuration, bytes: formatBytes })[unit](weight);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;

/** @param {string} path */
export const fileName = path => path.replace(/.*[/\\]/s, '');

/** @param {string} word */
export const shellWord = word => (/^[\w.,/:=@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
