import { elapsed } from './clock.js';
import { build, h, render, textOf } from './dom.js';
import { count, formatDuration } from './format.js';
import { stopIcon, typeIcon } from './icons.js';
import { badge, fact, longRunningBadge, tool } from './parts.js';

/** @import { Child, Markup } from './dom.js' */
/** @import { Feedback, Question } from './feedback.js' */

/**
 * A row. Items are never changed, only replaced, so that an unchanged row costs nothing.
 * @typedef {object} Item
 * @property {string} id
 * @property {string} name
 * @property {string} agent
 * @property {string} capability
 * @property {string} type
 * @property {Child} description
 * @property {Record<string, unknown>} metadata
 * @property {number} startedAt
 * @property {number} [endedAt]
 * @property {boolean} stoppable
 * @property {Extras} [extras]
 */

/**
 * A card of rows.
 * @typedef {object} Group
 * @property {string} key
 * @property {string} title
 * @property {Child} [link]
 */

/**
 * What the dashboard adds to a row.
 * @typedef {object} Extras
 * @property {string} href Where the row leads.
 * @property {boolean} selected
 * @property {Group} group
 * @property {boolean} failing
 * @property {boolean} spared Only its own button stops it.
 * @property {string} [stopCommand] What a stop runs.
 * @property {Child} note A line of its own.
 * @property {Child} icon
 * @property {Child[]} badges
 * @property {Child[]} facts
 * @property {Child[]} columns
 * @property {string} keywords What a search finds in the columns, and other words for what the row shows.
 * @property {Child[]} actions
 * @property {Child} [stop] Takes the place of the button that stops it.
 */

/** @typedef {{stopped: number, missing: number}} Tally `missing` counts those that had left before the stop came. */
/** @typedef {(items: Item[]) => Promise<Tally>} Stopper It reports failures itself. */

// The rows that are drawn at first are shared among the agents: one busy agent
// should not bury the others, and a key press should not build a thousand rows.
const ROWS_AT_FIRST = 100;
const AGENTS_PER_STEP = 20;
const ROWS_PER_STEP = 200;
const MOST_FACTS = 5;

/** Processes grouped by agent, with the controls that stop them. */
export class ProcessList {
  element = build(h('div', { class: 'groups' }));
  /** Names the filters that the owner has applied, such as `the search “web”`. */
  filter = '';
  #stopper;
  #feedback;
  /** @type {Item[]} */
  #items = [];
  /** @type {WeakMap<Item, Markup>} */
  #rows = new WeakMap();
  /** @type {WeakMap<Item, string>} */
  #texts = new WeakMap();
  /** @type {Map<string, number>} */
  #shown = new Map();
  #agentsShown = AGENTS_PER_STEP;
  #changed;
  #headings;

  /**
   * @param {Stopper} stopper
   * @param {Feedback} feedback
   * @param {() => void} changed Asks the owner to draw again.
   * @param {Child} [headings] Names the columns that the owner adds.
   */
  constructor(stopper, feedback, changed, headings) {
    this.#headings = headings;
    this.#stopper = stopper;
    this.#feedback = feedback;
    this.#changed = changed;
  }

