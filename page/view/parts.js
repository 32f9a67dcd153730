// Small pieces that several views share.

import { h } from './dom.js';
import { formatValue } from './format.js';

/** @import { Capability } from '../agent.js' */
/** @import { Child } from './dom.js' */

/**
 * A button that shows only an icon.
 * @param {string} label
 * @param {Child} picture
 * @param {() => unknown} act
 * @param {Record<string, unknown>} [props]
 */
export function tool(label, picture, act, props) {
  return h('button', { class: 'tool', 'aria-label': label, title: label, onclick: act, ...props }, picture);
}

/**
 * @param {Child | Child[]} content
 * @param {'' | 'good' | 'warn' | 'bad' | 'info'} [tone]
 * @param {string} [title]
 */
export function badge(content, tone = '', title = undefined) {
  return h('span', { class: `badge ${tone}`, title }, content);
}

export const longRunningBadge = badge('long-running', 'info', 'Goes on after its call has returned');

/**
 * @param {string} key
 * @param {unknown} value
 */
export function fact(key, value) {
  const text = formatValue(value);
  return h('span', { class: 'fact clip', title: `${key}: ${text}` }, h('span', { class: 'muted' }, key), ' ', text);
}

/**
 * What stands in place of a list that has nothing in it.
 * @param {Child} picture
 * @param {string} title
 * @param {...Child} content
 */
export function emptyState(picture, title, ...content) {
  return h('div', { class: 'empty', key: title }, h('div', { class: 'emblem' }, picture), h('h2', {}, title), content);
}

/** @param {Capability[]} capabilities */
export function capabilityList(capabilities) {
  const items = capabilities.map(({ name, description, isLongRunning }) =>
    h('li', {}, h('code', {}, name), isLongRunning && longRunningBadge, h('span', { class: 'muted' }, description)),
  );
  return h('ul', { class: 'capabilities', 'aria-label': 'Capabilities' }, items);
}
