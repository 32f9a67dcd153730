import { h } from '../../../../page/view/dom.js';
import { coloursOf } from './colours.js';

/** @import { Child } from '../../../../page/view/dom.js' */
/** @import { Span } from './api.js' */

// Only these schemes become links, and a link's text is always its target.
const WEB_ADDRESS = /https?:\/\/[^\s"'<>`]*[^\s"'<>`.,;:!?)\]}]/g;

/**
 * Draws a line of a log or screen. Addresses become links even where their colour changes midway.
 * @param {Span[]} spans
 * @returns {Child[]}
 */
export function drawSpans(spans) {
  const text = spans.map((span) => span.text).join('');
  if (!text.includes('://')) return spans.map(styled);
  const children = [];
  let at = 0;
  for (const { 0: href, index } of text.matchAll(WEB_ADDRESS)) {
    const link = h('a', { href, target: '_blank', rel: 'noreferrer' }, slice(spans, index, index + href.length));
    children.push(...slice(spans, at, index), link);
    at = index + href.length;
  }
  return [...children, ...slice(spans, at, text.length)];
}

/**
 * Draws plain text, with each occurrence of a pattern marked.
 * @param {string} text
 * @param {RegExp} pattern One capturing group, around the whole.
 */
export function drawMatches(text, pattern) {
  return text.split(pattern).map((part, i) => (i % 2 === 1 ? h('mark', {}, part) : part));
}

/**
 * @param {Span[]} spans
 * @param {number} from
 * @param {number} to
 */
function slice(spans, from, to) {
  let at = 0;
  return spans.flatMap((span) => {
    const text = span.text.slice(Math.max(from - at, 0), Math.max(to - at, 0));
    at += span.text.length;
    return text === '' ? [] : [styled({ ...span, text })];
  });
}

/** @param {Span} span */
function styled(span) {
  const { text, fg, bg, bold, faint, italic, underline, reverse, strike, wide } = span;
  if (!(wide || fg || bg || bold || faint || italic || underline || reverse || strike)) return text;
  const style = {
    ...coloursOf(span),
    fontWeight: bold ? '700' : '',
    fontStyle: italic ? 'italic' : '',
    textDecoration: [underline && 'underline', strike && 'line-through'].filter(Boolean).join(' '),
  };
  return h('span', { class: wide && 'wide', style }, text);
}
