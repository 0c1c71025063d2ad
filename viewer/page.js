// Draws the call tree that html.c puts into the page, with callers above their callees.
//
// data.frames holds [text, kind]. data.nodes holds three numbers for each node from 1 on: how far before it its parent
// is, its frame, and its own weight. Node 0 is the root. Parents come first, so one loop does the work of a recursion,
// at any depth. Names reach the page only through textContent and fillText.
'use strict';

const ROW_PX = 18;
const NARROWEST_BOX_PX = 0.5;
const NARROWEST_TEXT_PX = 28;
const TEXT_MARGIN_PX = 4;
const LONGEST_TOOLTIP = 2000;
const KINDS = { managed: 'Managed', native: 'Native', kernel: 'Kernel', other: 'Not code' };
const UNITS = {
	ns: [[1e9, ' s'], [1e6, ' ms'], [1e3, ' µs'], [1, ' ns']],
	bytes: [[1e9, ' GB'], [1e6, ' MB'], [1e3, ' kB'], [1, ' B']],
	count: [[1, '']],
};
const HINT = 'Click or arrow keys: zoom · /: search · Esc: reset';

const element = id => document.getElementById(id);
const data = JSON.parse(element('data').textContent);
const frames = [...data.frames, ['all', 'other']].map(([text, kind]) => ({ text, kind, matches: false }));
const tree = buildTree(data.nodes);
const canvas = element('graph');
const scroller = element('scroller');
const frameOf = node => frames[tree.frame[node]];

let zoomed = 0;
let searching = false;
let rows = []; // For each depth, its boxes: { node, x, width, hiddenMatchX }.
const matchedWeight = new Float64Array(tree.count); // Of a node's stacks, those with a match at or below it.

function buildTree(numbers) {
	const count = numbers.length / 3 + 1;
	const [parent, frame, firstChild, nextSibling] = Array.from({ length: 4 }, () => new Uint32Array(count));
	const [self, total] = Array.from({ length: 2 }, () => new Float64Array(count));
	frame[0] = frames.length - 1;
	for (let node = count - 1; node > 0; node--) {
		const at = 3 * (node - 1);
		const above = parent[node] = node - numbers[at];
		frame[node] = numbers[at + 1];
		total[node] += self[node] = numbers[at + 2];
		total[above] += total[node];
		nextSibling[node] = firstChild[above];
		firstChild[above] = node;
	}
	return { count, parent, frame, firstChild, nextSibling, self, total };
}

// Heaviest first.
function childrenOf(node) {
	const children = [];
	for (let child = tree.firstChild[node]; child; child = tree.nextSibling[child])
		children.push(child);
	return children.sort((a, b) => tree.total[b] - tree.total[a]);
}

// From the root down to the node itself.
function pathTo(node) {
	const path = [node];
	while (node)
		path.push(node = tree.parent[node]);
	return path.reverse();
}

function formatWeight(weight) {
	const [size, suffix] = UNITS[data.unit].find(([size]) => weight >= size) ?? UNITS[data.unit].at(-1);
	return (weight / size).toLocaleString('en', { maximumFractionDigits: 2 }) + suffix;
}

function formatShare(part, whole) {
	const percent = whole ? 100 * part / whole : 0;
	return (percent > 0 && percent < 0.1 ? '<0.1' : percent.toFixed(1)) + ' %';
}

// Layout and drawing. Their cost follows the pixels, since what is too narrow to see is never entered.

function boxesBelow(box, pxPerWeight, row) {
	let x = box.x;
	let hidesMatch = false;
	for (const node of childrenOf(box.node)) {
		const width = tree.total[node] * pxPerWeight;
		if (width >= NARROWEST_BOX_PX) {
			row.push({ node, x, width });
			x += width;
		} else {
			hidesMatch ||= matchedWeight[node] > 0;
		}
	}
	box.hiddenMatchX = hidesMatch ? x : null;
}

function layOut() {
	const width = scroller.clientWidth;
	rows = pathTo(zoomed).map(node => [{ node, x: 0, width, hiddenMatchX: null }]);
	for (;;) {
		const row = [];
		for (const box of rows.at(-1))
			boxesBelow(box, width / tree.total[zoomed], row);
		if (!row.length)
			break;
		rows.push(row);
	}
	element('extent').style.height = `${(rows.length + 1) * ROW_PX}px`;
	draw();
}

