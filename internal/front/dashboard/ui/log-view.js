import { build, h, render } from '../../../../page/view/dom.js';
import { AnsiLines } from './ansi.js';
import { formatSize } from './format.js';
import { icons } from './icons.js';
import { Keyboard } from './keyboard.js';
import { breathe } from './pace.js';
import { drawMatches, drawSpans } from './spans.js';
import { button, searchBox } from './widgets.js';

/** @import { Child } from '../../../../page/view/dom.js' */
/** @import { Process } from './api.js' */
/** @import { App } from './app.js' */

// The page keeps the end of a log. Search and download reach all of it.
const MOST_LINES = 2000;
const MOST_CHARACTERS = 500_000;
const MAX_LAG_BYTES = 128 * 1024;
const SLICE_BYTES = 12 * 1024;
const SEARCH_DELAY_MS = 150;

/** A process's live log, with search, pause and download. */
export class LogView {
  #earlier = build(h('p', { class: 'gap' }));
  #lines = build(h('div'));
  #partial = build(h('div'));
  #scroller = build(
    h(
      'div',
      {
        class: 'console log',
        role: 'log',
        'aria-label': 'Output',
        'aria-live': 'off',
        tabindex: 0,
        onscroll: () => this.#scrolled(),
      },
      this.#earlier,
      this.#lines,
      this.#partial,
    ),
  );
  #app;
  #id;
  #keyboard;
  #search = '';
  #parser = new AnsiLines();
  #decoder = new TextDecoder();
  #unshown = new Uint8Array();
  /** @type {number[]} The length of each line shown. */
  #lengths = [];
  /** @type {number | undefined} */
  #cursor;
  /** @type {{start: number, text: string} | undefined} A search's last match, until the stream has passed it. */
  #lastMatch;
  /** @type {'' | 'button' | 'scroll'} Scrolling back pauses too, so that the text stays where it is. */
  #pausedBy = '';
  #bottom = 0;
  #error = '';
  #unfollow = () => {};
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #searchTimer;

  /**
   * @param {App} app
   * @param {string} id
   */
  constructor(app, id) {
    this.#app = app;
    this.#id = id;
    this.#keyboard = new Keyboard(app, id);
    new ResizeObserver(() => this.#pausedBy || this.#scrollToEnd()).observe(this.#scroller);
  }

  /** Streams from where the log was left. A stream ends with its run, so call this for each new one. */
  open() {
    this.close();
    if (this.#pausedBy) return;
    this.#error = '';
    this.#unfollow = this.#app.link.follow(
      (signal) => this.#read(signal),
      (error) => {
        this.#error = error.message;
        this.#app.changed();
      },
    );
  }

  close() {
    clearTimeout(this.#searchTimer);
    this.#unfollow();
  }

  /** @param {Process} process */
  view(process) {
    const download = this.#app.link.address('/log', { id: this.#id });
    const empty = this.#lengths.length === 0 && this.#parser.partial.length === 0 && !this.#lastMatch;
    const toggle = () => this.#pause(this.#pausedBy ? '' : 'button');
    return [
      h(
        'div',
        { class: 'toolbar' },
        searchBox('Search the whole log', this.#search, (text) => this.#find(text)),
        button(this.#pausedBy ? [icons.play, 'Resume'] : [icons.pause, 'Pause'], toggle),
        h(
          'a',
          { class: 'tool', href: download, download: '', 'aria-label': 'Download the log', title: 'Download the log' },
          icons.download,
        ),
      ),
      h(
        'div',
        { class: 'stage' },
        this.#scroller,
        (this.#error || empty) &&
          h('p', { class: 'placeholder' }, this.#error || (this.#search ? 'No line matches.' : 'No output.')),
      ),
      process.kind === 'command' &&
        process.state === 'running' &&
        !process.foreground &&
        this.#keyboard.lineForm(process),
    ];
  }

  /** @param {AbortSignal} signal */
  async #read(signal) {
    const literal = this.#search.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
    const start = this.#cursor === undefined ? { tail: MOST_LINES } : { cursor: this.#cursor };
    const how = literal
      ? { format: 'text', grep: `(?i)${literal}`, cursor: this.#cursor ?? 0 }
      : { format: 'masked', max_lag: MAX_LAG_BYTES, ...start };
    const pattern = literal ? new RegExp(`(${literal})`, 'i') : undefined;
    await this.#drain(signal, pattern);
    if (pattern && this.#cursor === undefined) await this.#findLast(how, signal, pattern);
    for await (const chunk of this.#app.link.stream(
      'processes/logs',
      { name: this.#id, follow: true, ...how },
      signal,
    )) {
      if (this.#cursor === undefined && chunk.cursor > 0) this.#markEarlier();
      this.#cursor = chunk.cursor;
      if (this.#lastMatch && chunk.cursor > this.#lastMatch.start) this.#lastMatch = undefined;
      if (chunk.lost) this.#skip(chunk.lost);
      this.#unshown = fromBase64(chunk.data ?? '');
      await this.#drain(signal, pattern);
    }
  }

  /**
   * A search that follows holds back an unfinished line, such as a prompt. One that doesn't follow finds it.
   * @param {{format: string, grep?: string}} how
   * @param {AbortSignal} signal
   * @param {RegExp} pattern
   */
  async #findLast({ format, grep }, signal, pattern) {
    let start = 0;
    const request = { name: this.#id, format, grep, tail: 1 };
    for await (const { cursor, data } of this.#app.link.stream('processes/logs', request, signal)) {
      if (data) this.#lastMatch = { start, text: new TextDecoder().decode(fromBase64(data)).trimEnd() };
      start = cursor;
    }
    if (!signal.aborted) this.#append('', pattern);
  }

  #markEarlier() {
    this.#earlier.textContent = this.#search ? 'Earlier matches are left out' : 'Search or download for earlier lines';
  }

  /**
   * Shows what has been received a slice at a time, so that keys and clicks get in between.
   * @param {AbortSignal} signal
   * @param {RegExp} [pattern]
   */
  async #drain(signal, pattern) {
    while (this.#unshown.length > 0 && !signal.aborted) {
      const began = performance.now();
      // A log that has just been opened should not be seen scrolling to its end.
      const size = this.#lengths.length === 0 ? this.#unshown.length : SLICE_BYTES;
      this.#append(this.#decoder.decode(this.#unshown.subarray(0, size), { stream: true }), pattern);
      this.#unshown = this.#unshown.subarray(size);
      await breathe(began);
    }
  }

  /** @param {number} bytes */
  #skip(bytes) {
    if (this.#parser.partial.length > 0) this.#append('\n');
    this.#parser = new AnsiLines();
    this.#decoder = new TextDecoder();
    this.#add([`${formatSize(bytes)} skipped`], 0, 'gap');
  }

  /**
   * @param {string} text
   * @param {RegExp} [pattern]
   */
  #append(text, pattern) {
    if (this.#lengths.length === 0) this.#app.changed();
    for (const spans of this.#parser.feed(text).slice(-MOST_LINES - 1)) {
      const line = spans.map((span) => span.text).join('');
      this.#add(pattern ? drawMatches(line, pattern) : drawSpans(spans), line.length);
    }
    const last = this.#lastMatch;
    render(this.#partial, last && pattern ? drawMatches(last.text, pattern) : drawSpans(this.#parser.partial));
    let characters = this.#lengths.reduce((sum, length) => sum + length, 0);
    while (this.#lengths.length > MOST_LINES || characters > MOST_CHARACTERS) {
      characters -= this.#lengths.shift() ?? 0;
      this.#lines.firstChild?.remove();
      if (!this.#earlier.textContent) this.#markEarlier();
    }
    this.#scrollToEnd();
  }

  /**
   * @param {Child[]} children
   * @param {number} length
   * @param {string} [className]
   */
  #add(children, length, className) {
    this.#lines.append(build(h('div', { class: className }, children)));
    this.#lengths.push(length);
  }

  #scrollToEnd() {
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#bottom = this.#scroller.scrollTop;
  }

  #scrolled() {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    const atEnd = scrollHeight - scrollTop - clientHeight < 8;
    if (atEnd && this.#pausedBy === 'scroll') this.#pause('');
    if (!atEnd && !this.#pausedBy && scrollTop < this.#bottom) this.#pause('scroll');
  }

  /** @param {'' | 'button' | 'scroll'} by */
  #pause(by) {
    this.#pausedBy = by;
    if (!by) this.#scrollToEnd();
    this.open();
    this.#app.changed();
  }

  /** @param {string} search */
  #find(search) {
    this.close();
    this.#search = search;
    this.#searchTimer = setTimeout(() => {
      this.#cursor = undefined;
      this.#parser = new AnsiLines();
      this.#decoder = new TextDecoder();
      this.#unshown = new Uint8Array();
      this.#lengths = [];
      this.#lastMatch = undefined;
      this.#earlier.replaceChildren();
      this.#lines.replaceChildren();
      render(this.#partial, []);
      this.#pause('');
    }, SEARCH_DELAY_MS);
  }
}

/** @param {string} text */
function fromBase64(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}
