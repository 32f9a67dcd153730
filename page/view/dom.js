// Views describe elements with h, and render makes the document match. Elements
// are kept across renders, so focus, selection and a click in progress survive.
// A string is only ever a text node or an attribute's value, never markup.

/** @typedef {{tag: string, props: Record<string, any>, children: Child[]}} Markup */
/** @typedef {Markup | Element | string | number | false | null | undefined} Child An Element is placed as it is. */

const SVG_TAGS = new Set(['svg', 'path']);

/** @type {WeakMap<Node, Markup>} What each element was last made to match. */
const drawn = new WeakMap();
/** @type {WeakMap<Node, Map<unknown, ChildNode>>} Each element's children, by key. */
const placed = new WeakMap();

/**
 * Describes an element. Props are attributes, except `key` (its identity among its
 * siblings, else its position), `on…` handlers, `value`, `checked`, and a `style` object.
 * @param {string} tag
 * @param {Record<string, any>} [props]
 * @param {...(Child | Child[])} children
 * @returns {Markup}
 */
export function h(tag, props = {}, ...children) {
  return { tag, props, children: children.flat() };
}

/**
 * Builds the element that markup describes.
 * @param {Markup} markup
 */
export function build(markup) {
  const element = create(markup.tag);
  update(element, markup);
  return element;
}

/**
 * Makes parent's children match. Markup that is the same object as last time is skipped.
 * @param {Element | ShadowRoot} parent
 * @param {Child[]} children
 */
export function render(parent, children) {
  const before = placed.get(parent);
  /** @type {Map<unknown, ChildNode>} */
  const after = new Map();
  children.forEach((child, index) => {
    if (child == null || child === false || child === '') return;
    if (child instanceof Element) {
      after.set(child, child);
    } else if (typeof child === 'object') {
      const key = child.props.key === undefined ? `${child.tag} ${index}` : `${child.tag}=${child.props.key}`;
      const element = /** @type {HTMLElement | undefined} */ (before?.get(key)) ?? create(child.tag);
      update(element, child);
      after.set(key, element);
    } else {
      const text = before?.get(index) ?? new Text();
      if (text.nodeValue !== String(child)) text.nodeValue = String(child);
      after.set(index, text);
    }
  });
  placed.set(parent, after);
  before?.forEach((node, key) => after.has(key) || node.remove());
  let next = parent.firstChild;
  for (const node of after.values()) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/**
 * The words that markup shows.
 * @param {Child[]} children
 * @returns {string}
 */
export function textOf(children) {
  const texts = children.map((child) => {
    if (child instanceof Element) return child.textContent;
    return child && typeof child === 'object' ? textOf(child.children) : child;
  });
  return texts.filter(Boolean).join(' ');
}

/** @param {string} tag */
function create(tag) {
  const namespace = SVG_TAGS.has(tag) ? 'http://www.w3.org/2000/svg' : 'http://www.w3.org/1999/xhtml';
  return /** @type {HTMLElement} */ (document.createElementNS(namespace, tag));
}

/**
 * @param {HTMLElement} element
 * @param {Markup} markup
 */
function update(element, markup) {
  const old = drawn.get(element);
  if (old === markup) return;
  drawn.set(element, markup);
  // Children first: a select's value needs its options.
  if (markup.children.length > 0 || old?.children.length) render(element, markup.children);
  for (const name in old?.props) {
    if (!(name in markup.props)) setProp(element, name, undefined);
  }
  for (const name in markup.props) {
    if (markup.props[name] !== old?.props[name]) setProp(element, name, markup.props[name]);
  }
}

/**
 * @param {HTMLElement} element
 * @param {string} name
 * @param {any} value
 */
function setProp(element, name, value) {
  if (name === 'key') return;
  if (name === 'style') {
    // Through the object model, which a strict content security policy allows.
    element.style.cssText = '';
    Object.assign(element.style, value);
  } else if (name.startsWith('on') || name === 'value' || name === 'checked') {
    if (Reflect.get(element, name) !== value) Reflect.set(element, name, value);
  } else if (value == null || (value === false && !name.startsWith('aria-'))) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value);
  }
}
