'use strict';

// Builds the page from nodes. No text is ever parsed as markup.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function furnish(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? '' : String(value));
  }
  for (const child of children.flat()) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes | string} attributes or just the class
 * @param {...(Child | Child[])} children
 */
function el(tag, attributes = {}, ...children) {
  const all = typeof attributes === 'string' ? { class: attributes } : attributes;
  return furnish(document.createElement(tag), all, children);
}

/** @type {(tag: string, attributes: Attributes) => SVGElement} */
const shape = (tag, attributes) => furnish(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, []);

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {Element} element */
function hasSelection(element) {
  const selection = getSelection();
  return Boolean(selection && !selection.isCollapsed && selection.containsNode(element, true));
}

/**
 * Replaces the children, unless they are the same or somebody is copying them.
 * @param {Element} element
 * @param {...(Child | Child[])} children
 */
function fill(element, ...children) {
  const next = furnish(/** @type {Element} */ (element.cloneNode()), {}, children);
  if (!next.isEqualNode(element) && !hasSelection(element)) element.replaceChildren(...next.childNodes);
}

/**
 * Shows a message, or hides its place if there is none.
 * @param {HTMLElement} element
 * @param {string} text
 */
function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
  element.hidden = !text;
}

/** @type {(label: string, act: () => unknown, attributes?: Attributes) => HTMLButtonElement} */
function button(label, act, attributes = {}) {
  const element = el('button', { type: 'button', ...attributes }, label);
  element.addEventListener('click', act);
  return element;
}

/** @type {(group: Element) => string} */
const chosen = (group) => /** @type {HTMLInputElement} */ (group.querySelector(':checked')).value;

/** @type {(headings: string[], rows: (Child | Child[])[][]) => HTMLTableElement} */
const table = (headings, rows) => el('table', {},
  el('thead', {}, el('tr', {}, headings.map((heading) => el('th', { scope: 'col' }, heading)))),
  el('tbody', {}, rows.map((cells) => el('tr', {}, cells.map((cell) => el('td', {}, cell))))));

/**
 * Leaves out those that have no value.
 * @type {(pairs: [Child, Child | Child[]][], style?: string) => HTMLDListElement}
 */
const facts = (pairs, style = '') => el('dl', `facts ${style}`,
  pairs.filter(([, value]) => value).flatMap(([name, value]) => [el('dt', {}, name), el('dd', {}, value)]));

/** @type {(...parts: Child[]) => Child[]} */
const dotted = (...parts) => parts.filter(Boolean).flatMap((part, index) => (index ? [' · ', part] : [part]));
