// Makes elements. A trace's texts reach the page only as text nodes and as properties that hold no markup.

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * Properties with a hyphen are attributes.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> & Record<`${string}-${string}`, string>} [properties]
 * @param {Child[]} children
 */
export function el(tag, properties, ...children) {
	const element = document.createElement(tag);
	for (const [name, value] of Object.entries(properties ?? {})) {
		if (name.includes('-') || name === 'role') element.setAttribute(name, String(value));
		else Object.assign(element, { [name]: value });
	}
	return fill(element, children);
}

/** @template {Element} Parent @param {Parent} parent @param {Child[]} children */
export function fill(parent, children) {
	parent.replaceChildren();
	for (const child of children) if (child) parent.append(child);
	return parent;
}

/** @param {Child[]} children */
export const paragraph = (...children) => el('p', {}, ...children);

/** @param {string} text */
export const note = text => el('p', { className: 'muted' }, text);

/** @param {string} text */
export const warning = text => el('p', { className: 'warning' }, text);

/** @param {string} cause @param {string} remedy */
export const emptyState = (cause, remedy) =>
	el(
		'div',
		{ className: 'empty' },
		paragraph(cause.replace(/^./, first => first.toUpperCase()).replace(/\.?$/, '.')),
		paragraph(remedy),
	);

/** @param {HTMLSelectElement} select @param {string[][]} choices Each a value and its text. @param {string} chosen */
export function setChoices(select, choices, chosen) {
	const key = choices.map(([value]) => value).join('\n');
	if (select.dataset.choices !== key)
		fill(
			select,
			choices.map(([value, text]) => el('option', { value }, text)),
		);
	select.dataset.choices = key;
	select.value = chosen;
}

/** @param {string} colour The name of a variable of the style. @param {string} text */
export function legendItem(colour, text) {
	const swatch = el('span', { className: 'swatch' });
	swatch.style.background = `var(--${colour})`;
	return el('li', {}, swatch, text);
}
