// A function's title in less room. Every form is a part of the title, so that a search for what is drawn finds it.

/** @param {string} title */
export const withoutParameters = title => title.replace(/(?<=[^\s!(:])\((?:[^()]|\([^()]*\))*\)/g, '');

/**
 * Ever shorter: without the module, the parameters, the namespace and the type.
 * @param {import('./data.js').PageFunction} fn
 */
function formsOf({ title, kind }) {
	if (kind === 'group' || kind === 'label' || /!(\?|0x[0-9a-f]+)$/.test(title)) return [title];
	const name = title.replace(/^[^!]*!/, '');
	const bare = withoutParameters(name);
	const parts = kind === 'app' || kind === 'managed' ? bare.split(/(?<!\.)\.(?![^<]*>)/) : [bare];
	return [title, name, bare, parts.slice(-2).join('.'), parts[parts.length - 1]];
}

/**
 * The longest form that fits; else the last, cut short.
 * @param {CanvasRenderingContext2D} context
 * @param {string[]} forms
 * @param {number} width
 */
export function fitText(context, forms, width) {
	const fits = (/** @type {string} */ text) => text.length < width / 2 && context.measureText(text).width <= width;
	const whole = forms.find(fits);
	if (whole) return whole;
	const characters = [...forms[forms.length - 1].slice(0, Math.floor(width / 5))];
	while (characters.length > 1 && !fits(`${characters.join('')}…`)) characters.pop();
	return `${characters.join('')}…`;
}

/** @param {CanvasRenderingContext2D} context @param {import('./data.js').PageFunction} fn @param {number} width */
export const fitTitle = (context, fn, width) => fitText(context, formsOf(fn), width);
