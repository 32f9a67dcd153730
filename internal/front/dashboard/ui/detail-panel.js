import { elapsed } from '../../../../page/view/clock.js';
import { h } from '../../../../page/view/dom.js';
import { closeIcon, stopIcon } from '../../../../page/view/icons.js';
import { reportStop } from '../../../../page/view/list.js';
import { emptyState, tool } from '../../../../page/view/parts.js';
import { DetailsView } from './details-view.js';
import { isLive, isStoppable } from './process-state.js';
import { formatExit, formatSize } from './format.js';
import { icons } from './icons.js';
import { LogView } from './log-view.js';
import { coalesce } from './pace.js';
import { plots } from './plot.js';
import { actionsOf, killOf, stopProcesses } from './process-actions.js';
import { badgesOf, iconOf, keptMark, linksOf, reasonLine, titleOf } from './process-parts.js';
import { statusOf } from './process-status.js';
import { TerminalView } from './terminal-view.js';
import { button, statusMark } from './widgets.js';

/** @import { Detail, Process, UsagePoint } from './api.js' */
/** @import { App } from './app.js' */

/** One process: its controls, usage, output and tree. */
export class DetailPanel {
  #app;
  #tab = '';
  /** @type {LogView | TerminalView | DetailsView | undefined} The open tab's view. */
  #stream;
  #run = '';
  #wantsFocus = true;
  #wasCurrent = false;
  /** @type {Process | undefined | null} The list's entry when the detail was last fetched; null before that. */
  #listed = null;
  /** @type {Detail | undefined} It has the tree, and outlasts the list's entry. */
  #detail;
  /** @type {Error | undefined} */
  #error;
  /** @type {UsagePoint[]} */
  #history = [];
  #refresh = coalesce(() => this.#fetch());
  #refreshHistory = coalesce(() => this.#fetchHistory());

  /**
   * @param {App} app
   * @param {string} id
   */
  constructor(app, id) {
    this.#app = app;
    this.id = id;
  }

  close() {
    this.#stream?.close();
  }

