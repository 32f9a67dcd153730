import { build, h } from '../../../../page/view/dom.js';
import { formatSize } from './format.js';
import { drawSpans } from './spans.js';

/** @import { StyledLine } from './api.js' */

const CHARACTERS_PER_LINE = 250;

/** The stretch of a log that is on the page. It is bounded, and grows at either end. */
export class LogLines {
  element = build(h('div'));
  /** @type {{cursor: number, length: number, node: HTMLElement}[]} */
  #lines = [];

  get count() {
    return this.#lines.length;
  }

  /**
   * The cursor of a line, counted from the end if negative. Past the start, it is the first line's.
   * @param {number} index
   */
  cursorAt(index) {
    return (this.#lines.at(index) ?? this.#lines.at(0))?.cursor ?? 0;
  }

  /**
   * The element of the line that a byte of the log belongs to.
   * @param {number} cursor
   */
  holding(cursor) {
    return this.#lines.findLast((line) => line.cursor <= cursor)?.node;
  }

  /** @param {StyledLine[]} lines */
  append(lines) {
    const drawn = lines.map(draw);
    this.element.append(...drawn.map(({ node }) => node));
    this.#lines.push(...drawn);
  }

  /** @param {StyledLine[]} lines */
  prepend(lines) {
    const drawn = lines.map(draw);
    this.element.prepend(...drawn.map(({ node }) => node));
    this.#lines.unshift(...drawn);
  }

  /** @param {number} count */
  dropLast(count) {
    this.#remove(Math.max(this.count - count, 0), count);
  }

  /** @param {number} cursor */
  dropFrom(cursor) {
    this.dropLast(this.#lines.filter((line) => line.cursor >= cursor).length);
  }

  /**
   * Keeps only so many lines at one end, or fewer if they are long.
   * @param {'first' | 'last'} end
   * @param {number} most
   */
  keep(end, most) {
    let characters = most * CHARACTERS_PER_LINE;
    const lines = end === 'first' ? this.#lines : this.#lines.toReversed();
    const kept = lines.findIndex(({ length }, i) => i >= most || (characters -= length) < -length);
    if (kept >= 0) this.#remove(end === 'first' ? kept : 0, this.count - kept);
  }

  /**
   * @param {number} start
   * @param {number} count
   */
  #remove(start, count) {
    for (const { node } of this.#lines.splice(start, count)) node.remove();
  }
}

/**
 * The box in which a log scrolls.
 * @param {() => void} onscroll
 * @param {...Element} content
 */
export function logScroller(onscroll, ...content) {
  const props = { class: 'console log', role: 'log', 'aria-label': 'Output', 'aria-live': 'off', tabindex: 0 };
  return build(h('div', { ...props, onscroll }, content));
}

/** @param {StyledLine} line */
function draw({ cursor, spans = [], lost }) {
  const markup = lost
    ? h('div', { class: 'gap' }, `${formatSize(lost)} of output is no longer kept`)
    : h('div', {}, drawSpans(spans));
  return { cursor, length: spans.reduce((sum, { text }) => sum + text.length, 0), node: build(markup) };
}
