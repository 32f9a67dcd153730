import { h } from '../../../../page/view/dom.js';
import { count, formatValue } from '../../../../page/view/format.js';
import { closeIcon, sproutIcon } from '../../../../page/view/icons.js';
import { ProcessList } from '../../../../page/view/list.js';
import { emptyState, tool } from '../../../../page/view/parts.js';
import { isLive, isStoppable } from './api.js';
import { baseName, formatPercent, formatSize, inOrder } from './format.js';
import { icons } from './icons.js';
import { actionsOf, stopProcesses } from './process-actions.js';
import { badgesOf, iconOf, portLinks, statusOf, titleOf } from './process-parts.js';
import { button, checkbox, errorState, searchBox, statusMark } from './widgets.js';

/** @import { Item } from '../../../../page/view/list.js' */
/** @import { Process } from './api.js' */
/** @import { App } from './app.js' */

// No path can be this. The empty string is taken: it is the workspace of tabs and supervised agents.
const EVERYWHERE = '\0';

const HEADINGS = h(
  'div',
  { class: 'headings', 'aria-hidden': true },
  h('span', { class: 'usage' }, 'CPU'),
  h('span', { class: 'usage memory' }, 'Memory'),
  h('span', { class: 'time' }, 'Time'),
);

/** The Active Processes list, with its search and filters. */
export class ProcessesPage {
  #app;
  #list;
  #search = '';
  #workspace = new URLSearchParams(location.search).get('workspace') ?? EVERYWHERE;
  /** @type {WeakMap<Process, {variant: string, item: Item}>} */
  #items = new WeakMap();

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
    const stop = (/** @type {Item[]} */ items) =>
      stopProcesses(
        app,
        items.map((item) => item.id),
      );
    this.#list = new ProcessList(stop, app.feedback, app.changed, HEADINGS);
  }

  view() {
    const store = this.#app.processes;
    const all = [...store.all.values()];
    const workspaces = new Set(all.map((process) => process.workspace));
    const words = this.#search.toLowerCase().split(/\s+/).filter(Boolean);
    const shown = all.filter((process) => this.#inWorkspace(process) && matches(process, words));
    const ordered = [...shown.filter(isStoppable), ...shown.filter((process) => !isStoppable(process)).reverse()];
    const labelled = this.#workspace === EVERYWHERE && workspaces.size - Number(workspaces.has('')) > 1;
    const { id: selected } = this.#app.place;
    this.#list.draw(ordered.map((process) => this.#item(process, process.id === selected, labelled)));
    return [
      h(
        'div',
        { class: 'heading' },
        h(
          'div',
          {},
          h('h1', {}, 'Active Processes'),
          h('p', { class: 'muted summary' }, store.loaded && summary(shown)),
        ),
        this.#list.stopAllButton(),
      ),
      this.#filters(workspaces),
      this.#body(all.length, shown.length),
    ];
  }

  /**
   * @param {number} total
   * @param {number} shown
   */
  #body(total, shown) {
    const store = this.#app.processes;
    if (store.error) return errorState('Cannot list the processes', store.error, () => store.watch());
    if (shown > 0) return this.#list.element;
    if (!store.loaded) return null;
    if (total > 0) {
      const clear = button('Clear filters', () => this.#filter('', EVERYWHERE));
      return emptyState(
        icons.search,
        'No matches',
        h('p', {}, `The filters hide ${count(total, 'process', 'processes')}.`),
        clear,
      );
    }
    return emptyState(
      sproutIcon,
      'Nothing is running',
      h(
        'p',
        {},
        'Commands, terminals and page timers appear here as soon as an agent starts them. To start one yourself:',
      ),
      h('pre', {}, 'tend start --name web -- npm run dev'),
    );
  }

  /** @param {Set<string>} workspaces */
  #filters(workspaces) {
    const store = this.#app.processes;
    const paths = [...new Set([...workspaces, this.#workspace])].filter((path) => path !== EVERYWHERE).sort();
    const names = paths.map(baseName);
    const options = paths.map((path, i) => {
      const ambiguous = names.indexOf(names[i]) !== names.lastIndexOf(names[i]);
      return h('option', { key: path, value: path }, ambiguous ? path : names[i] || 'Tabs and agents');
    });
    const onchange = (/** @type {{target: HTMLSelectElement}} */ event) =>
      this.#filter(this.#search, event.target.value);
    return h(
      'div',
      { class: 'filters', role: 'search' },
      searchBox('Search processes', this.#search, (text) => this.#filter(text, this.#workspace), h('kbd', {}, '/')),
      h(
        'span',
        { class: 'select' },
        h(
          'select',
          { 'aria-label': 'Workspace', value: this.#workspace, onchange },
          h('option', { value: EVERYWHERE }, 'All workspaces'),
          options,
        ),
      ),
      checkbox('Show history', store.includesPast, (checked) => store.watch(checked)),
    );
  }

  /**
   * @param {string} search
   * @param {string} workspace
   */
  #filter(search, workspace) {
    this.#search = search;
    this.#workspace = workspace;
    this.#app.changed();
  }

  /** @param {Process} process */
  #inWorkspace({ workspace }) {
    return this.#workspace === EVERYWHERE || this.#workspace === workspace;
  }

  /**
   * @param {Process} process
   * @param {boolean} selected
   * @param {boolean} labelled
   */
  #item(process, selected, labelled) {
    const variant = `${selected} ${labelled} ${this.#app.processes.includesPast}`;
    let cached = this.#items.get(process);
    if (cached?.variant !== variant) {
      cached = { variant, item: itemOf(this.#app, process, selected, labelled) };
      this.#items.set(process, cached);
    }
    return cached.item;
  }
}

/**
 * @param {App} app
 * @param {Process} process
 * @param {boolean} selected
 * @param {boolean} labelled Whether to name its workspace.
 * @returns {Item}
 */
function itemOf(app, process, selected, labelled) {
  const { id, workspace, ended_at: endedAt } = process;
  const command = inOrder(process.command ?? '');
  const name = titleOf(process);
  const usage = isLive(process) ? process.usage : undefined;
  const dismissable = !isStoppable(process) && !app.processes.includesPast;
  return {
    id,
    name,
    agent: process.owner,
    capability: process.capability,
    type: process.kind,
    description: process.description || (command !== name && command && h('code', {}, command)),
    metadata: process.metadata ?? {},
    startedAt: Date.parse(process.started_at),
    endedAt: endedAt && !isLive(process) ? Date.parse(endedAt) : undefined,
    stoppable: isStoppable(process),
    extras: {
      href: `#/processes/${id}`,
      selected,
      icon: iconOf(process),
      badges: [...portLinks(process), ...badgesOf(process)],
      facts: [
        labelled &&
          workspace &&
          h('span', { class: 'workspace clip muted', title: workspace }, icons.folder, baseName(workspace)),
      ],
      columns: [
        statusMark(statusOf(process)),
        h('span', { class: 'usage', title: 'CPU' }, usage && formatPercent(usage.cpu_percent)),
        h('span', { class: 'usage memory', title: 'Memory' }, usage && formatSize(usage.memory_bytes)),
      ],
      actions: [
        ...actionsOf(app, process).map(({ verb, label, icon, run }) =>
          tool(label, icon, run, { key: verb, class: 'tool optional' }),
        ),
        dismissable && tool(`Dismiss ${name}`, closeIcon, () => stopProcesses(app, [id]), { key: 'dismiss' }),
      ],
    },
  };
}

/**
 * @param {Process} process
 * @param {string[]} words
 */
function matches(process, words) {
  if (words.length === 0) return true;
  const { id, name, kind, owner, capability, description, command, workspace, pid, ports, metadata } = process;
  const fields = [
    id,
    name,
    kind,
    owner,
    capability,
    description,
    command,
    workspace,
    pid,
    ports?.map((port) => `:${port}`),
    process.state,
    process.waiting_for_input === true ? 'waiting for input' : '',
    statusOf(process).label,
  ];
  const text = [...fields, ...Object.values(metadata ?? {}).map(formatValue)].join('\n').toLowerCase();
  return words.every((word) => text.includes(word));
}

/** @param {Process[]} processes */
function summary(processes) {
  const live = processes.filter(isLive);
  const waiting = live.filter((process) => process.waiting_for_input === true).length;
  const cpu = live.reduce((sum, { usage }) => sum + (usage?.cpu_percent ?? 0), 0);
  const memory = live.reduce((sum, { usage }) => sum + (usage?.memory_bytes ?? 0), 0);
  return [
    `${live.length.toLocaleString('en')} running`,
    waiting > 0 && `${waiting} waiting for input`,
    memory > 0 && `${formatPercent(cpu)} CPU · ${formatSize(memory)}`,
  ]
    .filter(Boolean)
    .join(' · ');
}
