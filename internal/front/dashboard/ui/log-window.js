import { build, h, render } from '../../../../page/view/dom.js';
import { LogLines, logScroller } from './log-lines.js';
import { breathe } from './pace.js';
import { drawMatches } from './spans.js';

/** @import { LinesRequest, StyledLine } from './api.js' */
/** @import { App } from './app.js' */

const LIVE_LINES = 2000;
const MOST_LINES = 6000;
const PAGE_LINES = 1000;
/** What is shown of a flood, each time that the page skips to its end. */
const SKIM_LINES = 200;
const MOST_LAG_BYTES = 1 << 20;
/** The last lines are read again after a break, since a progress display may have redrawn them. */
const REDRAWN_LINES = 128;

/** A log that follows its end, and that can be scrolled back to its start. The daemon draws its lines. */
export class LogWindow {
  #earlier = build(h('p', { class: 'gap' }));
  #lines = new LogLines();
  element = logScroller(() => this.#scrolled(), this.#earlier, this.#lines.element);
  /** @type {'' | 'button' | 'scroll'} Scrolling back pauses too, so that the text stays where it is. */
  pausedBy = '';
  /** What stands in place of lines, or over them. */
  notice = '';
  #app;
  #id;
  #atStart = true;
  #bottom = 0;
  #paging = false;
  #cancel = () => {};

  /**
   * @param {App} app
   * @param {string} id
   */
  constructor(app, id) {
    this.#app = app;
    this.#id = id;
    new ResizeObserver(() => this.pausedBy || this.#scrollToEnd()).observe(this.element);
  }

  /** Reads on from where the log was left. A stream ends with its run, so call this for each new one. */
  open() {
    if (!this.pausedBy) this.#run((signal) => this.#readOn(signal));
  }

  close() {
    this.#cancel();
    this.#paging = false;
  }

  /** @param {'button' | 'scroll'} by */
  pause(by) {
    this.close();
    this.pausedBy = by;
    this.#app.changed();
  }

  /** Goes to the end of the log, and follows it. */
  resume() {
    this.pausedBy = '';
    this.#lines.dropFrom(0);
    this.open();
    this.#app.changed();
  }

  /**
   * Shows a match among the lines around it.
   * @param {number} cursor
   * @param {RegExp} pattern
   */
  reveal(cursor, pattern) {
    this.pause('button');
    this.#lines.dropFrom(0);
    this.#page(async (signal) => {
      await this.#readBefore(cursor, signal);
      for await (const { lines } of this.#app.link.stream('processes/lines', { name: this.#id, cursor }, signal)) {
        this.#lines.append(lines ?? []);
        break;
      }
      const found = this.#lines.holding(cursor);
      if (!found || signal.aborted) return;
      const marked = build(h('div', { class: 'found' }, drawMatches(found.textContent ?? '', pattern)));
      found.replaceChildren(marked);
      await new Promise(requestAnimationFrame);
      marked.scrollIntoView({ block: 'center' });
      this.element.focus({ preventScroll: true });
    });
  }

