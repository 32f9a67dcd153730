import { h } from './dom.js';

const EMOJI = new Map([
  ['mutation-observer', '👁️'],
  ['interval', '⏱️'],
  ['timeout', '⏰'],
  ['event-listener', '👂'],
  ['websocket', '🔌'],
  ['intersection-observer', '🔍'],
  ['animation-frame', '🎬'],
  ['custom', '⚙️'],
]);

/**
 * A line drawing on a 16 by 16 grid.
 * @param {string} path
 */
export function icon(path) {
  return h('svg', { class: 'icon', viewBox: '0 0 16 16', 'aria-hidden': true }, h('path', { d: path }));
}

export const stopIcon = icon('M5 3.5h6A1.5 1.5 0 0 1 12.5 5v6a1.5 1.5 0 0 1-1.5 1.5H5A1.5 1.5 0 0 1 3.5 11V5A1.5 1.5 0 0 1 5 3.5Z');
export const closeIcon = icon('m4 4 8 8m0-8-8 8');
export const sproutIcon = icon('M8 14V8m0 1.5C4.5 9.5 2.5 8 2.5 4.5 6 4.5 8 6 8 9.5ZM8 8c0-3.8 2-5.5 5.5-5.5C13.5 6.3 11.5 8 8 8Z');

/** @param {string} type */
export function typeIcon(type) {
  return EMOJI.get(type) ?? '⚙️';
}
