// The canvas of a flame graph, with its pointer and its keys.
import { layOutBoxes } from './boxes.js';
import { data } from './data.js';
import { el, fill } from './dom.js';
import { formatCount } from './format.js';
import { fitText, fitTitle } from './labels.js';

/** @typedef {import('./boxes.js').Box} Box */
/** @typedef {import('./boxes.js').Placed} Placed */

const ROW_PX = 18;
const NARROWEST_TEXT_PX = 28;
const TEXT_MARGIN_PX = 4;
const TOOLTIP_GAP_PX = 14;
const LONGEST_TOOLTIP = 2000;

/**
 * @typedef {object} FlameHost
 * @property {(box: Box) => string} colourOf The name of a variable of the style.
 * @property {(box: Box) => string} describe Its figures.
 * @property {(box: Box) => void} onZoom
 * @property {(box: Box) => void} onCursor
 */

/** @param {Box} box */
export const titleOfBox = ({ range, fn }) =>
	range ? `${formatCount(range[1] - range[0])} small functions` : data.functions[fn].title;

export class Flame {
	canvas = el('canvas', {
		id: 'graph',
		tabIndex: 0,
		role: 'application',
		'aria-label': 'Flame graph',
		'aria-describedby': 'keys',
	});
	extent = el('div', {}, this.canvas);
	element = el('div', { id: 'scroller' }, this.extent);
	tooltip = el('div', { id: 'tooltip', role: 'tooltip', hidden: true });
	/** @type {Placed[][]} */
	rows = [];
	/** @type {{graph: import('./boxes.js').Graph, zoomed: Box} | undefined} */
	shown;
	cursor = { depth: 0, index: 0 };

	/** @param {FlameHost} host */
	constructor(host) {
		this.host = host;
		this.canvas.onclick = event => this.zoomTo(this.placedAt(event));
		this.canvas.onmousemove = event => this.showTooltip(event);
		this.canvas.onmouseleave = () => (this.tooltip.hidden = true);
		this.canvas.onkeydown = event => this.onKey(event);
		this.canvas.onfocus = this.canvas.onblur = () => this.draw();
		this.element.onscroll = () => this.draw();
		new ResizeObserver(() => this.layOut()).observe(this.element);
	}

	/** @param {import('./boxes.js').Graph} graph @param {Box} zoomed */
	show(graph, zoomed) {
		const hasMoved = zoomed !== this.shown?.zoomed;
		this.shown = { graph, zoomed };
		if (!hasMoved) return this.draw();
		this.layOut();
		this.moveCursor(
			this.rows.findIndex(([{ box }]) => box === zoomed),
			0,
			4,
		);
	}

	layOut() {
		if (!this.shown || !this.element.clientWidth) return;
		this.rows = layOutBoxes(this.shown.graph, this.shown.zoomed, this.element.clientWidth);
		this.extent.style.height = `${(this.rows.length + 1) * ROW_PX}px`;
		this.draw();
	}

	/**
	 * @param {CanvasRenderingContext2D} context
	 * @param {(name: string) => string} colour
	 * @param {Placed} placed
	 * @param {number} y
	 */
	drawBox(context, colour, { box, x, width }, y) {
		context.fillStyle = colour(this.host.colourOf(box));
		context.fillRect(x, y, width > 2 ? width - 1 : width, ROW_PX - 1);
		if (box.range) {
			context.fillStyle = colour('line');
			for (let dash = x; dash + 2 < x + width; dash += 4) context.fillRect(dash, y + ROW_PX - 3, 2, 2);
		}
		if (width < NARROWEST_TEXT_PX) return;
		const room = width - 2 * TEXT_MARGIN_PX;
		const text = box.range
			? fitText(context, [titleOfBox(box), `${formatCount(box.range[1] - box.range[0])} small`, '…'], room)
			: fitTitle(context, data.functions[box.fn], room);
		context.fillStyle = colour('text');
		context.fillText(text, x + TEXT_MARGIN_PX, y + ROW_PX / 2);
	}

