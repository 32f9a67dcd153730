import { h } from '../../../../page/view/dom.js';
import { icons } from './icons.js';
import { Keyboard } from './keyboard.js';
import { LogSearch } from './log-search.js';
import { LogWindow } from './log-window.js';
import { button, searchBox } from './widgets.js';

/** @import { Process } from './api.js' */
/** @import { App } from './app.js' */

/** A process's log, with search, pause and download. */
export class LogView {
  #app;
  #id;
  #keyboard;
  #log;
  /** @type {LogSearch | undefined} */
  #search;
  /** @type {number | undefined} The cursor of the match that is shown in its context. */
  #opened;

  /**
   * @param {App} app
   * @param {string} id
   */
  constructor(app, id) {
    this.#app = app;
    this.#id = id;
    this.#keyboard = new Keyboard(app, id);
    this.#log = new LogWindow(app, id);
  }

  /** A stream ends with its run, so call this for each new one. */
  open() {
    this.#log.open();
  }

  close() {
    this.#log.close();
    this.#search?.close();
  }

  /** @param {Process} process */
  view(process) {
    const download = this.#app.link.address('/log', { id: this.#id });
    const { element, notice } = this.#log;
    const matches = this.#opened === undefined ? this.#search?.view() : undefined;
    return [
      h(
        'div',
        { class: 'toolbar' },
        searchBox('Search the whole log', this.#search?.text ?? '', (text) => this.#find(text)),
        this.#opened !== undefined && button('Back to matches', () => this.#back()),
        this.#log.pausedBy
          ? button([icons.play, 'Resume'], () => this.#find(''))
          : button([icons.pause, 'Pause'], () => this.#log.pause('button')),
        h(
          'a',
          { class: 'tool', href: download, download: '', 'aria-label': 'Download the log', title: 'Download the log' },
          icons.download,
        ),
      ),
      h('div', { class: 'stage' }, matches ?? [element, notice && h('p', { class: 'placeholder' }, notice)]),
      process.kind === 'command' &&
        process.state === 'running' &&
        !process.foreground &&
        this.#keyboard.lineForm(process),
    ];
  }

  /** @param {string} text With none, it goes back to the end of the log. */
  #find(text) {
    this.#search?.close();
    this.#search = this.#opened = undefined;
    if (text === '') return this.#log.resume();
    this.#log.pause('button');
    this.#search = new LogSearch(this.#app, this.#id, text, (cursor, pattern) => {
      this.#opened = cursor;
      this.#log.reveal(cursor, pattern);
    });
  }

  #back() {
    const match = `.matches [data-cursor="${this.#opened}"]`;
    this.#opened = undefined;
    this.#log.pause('button');
    requestAnimationFrame(() => /** @type {HTMLElement | null} */ (document.querySelector(match))?.focus());
  }
}
