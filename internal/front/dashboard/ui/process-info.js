import { h } from '../../../../page/view/dom.js';
import { count, formatValue } from '../../../../page/view/format.js';
import { badge } from '../../../../page/view/parts.js';
import { isLive, isResource } from './process-state.js';
import { formatExit, formatSize, formatTime, inOrder } from './format.js';
import { definitions } from './widgets.js';

/** @import { Child } from '../../../../page/view/dom.js' */
/** @import { Event, Member, MonitorStatus, Process } from './api.js' */

const MOST_MEMBERS = 300;

/**
 * Everything that is known of a process, but its output.
 * @param {Process} process
 * @param {Member[]} tree
 * @param {Event[]} events Newest first.
 */
export function processInfo(process, tree, events) {
  const { exit, ended_at: endedAt, monitors = [] } = process;
  const metadata = Object.entries(process.metadata ?? {});
  const lifetime = process.lifetime === 'keep' ? 'Until it is stopped' : 'Ends with its agent';
  const facts = definitions([
    ['Description', process.description],
    ['Command', code(process.command)],
    ['Stop command', code(process.stop_command ?? '')],
    ['Directory', code(process.cwd)],
    ['Workspace', code(process.workspace)],
    ['Agent', process.owner],
    ['Capability', process.capability],
    ['Kind', process.kind],
    ['Lifetime', isLive(process) && !isResource(process) && lifetime],
    ['Started', formatTime(process.started_at)],
    ['Ended', endedAt && formatTime(endedAt)],
    ['Exit', exit && formatExit(exit)],
    ['Health check', code(process.health_error ?? '')],
    ['Queue', process.queue],
    ['Since last run', process.since_last_run],
    ['Log', code(process.log_path)],
    ['Id', code(process.id)],
  ]);
  return h(
    'div',
    { class: 'info-pane', tabindex: 0 },
    tree.length > 0 && section('Process tree', treeTable(tree, process.leftovers ?? [])),
    monitors.length > 0 && section('Monitors', ...monitors.map(monitorView)),
    events.length > 0 && section('Events', h('ul', { class: 'events' }, events.map(eventView))),
    section('About', facts),
    metadata.length > 0 && section('Metadata', definitions(metadata.map(([key, value]) => [key, formatValue(value)]))),
  );
}

/** @param {string} text */
function code(text) {
  return text && h('code', {}, text);
}

/**
 * @param {string} title
 * @param {...Child} content
 */
function section(title, ...content) {
  return h('section', { key: title }, h('h2', {}, title), content);
}

/**
 * @param {Member[]} tree
 * @param {number[]} leftovers
 */
function treeTable(tree, leftovers) {
  const members = tree.slice(0, MOST_MEMBERS);
  /**
   * @param {Member} member
   * @param {number} depth
   * @returns {Child[]}
   */
  const branch = ({ pid, command, cpu_seconds: cpu, memory_bytes: memory }, depth) => [
    h(
      'tr',
      { key: pid },
      h(
        'td',
        {
          class: depth > 0 ? 'clip child' : 'clip',
          title: command,
          style: { paddingLeft: `${Math.max(Math.min(depth, 8) - 1, 0) * 16}px` },
        },
        leftovers.includes(pid) && badge('leftover', 'warn'),
        code(command),
      ),
      h('td', {}, pid),
      h('td', {}, `${cpu.toFixed(1)}s`),
      h('td', {}, formatSize(memory)),
    ),
    ...members
      .filter((other) => other.parent === pid && other.pid !== pid)
      .flatMap((child) => branch(child, depth + 1)),
  ];
  const roots = members.filter(({ parent }) => !members.some(({ pid }) => pid === parent));
  return h(
    'table',
    { class: 'tree' },
    tree.length > members.length && h('caption', { class: 'muted' }, `The first ${members.length} of ${tree.length}`),
    h(
      'thead',
      {},
      h(
        'tr',
        {},
        ['Command', 'PID', 'CPU time', 'Memory'].map((title) => h('th', {}, title)),
      ),
    ),
    h(
      'tbody',
      {},
      roots.flatMap((root) => branch(root, 0)),
    ),
  );
}

/** @param {Event} event */
function eventView({ seq, time, message, cause, lines = [] }) {
  const output = [cause, ...lines.map(({ text }) => text)].filter(Boolean).join('\n');
  return h(
    'li',
    { key: seq },
    h('span', { class: 'muted' }, formatTime(time)),
    h('div', {}, h('p', {}, inOrder(message)), output && h('pre', { class: 'muted' }, inOrder(output))),
  );
}

/** @param {MonitorStatus} monitor */
function monitorView({ filter, filter_exclude: exclude, owner, retired, total, dropped, recent = [] }) {
  const tally = [count(total, 'match', 'matches'), dropped > 0 && `${dropped} dropped`, `for ${owner}`];
  return h(
    'div',
    { class: 'monitor' },
    h(
      'div',
      { class: 'title' },
      exclude && 'all but',
      code(filter),
      retired && badge('retired'),
      h('span', { class: 'muted' }, tally.filter(Boolean).join(' · ')),
    ),
    recent.length > 0 && h('pre', {}, recent.join('\n')),
  );
}