	draw() {
		const {
			canvas,
			element: { clientWidth, clientHeight, scrollTop },
		} = this;
		this.tooltip.hidden = true;
		canvas.width = clientWidth * devicePixelRatio;
		canvas.height = clientHeight * devicePixelRatio;
		Object.assign(canvas.style, { width: `${clientWidth}px`, height: `${clientHeight}px` });
		const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
		context.scale(devicePixelRatio, devicePixelRatio);
		context.font = '12px system-ui, sans-serif';
		context.textBaseline = 'middle';
		const style = getComputedStyle(document.documentElement);
		/** @type {Record<string, string>} */
		const colours = {};
		const colour = (/** @type {string} */ name) => (colours[name] ??= style.getPropertyValue(`--${name}`));
		const end = Math.min(this.rows.length, (scrollTop + clientHeight) / ROW_PX);
		for (let depth = Math.floor(scrollTop / ROW_PX); depth < end; depth++)
			for (const placed of this.rows[depth]) this.drawBox(context, colour, placed, depth * ROW_PX - scrollTop);
		const placed = this.atCursor();
		if (placed && document.activeElement === canvas) {
			context.strokeStyle = colour('text');
			context.lineWidth = 2;
			context.strokeRect(
				placed.x + 1,
				this.cursor.depth * ROW_PX - scrollTop + 1,
				Math.max(placed.width - 3, 1),
				ROW_PX - 3,
			);
		}
	}

	/** @returns {Placed | undefined} */
	atCursor() {
		return this.rows[this.cursor.depth]?.[this.cursor.index];
	}

	/** @param {MouseEvent} event */
	placedAt({ offsetX, offsetY }) {
		const row = this.rows[Math.floor((offsetY + this.element.scrollTop) / ROW_PX)];
		return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width);
	}

	/** @param {Placed | undefined} placed */
	zoomTo(placed) {
		this.tooltip.hidden = true;
		if (placed) this.host.onZoom(placed.box);
	}

	/** @param {number} depth @param {number} index @param {number} rowsBelow So many are to be in sight too. */
	moveCursor(depth, index, rowsBelow = 0) {
		const placed = this.rows[depth]?.[index];
		if (!placed) return;
		this.cursor = { depth, index };
		const { element } = this;
		if (
			depth * ROW_PX < element.scrollTop ||
			(depth + 1 + rowsBelow) * ROW_PX > element.scrollTop + element.clientHeight
		)
			element.scrollTop = depth * ROW_PX - element.clientHeight / 4;
		this.host.onCursor(placed.box);
		this.draw();
	}

	/** @param {KeyboardEvent} event */
	onKey(event) {
		const { depth, index } = this.cursor;
		const placed = this.atCursor();
		/** @type {Record<string, () => void>} */
		const actions = {
			ArrowLeft: () => this.moveCursor(depth, index - 1),
			ArrowRight: () => this.moveCursor(depth, index + 1),
			ArrowUp: () =>
				this.moveCursor(
					depth - 1,
					this.rows[depth - 1]?.findIndex(other => other === placed?.above),
				),
			ArrowDown: () =>
				this.moveCursor(
					depth + 1,
					this.rows[depth + 1]?.findIndex(other => other.above === placed),
				),
			Enter: () => this.zoomTo(placed),
			Backspace: () => this.shown?.zoomed.parent && this.host.onZoom(this.shown.zoomed.parent),
		};
		if (event.altKey || event.ctrlKey || event.metaKey || !Object.hasOwn(actions, event.key)) return;
		event.preventDefault();
		actions[event.key]();
	}

	/** @param {MouseEvent} event */
	showTooltip(event) {
		const { tooltip } = this;
		const box = this.placedAt(event)?.box;
		tooltip.hidden = !box;
		this.canvas.style.cursor = box ? 'pointer' : '';
		if (!box) return;
		const title = titleOfBox(box);
		fill(tooltip, [
			el('b', {}, title.length > LONGEST_TOOLTIP ? `${title.slice(0, LONGEST_TOOLTIP)}…` : title),
			el('span', {}, this.host.describe(box)),
		]);
		const { clientX, clientY } = event;
		tooltip.style.left = '0';
		const fitsBelow = clientY + TOOLTIP_GAP_PX + tooltip.offsetHeight < innerHeight;
		const left = Math.min(clientX + TOOLTIP_GAP_PX, innerWidth - tooltip.offsetWidth - 2 * TOOLTIP_GAP_PX);
		const top = fitsBelow ? clientY + TOOLTIP_GAP_PX : clientY - TOOLTIP_GAP_PX - tooltip.offsetHeight;
		Object.assign(tooltip.style, { left: `${Math.max(left, 0)}px`, top: `${Math.max(top, 0)}px` });
	}
}
