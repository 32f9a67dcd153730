// How a process looks, in its row and in its detail view.

import { remaining } from '../../../../page/view/clock.js';
import { h } from '../../../../page/view/dom.js';
import { count } from '../../../../page/view/format.js';
import { typeIcon } from '../../../../page/view/icons.js';
import { badge } from '../../../../page/view/parts.js';
import { isLive, isResource } from './process-state.js';
import { inOrder } from './format.js';
import { icons } from './icons.js';

/** @import { Exit, Process } from './api.js' */

/** @param {Process} process */
export function titleOf(process) {
  if (process.name !== process.id) return inOrder(process.name);
  return inOrder(isResource(process) ? process.capability || process.kind : process.command || process.id);
}

/** @param {Process} process */
export function iconOf(process) {
  return isResource(process) ? typeIcon(process.kind) : icons[/** @type {'command'} */ (process.kind)];
}

/** @param {Partial<Process> & {exit?: Exit}} process */
export function statusOf({ state, exit, ready, healthy, waiting_for_input: waiting, hidden_input: hidden }) {
  switch (state) {
    case 'running':
      if (waiting === 'maybe') return { label: 'May need input', tone: 'warn' };
      if (waiting) return { label: hidden ? 'Needs password' : 'Needs input', tone: 'warn' };
      if (healthy === false) return { label: 'Unhealthy', tone: 'bad' };
      return { label: ready ? 'Ready' : 'Running', tone: 'good' };
    case 'pending':
      return { label: 'Pending', tone: 'info' };
    case 'stopping':
      return { label: 'Stopping', tone: 'warn' };
    case 'backoff':
      return { label: 'Restarting', tone: 'warn' };
    case 'exited':
      if (exit?.code === 0) return { label: 'Finished', tone: '' };
      return { label: exit?.code ? `Exited ${exit.code}` : exit?.signal || 'Exited', tone: 'bad' };
    case 'stopped':
      if (exit?.reason === 'timeout') return { label: 'Timed out', tone: 'bad' };
      if (exit?.reason === 'memory_limit') return { label: 'Out of memory', tone: 'bad' };
      return { label: 'Stopped', tone: '' };
    case 'failed':
      return { label: exit?.reason === 'crash_loop' ? 'Crash loop' : 'Failed', tone: 'bad' };
    default:
      return { label: state === 'lost' ? 'Lost' : String(state), tone: 'bad' };
  }
}

/** @param {Process} process */
export function badgesOf(process) {
  const { foreground, monitors = [], leftovers, restarts, ends_at: endsAt } = process;
  const armed = monitors.filter((monitor) => !monitor.retired);
  const matches = armed.reduce((sum, monitor) => sum + monitor.total, 0);
  const filters = armed.map((monitor) => monitor.filter).join('\n');
  return [
    foreground && badge('foreground', 'info', 'Its caller is blocked until it ends'),
    armed.length > 0 &&
      badge(`${count(armed.length, 'monitor')} · ${count(matches, 'match', 'matches')}`, 'info', filters),
    leftovers?.length
      ? badge(count(leftovers.length, 'leftover'), 'warn', `Still running: ${leftovers.join(', ')}`)
      : null,
    restarts > 0 && badge(count(restarts, 'restart')),
    endsAt && isLive(process) && badge(['ends in ', remaining(Date.parse(endsAt))], 'warn', 'Its agent has gone'),
  ];
}

/** @param {Process} process */
export function portLinks({ ports }) {
  // By name, since a dev server may listen on ::1 alone.
  const host = location.hostname === '127.0.0.1' ? 'localhost' : location.hostname;
  return (ports ?? []).map((port) =>
    h('a', { class: 'port', href: `http://${host}:${port}/`, target: '_blank', rel: 'noreferrer' }, `:${port}`),
  );
}
