import { h } from '../../../../page/view/dom.js';
import { baseName, formatSize, inOrder } from './format.js';
import { pause } from './pace.js';

/** @import { Budget, Job } from './api.js' */
/** @import { App } from './app.js' */

const POLL_MS = 1500;
const MOST_JOBS = 8;

/** What all processes take, against the budget, and the jobs that wait for their turn. */
export class BudgetCard {
  #app;
  /** @type {Budget | undefined} */
  #budget;

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
    // No event tells of the machine's memory, so it is asked for while somebody looks.
    app.link.follow(async () => {
      for (; ; await pause(POLL_MS)) {
        if (!document.hidden && app.place.page === 'processes') await this.#fetch();
      }
    }, console.error);
  }

  /** Whether a job waits for the budget. One of a host's own shell does so without being listed. */
  get hasLine() {
    return Boolean(this.#budget?.waiting?.length);
  }

  view() {
    if (!this.#budget) return null;
    const { enabled, machine, used_memory_bytes: usedMemory, used_cpus: usedCPUs, waiting, queues } = this.#budget;
    const { memory_bytes: memory, cpus } = enabled ? this.#budget : machine;
    const lines = [{ name: '', waiting }, ...(queues ?? [])];
    const cores = (/** @type {number} */ n) => String(Number(n.toFixed(1)));
    return h(
      'section',
      { key: 'budget', class: 'card digest budget', 'aria-label': 'Budget' },
      h(
        'header',
        {},
        h('h2', {}, enabled ? 'Budget' : 'Machine'),
        h(
          'div',
          { class: 'gauges' },
          gauge('Memory', usedMemory / memory, `${formatSize(usedMemory)} of ${formatSize(memory)}`),
          gauge('CPU', usedCPUs / cpus, `${cores(usedCPUs)} of ${cores(cpus)} cores`),
        ),
      ),
      h(
        'ul',
        {},
        lines.flatMap((line) => this.#line(line.name, line.waiting ?? [])),
      ),
    );
  }

  async #fetch() {
    this.#budget = await this.#app.link.call('budget/status', {});
    this.#app.changed();
  }

  /**
   * @param {string} queue Empty for the line for the budget.
   * @param {Job[]} jobs Next first.
   */
  #line(queue, jobs) {
    const entries = jobs.slice(0, MOST_JOBS).map(({ id, name, command, owner, workspace, waiting_for: why }, i) => {
      const title = inOrder(name && name !== id ? name : command);
      const toFront = async () => id && (await this.#app.act('processes/front', { name: id })) && this.#fetch();
      const front = { class: 'button', 'aria-label': `Move to front: ${title}`, onclick: toFront };
      return h(
        'li',
        { key: `${queue} ${id ?? i}` },
        h('span', { class: 'status info' }, h('span', { class: 'clip' }, `${i + 1} in ${queue || 'line'}`)),
        h(
          'div',
          { class: 'about' },
          h(
            'div',
            { class: 'clip' },
            h('strong', {}, title),
            h('span', { class: 'muted' }, ` ${owner} · ${baseName(workspace)}`),
          ),
          h('div', { class: 'reason' }, why),
        ),
        i > 0 && id && h('button', front, 'Move to front'),
      );
    });
    const hidden = jobs.length - entries.length;
    return [...entries, hidden > 0 && h('li', { key: `${queue} more`, class: 'muted' }, `${hidden} more wait behind`)];
  }
}

/**
 * @param {string} label
 * @param {number} share
 * @param {string} text
 */
function gauge(label, share, text) {
  const value = Number.isFinite(share) ? share : 0;
  return h(
    'div',
    { class: value > 1 ? 'gauge over' : 'gauge' },
    h('span', { class: 'muted' }, label),
    h('progress', { 'aria-label': `${label} in use`, value }),
    h('span', { class: 'amount' }, text),
  );
}
