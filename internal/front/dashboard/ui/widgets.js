import { h } from '../../../../page/view/dom.js';
import { emptyState } from '../../../../page/view/parts.js';
import { icons } from './icons.js';

/** @import { Child } from '../../../../page/view/dom.js' */

/**
 * @param {string} label
 * @param {string} value
 * @param {(value: string) => void} changed
 * @param {Child} [hint]
 */
export function searchBox(label, value, changed, hint) {
  const oninput = (/** @type {{target: HTMLInputElement}} */ event) => changed(event.target.value);
  const props = { type: 'search', 'aria-label': label, placeholder: label, spellcheck: 'false', value, oninput };
  return h('div', { class: 'search' }, icons.search, h('input', props), value === '' && hint);
}

/**
 * @param {string} label
 * @param {boolean} checked
 * @param {(checked: boolean) => unknown} changed It may resolve to false, to undo the change.
 */
export function checkbox(label, checked, changed) {
  /** @param {{target: HTMLInputElement}} event */
  const onchange = async ({ target }) => {
    if ((await changed(target.checked)) === false) target.checked = checked;
  };
  return h('label', { class: 'check' }, h('input', { type: 'checkbox', checked, onchange }), label);
}

/**
 * @param {Child | Child[]} label
 * @param {() => unknown} onclick
 * @param {string} [look] More classes.
 */
export function button(label, onclick, look = '') {
  return h('button', { class: `button ${look}`, onclick }, label);
}

/**
 * A state, in words and colour.
 * @param {{label: string, tone: string}} status
 */
export function statusMark({ label, tone }) {
  return h('span', { class: `status ${tone}` }, label);
}

/**
 * @param {string} title
 * @param {Error} error
 * @param {() => unknown} retry
 */
export function errorState(title, error, retry) {
  return h(
    'div',
    { class: 'bad', role: 'alert' },
    emptyState(icons.alert, title, h('p', {}, error.message), button('Try again', retry)),
  );
}

/** @param {[string, Child | Child[]][]} pairs Those with no value are left out. */
export function definitions(pairs) {
  const rows = pairs.filter(([, value]) => value);
  return h(
    'dl',
    {},
    rows.flatMap(([term, value]) => [h('dt', {}, term), h('dd', {}, value)]),
  );
}

/**
 * @param {string} label
 * @param {string} value
 * @param {[string, string][]} options Values, each with its text.
 * @param {(value: string) => void} changed
 */
export function select(label, value, options, changed) {
  const onchange = (/** @type {{target: HTMLSelectElement}} */ { target }) => changed(target.value);
  const children = options.map(([key, text]) => h('option', { key, value: key }, text));
  return h('span', { class: 'select' }, h('select', { 'aria-label': label, value, onchange }, children));
}
