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
 * @param {string} lines
 * @param {string} [solid] A shape that is filled too.
 */
export function icon(lines, solid) {
  const paths = [lines && h('path', { d: lines }), solid && h('path', { d: solid, fill: 'currentColor' })];
  return h('svg', { class: 'icon', viewBox: '0 0 16 16', 'aria-hidden': true }, paths);
}

export const stopIcon = icon('', 'M5.2 4.2h5.6a1 1 0 0 1 1 1v5.6a1 1 0 0 1-1 1H5.2a1 1 0 0 1-1-1V5.2a1 1 0 0 1 1-1Z');
export const closeIcon = icon('m4 4 8 8m0-8-8 8');
export const sproutIcon = icon(
  'M8 14V8m0 1.5C4.5 9.5 2.5 8 2.5 4.5 6 4.5 8 6 8 9.5ZM8 8c0-3.8 2-5.5 5.5-5.5C13.5 6.3 11.5 8 8 8Z',
);

/** @param {string} type */
export function typeIcon(type) {
  return EMOJI.get(type) ?? '⚙️';
}
