import { h } from '../../../../page/view/dom.js';
import { count } from '../../../../page/view/format.js';
import { pause } from './pace.js';
import { drawMatches } from './spans.js';

/** @import { Markup } from '../../../../page/view/dom.js' */
/** @import { Line } from './api.js' */
/** @import { App } from './app.js' */

const TYPING_MS = 150;
const MATCHES_PER_PAGE = 200;

/** One search of a whole log, from its end to its start. It waits after each page of matches. */
export class LogSearch {
  #app;
  #pattern;
  #open;
  /** @type {Markup[]} */
  #matches = [];
  /** The share of the log that has been searched. */
  #progress = 0;
  #done = false;
  #error = '';
  /** @type {((value?: unknown) => void) | undefined} Set while it waits to be asked for more. */
  #goOn;

  /**
   * @param {App} app
   * @param {string} id
   * @param {string} text
   * @param {(cursor: number, pattern: RegExp) => void} open Shows a match in its context.
   */
  constructor(app, id, text, open) {
    const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    this.text = text;
    this.#app = app;
    this.#open = open;
    this.#pattern = new RegExp(`(${literal})`, 'i');
    this.close = app.link.follow(
      (signal) => this.#search(id, `(?i)${literal}`, signal),
      (error) => {
        this.#error = error.message;
        app.changed();
      },
    );
  }

  view() {
    const none = this.#done && this.#matches.length === 0;
    return [
      h(
        'div',
        { key: 'matches', class: 'console log matches', role: 'group', 'aria-label': 'Matches', tabindex: 0 },
        h('p', { class: 'gap', role: 'status' }, !none && !this.#error && this.#summary()),
        h('div', {}, this.#matches),
        this.#goOn && h('p', { class: 'gap' }, h('button', { onclick: this.#goOn }, 'Show earlier matches')),
      ),
      (none || this.#error) && h('p', { class: 'placeholder' }, this.#error || 'No line matches.'),
    ];
  }

  #summary() {
    const found = `${count(this.#matches.length, 'match', 'matches')}, newest first`;
    if (this.#done) return found;
    const percent = Math.floor(this.#progress * 100);
    return `${found}. ${this.#goOn ? 'Searched' : 'Searching:'} ${percent}% of the log`;
  }

  /**
   * @param {string} name
   * @param {string} grep
   * @param {AbortSignal} signal
   */
  async #search(name, grep, signal) {
    await pause(TYPING_MS);
    [this.#matches, this.#goOn] = [[], undefined];
    let wanted = MATCHES_PER_PAGE;
    for await (const { matches, left, total } of this.#app.link.stream('processes/search', { name, grep }, signal)) {
      this.#matches.push(...(matches ?? []).map((match) => this.#row(match)));
      this.#progress = 1 - left / Math.max(total, 1);
      this.#app.changed();
      if (left === 0 || this.#matches.length < wanted) continue;
      await new Promise((resolve) => {
        this.#goOn = resolve;
        signal.addEventListener('abort', resolve);
      });
      this.#goOn = undefined;
      wanted = this.#matches.length + MATCHES_PER_PAGE;
    }
    this.#done = true;
    this.#app.changed();
  }

  /** @param {Line} match */
  #row({ cursor, text }) {
    const onclick = () => this.#open(cursor, this.#pattern);
    return h('div', {}, h('button', { 'data-cursor': cursor, onclick }, drawMatches(text, this.#pattern)));
  }
}