// The longest form that fits: with the module, without it, without arguments, without namespaces, without
// the type; else cut short.
function fitText(context, frame, width) {
	const name = frame.kind === 'other' || /!(\?|0x[0-9a-f]+)$/.test(frame.text) ? frame.text : frame.text.replace(/^[^!]*!/, '');
	const bare = frame.kind === 'other' ? name : name.replace(/(?<=.)\(.*/, '');
	const parts = frame.kind === 'managed' ? bare.replace(/\[.*\]/, '').split(/(?<!\.)\./) : [bare];
	const short = parts.at(-1);
	const fits = text => text.length < width && context.measureText(text).width <= width;
	const whole = [frame.text, name, bare, parts.slice(-2).join('.'), short].find(fits);
	if (whole)
		return whole;
	let length = Math.min(short.length, Math.floor(width / 5));
	while (length > 1 && !fits(short.slice(0, length) + '…'))
		length--;
	return short.slice(0, length) + '…';
}

function drawBox(context, colours, box, y) {
	const frame = frameOf(box.node);
	context.fillStyle = colours[frame.matches ? 'match' : frame.kind];
	context.fillRect(box.x, y, box.width > 2 ? box.width - 1 : box.width, ROW_PX - 1);
	if (box.hiddenMatchX !== null) {
		context.fillStyle = colours.match;
		context.fillRect(Math.min(box.hiddenMatchX, box.x + box.width - 1), y + ROW_PX, 1, ROW_PX - 1);
	}
	if (box.width < NARROWEST_TEXT_PX)
		return;
	context.fillStyle = colours.text;
	context.fillText(fitText(context, frame, box.width - 2 * TEXT_MARGIN_PX), box.x + TEXT_MARGIN_PX, y + ROW_PX / 2);
}

function draw() {
	const { clientWidth: width, clientHeight: height } = scroller;
	canvas.width = width * devicePixelRatio;
	canvas.height = height * devicePixelRatio;
	canvas.style.width = `${width}px`;
	canvas.style.height = `${height}px`;
	const context = canvas.getContext('2d');
	context.scale(devicePixelRatio, devicePixelRatio);
	context.font = '12px system-ui, sans-serif';
	context.textBaseline = 'middle';

	const style = getComputedStyle(document.documentElement);
	const colours = Object.fromEntries([...Object.keys(KINDS), 'match', 'text']
		.map(name => [name, style.getPropertyValue(`--${name}`)]));
	const top = scroller.scrollTop;
	const zoomedDepth = pathTo(zoomed).length - 1;
	for (let depth = Math.floor(top / ROW_PX); depth < rows.length && depth * ROW_PX < top + height; depth++) {
		context.globalAlpha = depth < zoomedDepth ? 0.55 : 1;
		for (const box of rows[depth])
			drawBox(context, colours, box, depth * ROW_PX - top);
	}
}

// What the page says in words.

function showLegend() {
	const weights = Object.fromEntries(Object.keys(KINDS).map(kind => [kind, 0]));
	for (const pending = [zoomed]; pending.length;) {
		const node = pending.pop();
		// A label, such as the type allocated, counts for the function above it.
		const code = frameOf(node).kind === 'other' ? tree.parent[node] : node;
		weights[frameOf(code).kind] += tree.self[node];
		for (let child = tree.firstChild[node]; child; child = tree.nextSibling[child])
			pending.push(child);
	}
	element('legend').replaceChildren(...Object.entries(KINDS).map(([kind, name]) => {
		const item = document.createElement('li');
		item.style.setProperty('--swatch', `var(--${kind})`);
		item.textContent = kind === 'other' && !weights.other ? name :
			`${name} ${formatShare(weights[kind], tree.total[zoomed])}`;
		return item;
	}));
}

function showMatched() {
	const inView = pathTo(zoomed).some(node => frameOf(node).matches) ? tree.total[zoomed] : matchedWeight[zoomed];
	element('matched').textContent = !searching ? '' : `Matched ${formatShare(matchedWeight[0], tree.total[0])}` +
		(zoomed ? `, ${formatShare(inView, tree.total[zoomed])} of the view` : '');
}

function describeWeight(node) {
	return `${formatWeight(tree.total[node])}, ${formatShare(tree.total[node], tree.total[0])} of all`;
}

function showTooltip(event) {
	const node = nodeAt(event);
	const tooltip = element('tooltip');
	tooltip.hidden = node === undefined;
	canvas.style.cursor = tooltip.hidden ? '' : 'pointer';
	if (tooltip.hidden)
		return;
	const { text, kind } = frameOf(node);
	element('tooltip-name').textContent = text.length > LONGEST_TOOLTIP ? text.slice(0, LONGEST_TOOLTIP) + '…' : text;
	element('tooltip-weights').textContent =
		`${describeWeight(node)} · self ${formatWeight(tree.self[node])} · ${KINDS[kind]}`;
	const [gap, { offsetWidth, offsetHeight }] = [14, tooltip];
	const below = event.clientY + gap + offsetHeight < innerHeight;
	tooltip.style.left = `${Math.max(0, Math.min(event.clientX + gap, innerWidth - offsetWidth - gap))}px`;
	tooltip.style.top = `${Math.max(0, below ? event.clientY + gap : event.clientY - gap - offsetHeight)}px`;
}

// What the user does.

function nodeAt({ offsetX: x, offsetY: y }) {
	const row = rows[Math.floor((y + scroller.scrollTop) / ROW_PX)];
	return row?.find(box => x >= box.x && x < box.x + box.width)?.node;
}

function zoomTo(node) {
	if (node === undefined)
		return;
	zoomed = node;
	element('status').textContent = node ? `${frameOf(node).text}: ${describeWeight(node)}` : HINT;
	showLegend();
	showMatched();
	layOut();
	const y = (pathTo(node).length - 1) * ROW_PX;
	if (y < scroller.scrollTop || y + ROW_PX > scroller.scrollTop + scroller.clientHeight)
		scroller.scrollTop = y - scroller.clientHeight / 2;
}

// Names are full of brackets and dots, so a query is plain text unless it is a whole, valid /regex/.
function matcherFor(query) {
	try {
		const pattern = new RegExp(query.match(/^\/(.+)\/$/)[1], 'i');
		return text => pattern.test(text);
	} catch {
		return text => text.toLowerCase().includes(query.toLowerCase());
	}
}

function search(query) {
	const matches = matcherFor(query);
	searching = query !== '';
	for (const frame of frames)
		frame.matches = searching && frame !== frameOf(0) && matches(frame.text);
	matchedWeight.fill(0);
	for (let node = tree.count - 1; node > 0; node--) {
		if (frameOf(node).matches)
			matchedWeight[node] = tree.total[node]; // Matches below it are part of this.
		matchedWeight[tree.parent[node]] += matchedWeight[node];
	}
	showMatched();
	layOut();
}

function reset() {
	element('search').value = '';
	element('search').blur();
	search('');
	zoomTo(0);
}

function zoomSideways(step) {
	const siblings = zoomed ? childrenOf(tree.parent[zoomed]) : [];
	zoomTo(siblings[siblings.indexOf(zoomed) + step]);
}

const KEYS = {
	'Escape': reset,
	'/': () => element('search').focus(),
	'ArrowUp': () => zoomTo(tree.parent[zoomed]),
	'ArrowDown': () => zoomTo(childrenOf(zoomed)[0]),
	'ArrowLeft': () => zoomSideways(-1),
	'ArrowRight': () => zoomSideways(1),
};

function onKey(event) {
	// The browser's own search cannot see into a canvas.
	const wantsSearch = (event.ctrlKey || event.metaKey) && event.key === 'f';
	const typing = event.target === element('search') && event.key !== 'Escape';
	const action = wantsSearch ? KEYS['/'] : !typing && !event.altKey && KEYS[event.key];
	if (action) {
		event.preventDefault();
		action();
	}
}

function setDark(dark) {
	document.documentElement.classList.toggle('dark', dark);
	draw();
}

function start() {
	document.title = element('title').textContent = data.title;
	element('summary').textContent = `${data.metric}: ${formatWeight(tree.total[0])}`;
	const warnings = [data.warning, data.caveat,
		data.lost && `The recording lost ${data.lost.toLocaleString('en')} events.`];
	element('warning').textContent = warnings.filter(Boolean).join(' ');
	element('warning').hidden = !warnings.some(Boolean);

	const prefersDark = matchMedia('(prefers-color-scheme: dark)');
	prefersDark.onchange = () => setDark(prefersDark.matches);
	element('theme').onclick = () => setDark(!document.documentElement.classList.contains('dark'));
	element('reset').onclick = reset;
	element('search').oninput = event => search(event.target.value);
	canvas.onclick = event => zoomTo(nodeAt(event));
	canvas.onmousemove = showTooltip;
	canvas.onmouseleave = () => element('tooltip').hidden = true;
	scroller.onscroll = draw;
	document.onkeydown = onKey;
	new ResizeObserver(layOut).observe(scroller);
	setDark(prefersDark.matches);
	zoomTo(0);
}

start();