  /** @param {Item[]} items */
  draw(items) {
    this.#items = items;
    const groups = [...groupBy(items, (item) => groupOf(item).key).values()]
      .map((members) => ({ ...groupOf(members[0]), members, failing: members.filter(isFailing).length }))
      .sort((a, b) => Math.sign(b.failing) - Math.sign(a.failing) || a.title.localeCompare(b.title));
    const share = Math.floor(ROWS_AT_FIRST / Math.min(groups.length, AGENTS_PER_STEP));
    const crowded = items.length > ROWS_AT_FIRST;
    const hidden = groups.length - this.#agentsShown;
    const showMore = () => {
      this.#agentsShown += AGENTS_PER_STEP;
      this.#changed();
    };
    render(this.element, [
      ...groups.slice(0, this.#agentsShown).map((group) => this.#group(group, crowded ? share : Infinity)),
      hidden > 0 &&
        h('button', { key: 'more', class: 'button', onclick: showMore }, `Show more groups (${hidden} hidden)`),
    ]);
  }

  /** The button that stops everything listed, after asking. */
  stopAllButton() {
    const items = this.#items.filter(isSwept);
    const agents = new Set(items.map((item) => item.agent)).size;
    const onclick = async () => {
      const text = `This stops ${count(items.length, 'listed process', 'listed processes')} of ${count(agents, 'agent')}.`;
      const title = this.filter ? 'Stop what the filter shows?' : 'Stop everything?';
      if ((await this.#ask({ title, text, action: 'Stop all' }, items)) !== undefined) await this.stop(items);
    };
    return h('button', { class: 'button danger', disabled: items.length === 0, onclick }, stopIcon, 'Stop all');
  }

  /** @param {Item[]} items */
  async stop(items) {
    reportStop(this.#feedback, await this.#stopper(items), items.length === 1 ? items[0].name : undefined);
  }

  /**
   * @param {Question} question
   * @param {Item[]} items
   */
  #ask(question, items) {
    const commands = [...new Set(items.map((item) => item.extras?.stopCommand).filter(Boolean))];
    const named = commands.slice(0, MOST_FACTS).map((command) => `“${command}”`);
    const others = commands.length > MOST_FACTS ? ' and more' : '';
    const effects = commands.length > 0 ? ` Their stop commands are run: ${named.join(', ')}${others}.` : '';
    const caveat = this.filter && ` The list is filtered by ${this.filter}. What that hides goes on.`;
    return this.#feedback.ask({ ...question, text: question.text + effects + caveat });
  }

  /**
   * @param {string} agent
   * @param {Item[]} items
   */
  async #askToStop(agent, items) {
    const capabilities = [...groupBy(items, (item) => item.capability)];
    const scopes = capabilities.length > 1 ? capabilities.filter(([name]) => name !== '') : [];
    scopes.unshift(['Everything', items]);
    const question = {
      title: `Stop what ${agent} runs?`,
      text: scopes.length > 1 ? 'Stop everything listed, or one capability.' : `This stops ${processes(items.length)}.`,
      action: 'Stop',
      choices: scopes.map(([label, members]) => ({ label, note: processes(members.length) })),
    };
    const chosen = await this.#ask(question, items);
    if (chosen !== undefined) await this.stop(scopes[chosen][1]);
  }

  /**
   * @param {Group & {members: Item[], failing: number}} group
   * @param {number} share How many rows to show until asked for more.
   */
  #group({ key, title, link, members: items, failing }, share) {
    const stoppable = items.filter(isSwept);
    const shown = this.#shown.get(key) ?? share;
    const hidden = items.length - shown;
    const showMore = () => {
      this.#shown.set(key, shown + ROWS_PER_STEP);
      this.#changed();
    };
    const stop = { 'aria-label': `Stop processes of ${title}`, onclick: () => this.#askToStop(title, stoppable) };
    return h(
      'section',
      { key, class: 'card group', 'aria-label': title },
      h(
        'header',
        {},
        h('h2', { class: 'clip' }, title),
        h('span', { class: 'count' }, items.length),
        failing > 0 && badge(`${failing} failed`, 'bad'),
        link,
        this.#headings,
        stoppable.length > 0 && h('button', { class: 'button quiet', ...stop }, 'Stop…'),
      ),
      h(
        'ul',
        {},
        items.slice(0, shown).map((item) => this.#row(item)),
      ),
      hidden > 0 &&
        h('button', { class: 'more', onclick: showMore }, `Show more (${hidden.toLocaleString('en')} hidden)`),
    );
  }

  /**
   * Whether an item's row shows each of some words, in any case. Its running time and usage do not count.
   * @param {Item} item
   * @param {string[]} words In lower case.
   */
  shows(item, words) {
    const text =
      this.#texts.get(item) ?? textOf([groupOf(item).title, about(item), item.extras?.keywords]).toLowerCase();
    this.#texts.set(item, text);
    return words.every((word) => text.includes(word));
  }

  /** @param {Item} item */
  #row(item) {
    const markup = this.#rows.get(item) ?? row(item, () => this.stop([item]));
    this.#rows.set(item, markup);
    return markup;
  }
}

/**
 * @param {Feedback} feedback
 * @param {Tally} tally
 * @param {string} [name] That of the process, if only one was asked to stop.
 */
export function reportStop(feedback, { stopped, missing }, name) {
  if (stopped > 0) feedback.say(`Stopped ${name ?? processes(stopped)}`);
  if (missing > 0) feedback.say(`Did not stop ${name ?? processes(missing)}, which had already left the list`);
}

/**
 * @param {Item} item
 * @param {() => void} stop
 */
function row(item, stop) {
  const { id, name, type, startedAt, endedAt, stoppable, extras } = item;
  return h(
    'li',
    { key: id, class: stoppable ? 'row' : 'row ended', 'data-id': id },
    h('span', { class: 'tile', role: 'img', 'aria-label': type, title: type }, extras?.icon ?? typeIcon(type)),
    about(item),
    extras?.columns,
    h(
      'span',
      { class: 'time', title: 'Running time' },
      endedAt ? formatDuration(endedAt - startedAt) : elapsed(startedAt),
    ),
    h(
      'div',
      { class: 'actions' },
      extras?.actions,
      extras?.stop || (stoppable && tool(`Stop ${name}`, stopIcon, stop, { key: 'stop', class: 'tool danger' })),
    ),
  );
}

/** @param {Item} item */
function about({ name, capability, description, metadata, extras }) {
  const { isLongRunning, ...rest } = metadata;
  const entries = Object.entries(rest);
  const facts = [
    ...(extras?.facts ?? []),
    ...entries.slice(0, MOST_FACTS).map(([key, value]) => fact(key, value)),
    entries.length > MOST_FACTS && h('span', { class: 'muted' }, `${entries.length - MOST_FACTS} more`),
  ];
  const link = extras && { href: extras.href, 'aria-current': extras.selected ? 'true' : undefined };
  return h(
    'div',
    { class: 'about' },
    h(
      'div',
      { class: 'title' },
      h(link ? 'a' : 'span', { class: 'name clip', ...link }, name),
      capability !== name && capability && badge(capability, '', 'Capability'),
      isLongRunning === true && longRunningBadge,
      extras?.badges,
    ),
    h('div', { class: 'facts' }, description && h('span', { class: 'description clip' }, description), facts),
    extras?.note,
  );
}

/**
 * @param {Item} item
 * @returns {Group}
 */
function groupOf({ agent, extras }) {
  return extras?.group ?? { key: agent, title: agent };
}

/** @param {Item} item */
function isFailing({ extras }) {
  return extras?.failing;
}

/**
 * Whether a stop of many takes it.
 * @param {Item} item
 */
function isSwept({ stoppable, extras }) {
  return stoppable && !extras?.spared;
}

/** @param {number} n */
function processes(n) {
  return count(n, 'process', 'processes');
}

/**
 * @param {Item[]} items
 * @param {(item: Item) => string} keyOf
 */
function groupBy(items, keyOf) {
  /** @type {Map<string, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}
