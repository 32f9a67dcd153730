import { h } from './dom.js';
import { formatDuration } from './format.js';

/**
 * The time since a moment, which a Clock keeps current.
 * @param {number} since
 */
export function elapsed(since) {
  return h('span', { key: 'elapsed', 'data-since': since });
}

/**
 * The time left until a moment, which a Clock keeps current.
 * @param {number} until
 */
export function remaining(until) {
  return h('span', { key: 'remaining', 'data-until': until });
}

/** Writes every running time under a root, so that passing seconds cost no render. */
export class Clock {
  #root;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;

  /** @param {ParentNode} root */
  constructor(root) {
    this.#root = root;
  }

  /** Call after each render. It goes on by itself while there is a time to show. */
  tick() {
    this.stop();
    const now = Date.now();
    const spans = /** @type {NodeListOf<HTMLElement>} */ (this.#root.querySelectorAll('[data-since], [data-until]'));
    for (const span of spans) {
      const { since, until } = span.dataset;
      const text = formatDuration(since ? now - Number(since) : Number(until) - now);
      if (span.textContent !== text) span.textContent = text;
    }
    if (spans.length > 0) this.#timer = setTimeout(() => this.tick(), 1000 - (now % 1000));
  }

  stop() {
    clearTimeout(this.#timer);
  }
}