  /** Call after each drawing. A panel that has just opened takes the focus, and so does a terminal. */
  drawn() {
    if (!this.#wantsFocus) return;
    this.#wantsFocus = this.#tab === '' && !this.#error;
    const target = document.querySelector('.keyboard') ?? document.querySelector('.detail:not(:focus-within)');
    /** @type {HTMLElement | null} */ (target)?.focus();
  }

  view() {
    const process = this.#sync();
    const close = tool('Close', closeIcon, () => (location.hash = '#/processes'));
    const gone =
      this.#error &&
      emptyState(icons.search, 'This process has gone', h('p', {}, 'It has ended, and tend keeps no record of it.'));
    const content = process
      ? this.#content(process, close)
      : [h('header', {}, h('span', { class: 'about' }), close), gone];
    return h('aside', { key: this.id, class: 'detail', 'aria-label': 'Process', tabindex: -1 }, content);
  }

  /** Brings the fetched detail and the open stream into step with the list. */
  #sync() {
    const { processes, link } = this.#app;
    const listed = processes.all.get(this.id);
    if (listed !== this.#listed && processes.loaded && link.state === 'open') {
      this.#listed = listed;
      if (!listed || this.#tab === 'Details') void this.#refresh();
      void this.#refreshHistory();
    }
    if (listed) this.#detail = { ...listed, tree: this.#detail?.tree ?? null };
    const process = this.#detail;
    if (!process) return undefined;
    // A restart that finds its declaration changed goes on under a new id.
    if (process.replaced_by && this.#wasCurrent) location.replace(`#/processes/${process.replaced_by}`);
    this.#wasCurrent = !process.replaced_by;
    if (this.#tab === '') this.#select(tabsOf(process)[0]);
    const run = `${process.pid} ${process.started_at}`;
    if (run !== this.#run) this.#stream?.open();
    this.#run = run;
    return process;
  }

  async #fetch() {
    try {
      this.#detail = await this.#app.link.call('processes/show', { name: this.id });
    } catch (error) {
      if (/** @type {import('./link.js').ApiError} */ (error).kind !== 'not_found') return;
      this.#detail = undefined;
      this.#error = /** @type {Error} */ (error);
    }
    this.#app.changed();
  }

  async #fetchHistory() {
    const history = await this.#app.link.call('processes/history', { name: this.id }).catch(() => undefined);
    this.#history = history?.points ?? this.#history;
    this.#app.changed();
  }

  /** @param {string} tab */
  #select(tab) {
    if (tab === this.#tab) return;
    this.close();
    this.#tab = tab;
    this.#run = '';
    const View = tab === 'Details' ? DetailsView : tab === 'Log' ? LogView : TerminalView;
    this.#stream = new View(this.#app, this.id);
    if (tab === 'Details') void this.#refresh();
    this.#app.changed();
  }

  /**
   * @param {Detail} process
   * @param {import('../../../../page/view/dom.js').Child} close
   */
  #content(process, close) {
    const live = isLive(process);
    const status = statusOf(process);
    const stop = async () => {
      reportStop(this.#app.feedback, await stopProcesses(this.#app, [this.id]), titleOf(process));
    };
    const kill = killOf(this.#app, process);
    return [
      h(
        'header',
        {},
        h('span', { class: 'tile', 'aria-hidden': true }, iconOf(process)),
        h(
          'div',
          { class: 'about' },
          h('h1', { class: 'clip' }, titleOf(process)),
          h(
            'div',
            { class: 'title muted' },
            statusMark(status),
            live
              ? elapsed(Date.parse(process.started_at))
              : process.exit && h('span', { class: 'clip' }, formatExit(process.exit)),
            linksOf(process),
            badgesOf(process),
            keptMark(process),
          ),
          (process.status !== 'stopped' || !process.exit?.reason) && reasonLine(process),
        ),
        h(
          'div',
          { class: 'buttons' },
          actionsOf(this.#app, process).map((action) => actionButton(action, '')),
          kill ? actionButton(kill, 'danger') : isStoppable(process) && button([stopIcon, 'Stop'], stop, 'danger'),
        ),
        close,
      ),
      // A terminal needs the room.
      this.#tab !== 'Terminal' && plots(process, this.#history),
      process.dropped_output && droppedNotice(process.dropped_output),
      this.#tabList(tabsOf(process)),
      h(
        'div',
        { key: this.#tab, class: 'pane', role: 'tabpanel', 'aria-label': this.#tab },
        this.#stream?.view(process),
      ),
    ];
  }

  /** @param {string[]} tabs */
  #tabList(tabs) {
    /** @param {KeyboardEvent & {currentTarget: HTMLElement}} event */
    const onkeydown = (event) => {
      const step = { ArrowLeft: tabs.length - 1, ArrowRight: 1 }[event.key];
      if (step === undefined) return;
      const next = (tabs.indexOf(this.#tab) + step) % tabs.length;
      this.#select(tabs[next]);
      event.currentTarget.querySelectorAll('button')[next].focus();
    };
    const buttons = tabs.map((tab) => {
      const selected = tab === this.#tab;
      const onclick = () => {
        this.#wantsFocus = true;
        this.#select(tab);
        this.#app.changed();
      };
      return h('button', { role: 'tab', 'aria-selected': selected, tabindex: selected ? 0 : -1, onclick }, tab);
    });
    return h('div', { class: 'tabs', role: 'tablist', onkeydown }, buttons);
  }
}

/**
 * @param {import('./process-actions.js').Action} action
 * @param {string} look
 */
function actionButton({ verb, label, icon, run, disabled }, look) {
  return h('button', { key: verb, class: `button ${look}`, title: label, disabled, onclick: run }, icon, verb);
}

/** @param {NonNullable<Process['dropped_output']>} dropped */
function droppedNotice({ bytes, cause }) {
  return h('p', { class: 'notice bad' }, `${bytes ? formatSize(bytes) : 'Some'} of its output was not kept: ${cause}`);
}

/** @param {Process} process */
function tabsOf(process) {
  if (!process.log_path) return ['Details'];
  return process.kind === 'terminal' ? ['Terminal', 'Log', 'Details'] : ['Log', 'Details'];
}