  /** @param {(signal: AbortSignal) => Promise<void>} task It takes the place of the one that is running. */
  #run(task) {
    this.close();
    this.#cancel = this.#app.link.follow(task, (error) => {
      this.#paging = false;
      this.#tell(error.message);
    });
  }

  /** @param {(signal: AbortSignal) => Promise<void>} task One that scrolling must not start again meanwhile. */
  #page(task) {
    this.#run(async (signal) => {
      await task(signal);
      if (!signal.aborted) this.#paging = false;
    });
    this.#paging = true;
  }

  /**
   * Adds later lines. While paused it adds one batch, unless that reaches the end of a log that was only scrolled back.
   * @param {AbortSignal} signal
   */
  async #readOn(signal) {
    /** @type {Partial<LinesRequest>} */
    let start = this.#lines.count > 0 ? { cursor: this.#lines.cursorAt(-REDRAWN_LINES) } : { tail: LIVE_LINES };
    while (await this.#follow(start, signal)) start = { tail: SKIM_LINES };
  }

  /**
   * @param {Partial<LinesRequest>} start
   * @param {AbortSignal} signal
   * @returns {Promise<boolean>} Whether it gave up, because the log grows faster than it can be shown.
   */
  async #follow(start, signal) {
    const request = { name: this.#id, follow: true, ...start };
    const had = this.#lines.cursorAt(-1);
    let lag = Infinity;
    for await (const batch of this.#app.link.stream('processes/lines', request, signal)) {
      const { lines, replace = 0, behind = 0 } = batch;
      if (behind > Math.max(lag, MOST_LAG_BYTES)) return true;
      const began = performance.now();
      this.#holdingPlace(() => {
        if (lag === Infinity) this.#lines.dropFrom(start.cursor ?? 0);
        if (this.#lines.count === 0) this.#atStart = false;
        this.#lines.dropLast(replace);
        this.#lines.append(lines ?? []);
      });
      if (this.pausedBy === 'scroll' && behind === 0) {
        [this.pausedBy, this.#paging] = ['', false];
        this.#app.changed();
      }
      const count = this.#lines.count;
      this.#holdingPlace(() => this.#lines.keep('last', this.pausedBy ? MOST_LINES : LIVE_LINES));
      this.#atStart &&= count === this.#lines.count;
      this.#describe();
      if (this.pausedBy && (behind === 0 || this.#lines.cursorAt(-1) > had)) break;
      if (!this.pausedBy) this.#scrollToEnd();
      lag = behind;
      await breathe(began);
    }
    return false;
  }

  /**
   * @param {number} before
   * @param {AbortSignal} signal
   */
  async #readBefore(before, signal) {
    /** @type {StyledLine[]} */
    const page = [];
    const request = { name: this.#id, before, tail: PAGE_LINES };
    for await (const { lines, replace = 0 } of this.#app.link.stream('processes/lines', request, signal)) {
      page.splice(page.length - replace, replace, ...(lines ?? []));
    }
    if (signal.aborted) return;
    this.#atStart = page.length === 0;
    this.#holdingPlace(() => {
      this.#lines.prepend(page);
      this.#describe();
    });
    this.#lines.keep('first', MOST_LINES);
  }

  /** @param {() => void} change It adds or removes lines at the top, and what is in view stays there. */
  #holdingPlace(change) {
    if (!this.pausedBy) return change();
    const { top } = this.element.getBoundingClientRect();
    const anchor = [...this.#lines.element.children].find((line) => line.getBoundingClientRect().bottom > top);
    const before = anchor?.getBoundingClientRect().top ?? 0;
    change();
    if (anchor?.isConnected) this.element.scrollTop += anchor.getBoundingClientRect().top - before;
  }

  #describe() {
    this.#atStart ||= this.#lines.cursorAt(0) === 0;
    const more = h('button', { onclick: () => this.#pageBack() }, 'Show earlier lines');
    render(this.#earlier, [!this.#atStart && more]);
    this.#tell(this.#lines.count === 0 ? 'No output.' : '');
  }

  /** @param {string} notice */
  #tell(notice) {
    if (notice !== this.notice) this.#app.changed();
    this.notice = notice;
  }

  #pageBack() {
    this.pause(this.pausedBy || 'scroll');
    this.#page((signal) => this.#readBefore(this.#lines.cursorAt(0), signal));
  }

  #scrollToEnd() {
    this.element.scrollTop = this.element.scrollHeight;
    this.#bottom = this.element.scrollTop;
  }

  #scrolled() {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    const atEnd = scrollHeight - scrollTop - clientHeight < 8;
    if (!atEnd && !this.pausedBy && scrollTop < this.#bottom) this.pause('scroll');
    if (!this.pausedBy || this.#paging) return;
    if (atEnd) this.#page((signal) => this.#readOn(signal));
    else if (scrollTop < clientHeight && !this.#atStart) this.#pageBack();
  }
}
