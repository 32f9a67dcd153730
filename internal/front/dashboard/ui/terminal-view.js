import { build, h, render } from '../../../../page/view/dom.js';
import { icons } from './icons.js';
import { Keyboard } from './keyboard.js';
import { breathe } from './pace.js';
import { drawSpans } from './spans.js';
import { button } from './widgets.js';

/** @import { Process, Screen } from './api.js' */
/** @import { App } from './app.js' */

// A cell at the size that detail.css gives a terminal that fits, and the padding around them all.
const CELL = { width: 7.5, height: 17 };
const PADDING = 48;

/** A terminal's screen, as the daemon renders it, that takes typing. */
export class TerminalView {
  #screen = build(h('div', { class: 'screen' }));
  #scroller = build(
    h(
      'div',
      { class: 'console terminal', role: 'group', 'aria-label': 'Screen', tabindex: 0, onclick: () => this.#focus() },
      this.#screen,
    ),
  );
  #app;
  #id;
  #keyboard;
  #handlers;
  #error = '';
  #unfollow = () => {};

  /**
   * @param {App} app
   * @param {string} id
   */
  constructor(app, id) {
    this.#app = app;
    this.#id = id;
    this.#keyboard = new Keyboard(app, id);
    this.#handlers = this.#keyboard.handlers();
  }

  /** A stream ends with its run, so call this for each new one. */
  open() {
    this.close();
    this.#error = '';
    this.#unfollow = this.#app.link.follow(
      async (signal) => {
        for await (const screen of this.#app.link.stream('processes/screen', { name: this.#id }, signal)) {
          const began = performance.now();
          this.#draw(screen);
          await breathe(began);
        }
      },
      (error) => {
        this.#error = error.message;
        this.#app.changed();
      },
    );
  }

  close() {
    this.#unfollow();
  }

  /** @param {Process} process */
  view({ state, hidden_input: hidden }) {
    const { halted } = this.#keyboard;
    const hint = hidden ? 'Type the password. It is not shown or logged.' : 'Type into the terminal. Shift+Tab leaves.';
    const input = h('input', {
      // A password field keeps a phone's keyboard from learning what is typed.
      type: hidden ? 'password' : 'text',
      class: 'keyboard',
      'aria-label': 'Type into the terminal',
      placeholder: halted ? 'Some keys were lost. Check the screen, then resume.' : hint,
      autocomplete: 'off',
      autocapitalize: 'off',
      spellcheck: 'false',
      ...this.#handlers,
    });
    return [
      h('div', { class: 'stage' }, this.#scroller, this.#error && h('p', { class: 'placeholder' }, this.#error)),
      state === 'running' &&
        h(
          'div',
          { class: 'toolbar footer' },
          h('div', { class: 'search' }, hidden ? icons.lock : icons.command, input),
          halted && button('Resume typing', () => this.#resume()),
          button('Fit to window', () => this.#fit()),
        ),
    ];
  }

  /** @param {Screen} screen */
  #draw({ size, rows, cursor_col: col, cursor_row: row, cursor_hidden: hidden }) {
    this.#screen.style.setProperty('--cols', String(size.cols));
    this.#screen.style.setProperty('--rows', String(size.rows));
    const cursor = h('span', { key: 'cursor', class: 'cursor', style: { left: `${col}ch`, top: `${row}lh` } });
    render(this.#screen, [...(rows ?? []).map((spans) => h('div', {}, drawSpans(spans))), !hidden && cursor]);
    this.#screen.querySelector('.cursor')?.scrollIntoView({ block: 'nearest' });
  }

  #focus() {
    if (getSelection()?.isCollapsed) this.#scroller.closest('.pane')?.querySelector('input')?.focus();
  }

  #resume() {
    this.#keyboard.halted = false;
    this.#app.changed();
    this.#focus();
  }

  // Only on request: the agent that reads this screen sees the new size too.
  #fit() {
    const cols = Math.max(20, Math.floor((this.#scroller.offsetWidth - PADDING) / CELL.width));
    const rows = Math.max(5, Math.floor((this.#scroller.offsetHeight - PADDING) / CELL.height));
    return this.#app.act('processes/resize', { name: this.#id, size: { cols, rows } });
  }
}
