import { h } from '../../../../page/view/dom.js';
import { closeIcon } from '../../../../page/view/icons.js';
import { tool } from '../../../../page/view/parts.js';
import { workspaceName } from './filters.js';
import { inOrder } from './format.js';
import { icons } from './icons.js';
import { LogLines, logScroller } from './log-lines.js';
import { breathe } from './pace.js';
import { titleOf } from './process-parts.js';
import { button } from './widgets.js';

/** @import { MergedLine } from './api.js' */
/** @import { App } from './app.js' */

const MOST_LINES = 2000;
const FIRST_LINES_OF_EACH = 200;
const MOST_LAG_MS = 5000;
const NAME_WIDTH = 12;
/** Of the console's palette; red is left for errors. */
const NAME_COLOURS = ['6', '3', '5', '4', '2'];

/** The output of a worktree's processes as one log, in the order of its writing. */
export class MergedPanel {
  #lines = new LogLines();
  #scroller = logScroller(() => this.#scrolled(), this.#lines.element);
  #app;
  #workspace;
  /** @type {Record<string, number>} */
  #cursors = {};
  /** @type {Map<string, string>} */
  #colours = new Map();
  /** @type {string | undefined} */
  #runs;
  #paused = false;
  #bottom = 0;
  #notice = '';
  #wantsFocus = true;
  close = () => {};

  /**
   * @param {App} app
   * @param {string} workspace
   */
  constructor(app, workspace) {
    this.#app = app;
    this.#workspace = workspace;
  }

  drawn() {
    if (this.#wantsFocus) this.#scroller.focus();
    this.#wantsFocus = false;
  }

  view() {
    // The stream ends when all of its processes have, so it is opened again for each new run.
    const members = [...this.#app.processes.all.values()].filter(({ workspace }) => workspace === this.#workspace);
    const runs = members.map(({ pid }) => pid).join();
    if (runs !== this.#runs) this.#open();
    this.#runs = runs;
    return h(
      'aside',
      { key: 'merged', class: 'detail', 'aria-label': 'Merged log' },
      h(
        'header',
        {},
        h('span', { class: 'tile', 'aria-hidden': true }, icons.folder),
        h(
          'div',
          { class: 'about' },
          h('h1', { class: 'clip' }, `Log of ${workspaceName(this.#workspace)}`),
          h('div', { class: 'description clip' }, this.#workspace),
        ),
        button(this.#paused ? [icons.play, 'Resume'] : [icons.pause, 'Pause'], () => this.#pause(!this.#paused)),
        tool('Close', closeIcon, () => (location.hash = '#/processes')),
      ),
      h('div', { class: 'stage' }, this.#scroller, this.#notice && h('p', { class: 'placeholder' }, this.#notice)),
    );
  }

  #open() {
    this.close();
    if (this.#paused) return;
    this.close = this.#app.link.follow(
      async (signal) => {
        while (await this.#follow(signal)) {
          this.#cursors = {};
          this.#lines.dropFrom(0);
        }
        if (!signal.aborted) this.#show([]);
      },
      (error) => this.#tell(error.message),
    );
  }

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<boolean>} Whether it gave up, because the log grows faster than it can be shown.
   */
  async #follow(signal) {
    const request = { follow: true, tail: FIRST_LINES_OF_EACH, cursors: { ...this.#cursors } };
    let leastLag = Infinity;
    for await (const chunk of this.#app.link.stream('processes/merged-logs', request, signal, this.#workspace)) {
      const began = performance.now();
      // Against the least so far, since the daemon's clock may not be ours.
      const lag = Date.now() - Date.parse(chunk.lines?.at(-1)?.time ?? '');
      if (lag > leastLag + MOST_LAG_MS) return true;
      if (lag < leastLag) leastLag = lag;
      Object.assign(this.#cursors, chunk.cursors);
      this.#show(chunk.lines ?? []);
      await breathe(began);
    }
    return false;
  }

  /** @param {MergedLine[]} lines */
  #show(lines) {
    this.#lines.append(lines.slice(-MOST_LINES).map((line) => this.#styled(line)));
    this.#lines.keep('last', MOST_LINES);
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#bottom = this.#scroller.scrollTop;
    this.#tell(this.#lines.count === 0 ? 'No output.' : '');
  }

  /** @param {MergedLine} line */
  #styled({ name, process, text, lost }) {
    const fg = this.#colours.get(name) ?? NAME_COLOURS[this.#colours.size % NAME_COLOURS.length];
    this.#colours.set(name, fg);
    const listed = this.#app.processes.all.get(process);
    const title = name === process && listed ? titleOf(listed).slice(0, NAME_WIDTH) : inOrder(name);
    return { cursor: 0, lost, spans: [{ text: `${title.padEnd(NAME_WIDTH)} | `, fg }, { text }] };
  }

  /** @param {string} notice */
  #tell(notice) {
    if (notice !== this.#notice) this.#app.changed();
    this.#notice = notice;
  }

  /** Scrolling back pauses, so that the text stays where it is. */
  #scrolled() {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    const atEnd = scrollHeight - scrollTop - clientHeight < 8;
    if (atEnd ? this.#paused : !this.#paused && scrollTop < this.#bottom) this.#pause(!atEnd);
  }

  /** @param {boolean} paused */
  #pause(paused) {
    this.#paused = paused;
    this.#open();
    this.#app.changed();
  }
}
