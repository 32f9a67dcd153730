import { h } from '../../../../page/view/dom.js';
import { count } from '../../../../page/view/format.js';
import { closeIcon, sproutIcon } from '../../../../page/view/icons.js';
import { ProcessList } from '../../../../page/view/list.js';
import { emptyState, tool } from '../../../../page/view/parts.js';
import { isLive, isStoppable } from './process-state.js';
import { describeFilters, filters, searchWords, setFilters, workspaceName } from './filters.js';
import { baseName, formatPercent, formatSize, inOrder } from './format.js';
import { icons } from './icons.js';
import { actionsOf, killOf, stopProcesses } from './process-actions.js';
import { badgesOf, iconOf, portLinks, statusOf, titleOf } from './process-parts.js';
import { button, checkbox, errorState, searchBox, statusMark } from './widgets.js';

/** @import { Item } from '../../../../page/view/list.js' */
/** @import { Process } from './api.js' */
/** @import { App } from './app.js' */

// No path can be this.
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
    const { workspace } = filters;
    const labelled = workspace === undefined && workspaces.size - Number(workspaces.has('')) > 1;
    const { id: selected } = this.#app.place;
    const itemOf = (/** @type {Process} */ process) => this.#item(process, process.id === selected, labelled);
    const words = searchWords();
    const shown = all
      .filter((process) => workspace === undefined || process.workspace === workspace)
      .filter((process) => words.length === 0 || this.#list.shows(itemOf(process), words));
    const ordered = [...shown.filter(isStoppable), ...shown.filter((process) => !isStoppable(process)).reverse()];
    this.#list.filter = describeFilters();
    this.#list.draw(ordered.map(itemOf));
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
      const clear = button('Clear filters', () => this.#filter({ search: undefined, workspace: undefined }));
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
    const { search = '', workspace: chosen = EVERYWHERE, history } = filters;
    const paths = [...new Set([...workspaces, chosen])].filter((path) => path !== EVERYWHERE).sort();
    const names = paths.map(workspaceName);
    const options = paths.map((path, i) => {
      const ambiguous = names.indexOf(names[i]) !== names.lastIndexOf(names[i]);
      return h('option', { key: path, value: path }, ambiguous ? path : names[i]);
    });
    const onchange = (/** @type {{target: HTMLSelectElement}} */ { target: { value } }) =>
      this.#filter({ workspace: value === EVERYWHERE ? undefined : value });
    const showHistory = (/** @type {boolean} */ checked) => {
      this.#filter({ history: checked ? 'on' : undefined });
      this.#app.processes.watch();
    };
    return h(
      'div',
      { class: 'filters', role: 'search' },
      searchBox('Search processes', search, (text) => this.#filter({ search: text || undefined }), h('kbd', {}, '/')),
      h(
        'span',
        { class: 'select' },
        h(
          'select',
          { 'aria-label': 'Workspace', value: chosen, onchange },
          h('option', { value: EVERYWHERE }, 'All workspaces'),
          options,
        ),
      ),
      checkbox('Show history', Boolean(history), showHistory),
    );
  }

  /** @param {import('./filters.js').Filters} changes */
  #filter(changes) {
    setFilters(changes);
    this.#app.changed();
  }

  /**
   * @param {Process} process
   * @param {boolean} selected
   * @param {boolean} labelled
   */
  #item(process, selected, labelled) {
    const variant = `${selected} ${labelled} ${filters.history}`;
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
  const usage = isStoppable(process) ? process.usage : undefined;
  const dismissable = !isStoppable(process) && !filters.history;
  const kill = killOf(app, process);
  const status = statusOf(process);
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
        statusMark(status),
        h('span', { class: 'usage', title: 'CPU' }, usage && formatPercent(usage.cpu_percent)),
        h('span', { class: 'usage memory', title: 'Memory' }, usage && formatSize(usage.memory_bytes)),
      ],
      keywords: status.tone === 'bad' ? `${status.label} failed` : status.label,
      stop: kill && tool(kill.label, kill.icon, kill.run, { key: 'kill', class: 'tool danger' }),
      actions: [
        ...actionsOf(app, process).map(({ verb, label, icon, run, disabled }) =>
          tool(label, icon, run, { key: verb, class: 'tool optional', disabled }),
        ),
        dismissable && tool(`Dismiss ${name}`, closeIcon, () => stopProcesses(app, [id]), { key: 'dismiss' }),
      ],
    },
  };
}

/** @param {Process[]} processes */
function summary(processes) {
  const live = processes.filter(isStoppable);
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
