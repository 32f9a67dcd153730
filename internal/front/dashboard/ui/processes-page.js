import { h } from '../../../../page/view/dom.js';
import { count } from '../../../../page/view/format.js';
import { sproutIcon } from '../../../../page/view/icons.js';
import { ProcessList } from '../../../../page/view/list.js';
import { emptyState } from '../../../../page/view/parts.js';
import { Attention } from './attention.js';
import { BudgetCard } from './budget.js';
import { describeFilters, filters, searchWords, setFilters } from './filters.js';
import { formatPercent, formatSize } from './format.js';
import { grouping, mergedLogAddress, nameWorkspaces } from './groups.js';
import { icons } from './icons.js';
import { stopProcesses } from './process-actions.js';
import { rowOf } from './process-row.js';
import { isStoppable } from './process-state.js';
import { isAsking, isFailing } from './process-status.js';
import { button, checkbox, errorState, searchBox, select } from './widgets.js';

/** @import { Item } from '../../../../page/view/list.js' */
/** @import { Process } from './api.js' */
/** @import { App } from './app.js' */
/** @import { Setting } from './process-row.js' */

// No path can be this.
const EVERYWHERE = '\0';

/** @type {[string, string][]} */
const GROUPINGS = [
  ['agent', 'By agent'],
  ['worktree', 'By worktree'],
];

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
  #attention;
  #budget;
  /** @type {WeakMap<Process, {variant: string, item: Item}>} */
  #items = new WeakMap();

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
    this.#attention = new Attention(app);
    this.#budget = new BudgetCard(app);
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
    const several = workspace === undefined && workspaces.size - Number(workspaces.has('')) > 1;
    const label = filters.group === 'worktree' ? 'owner' : several ? 'workspace' : '';
    const { id: selected } = this.#app.place;
    const groupOf = grouping(all);
    const itemOf = (/** @type {Process} */ process) =>
      this.#item(process, { group: groupOf(process), selected: process.id === selected, label });
    const words = searchWords();
    const shown = all
      .filter((process) => workspace === undefined || process.workspace === workspace)
      .filter((process) => words.length === 0 || this.#list.shows(itemOf(process), words));
    this.#list.filter = describeFilters();
    this.#list.draw(inOrderOfInterest(shown).map(itemOf));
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
      // The history has failures that were dismissed.
      !filters.history && this.#attention.view(shown),
      (all.length > 0 || this.#budget.hasLine) && this.#budget.view(),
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
    const { search = '', workspace: chosen = EVERYWHERE, group = 'agent', history } = filters;
    const names = nameWorkspaces(chosen === EVERYWHERE ? workspaces : [...workspaces, chosen]);
    const paths = chosen === EVERYWHERE ? [...workspaces].filter(Boolean) : [chosen];
    const only = paths.length === 1 && paths[0];
    const showHistory = (/** @type {boolean} */ checked) => {
      this.#filter({ history: checked ? 'on' : undefined });
      this.#app.processes.watch();
    };
    return h(
      'div',
      { class: 'filters', role: 'search' },
      searchBox('Search processes', search, (text) => this.#filter({ search: text || undefined }), h('kbd', {}, '/')),
      select('Workspace', chosen, [[EVERYWHERE, 'All workspaces'], ...names], (value) =>
        this.#filter({ workspace: value === EVERYWHERE ? undefined : value }),
      ),
      select('Group by', group, GROUPINGS, (value) => this.#filter({ group: value })),
      only && group !== 'worktree' && h('a', { class: 'button', href: mergedLogAddress(only) }, 'Merged log'),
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
   * @param {Setting} setting
   */
  #item(process, setting) {
    const { group, selected, label } = setting;
    const variant = `${selected} ${label} ${filters.history} ${group.key} ${group.title}`;
    let cached = this.#items.get(process);
    if (cached?.variant !== variant) {
      cached = { variant, item: rowOf(this.#app, process, setting) };
      this.#items.set(process, cached);
    }
    return cached.item;
  }
}

/**
 * Failures come first, and what has ended last; both of those newest first.
 * @param {Process[]} processes Oldest first.
 */
function inOrderOfInterest(processes) {
  const others = processes.filter((process) => !isFailing(process));
  return [
    ...processes.filter(isFailing).reverse(),
    ...others.filter(isStoppable),
    ...others.filter((process) => !isStoppable(process)).reverse(),
  ];
}

/** @param {Process[]} processes */
function summary(processes) {
  const live = processes.filter((process) => isStoppable(process) && !process.turn);
  const queued = processes.filter(({ turn }) => turn).length;
  const waiting = live.filter(isAsking).length;
  const failing = processes.filter(isFailing).length;
  const adopted = live.filter(({ kind }) => kind === 'adopted').length;
  const cpu = live.reduce((sum, { usage }) => sum + (usage?.cpu_percent ?? 0), 0);
  const memory = live.reduce((sum, { usage }) => sum + (usage?.memory_bytes ?? 0), 0);
  return [
    `${live.length.toLocaleString('en')} running`,
    failing > 0 && `${failing} failed`,
    waiting > 0 && `${waiting} waiting for input`,
    queued > 0 && `${queued} queued`,
    adopted > 0 && `${adopted} adopted`,
    memory > 0 && `${formatPercent(cpu)} CPU · ${formatSize(memory)}`,
  ]
    .filter(Boolean)
    .join(' · ');
}
