// How a process looks, in its row and in its detail view.

import { remaining } from '../../../../page/view/clock.js';
import { h } from '../../../../page/view/dom.js';
import { count } from '../../../../page/view/format.js';
import { typeIcon } from '../../../../page/view/icons.js';
import { badge } from '../../../../page/view/parts.js';
import { isLive, isResource, isStoppable } from './process-state.js';
import { isFailing, reasonOf } from './process-status.js';
import { inOrder } from './format.js';
import { icons } from './icons.js';

/** @import { Process } from './api.js' */

const VERDICTS = new Map([
  ['pass', badge('verdict: pass', 'good', 'Its last cycle passed')],
  ['fail', badge('verdict: fail', 'bad', 'Its last cycle failed')],
  ['unknown', badge('verdict: unknown', '', 'No finished cycle has judged the files as they are')],
]);

/** @param {Process} process */
export function titleOf(process) {
  if (process.name !== process.id) return inOrder(process.name);
  return inOrder(isResource(process) ? process.capability || process.kind : process.command || process.id);
}

/** @param {Process} process */
export function iconOf(process) {
  return isResource(process) ? typeIcon(process.kind) : (icons[/** @type {'command'} */ (process.kind)] ?? icons.command);
}

/** @param {Process} process */
export function reasonLine(process) {
  const reason = inOrder(reasonOf(process));
  return reason && h('div', { class: isFailing(process) ? 'reason cause' : 'reason', title: reason }, reason);
}

/** @param {Process} process */
export function keptMark(process) {
  const kept = process.lifetime === 'keep' && isStoppable(process) && !isResource(process) && process.kind !== 'agent';
  return kept && h('span', { class: 'tag', title: 'It runs until it is stopped' }, icons.keep, 'kept');
}

/** @param {Process} process */
export function badgesOf(process) {
  const { foreground, monitors = [], leftovers, restarts, verdict, kind, ends_at: endsAt } = process;
  const armed = monitors.filter((monitor) => !monitor.retired);
  const matches = armed.reduce((sum, monitor) => sum + monitor.total, 0);
  const filters = armed.map((monitor) => monitor.filter).join('\n');
  return [
    verdict && VERDICTS.get(verdict),
    kind === 'adopted' && badge('adopted', 'info', 'Its agent started it in a shell of its own, and tend found it'),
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
export function linksOf({ ports, url }) {
  // By name, since a dev server may listen on ::1 alone.
  const host = location.hostname === '127.0.0.1' ? 'localhost' : location.hostname;
  const link = (/** @type {string} */ href, /** @type {string} */ text) =>
    h('a', { class: 'port clip', href, target: '_blank', rel: 'noreferrer' }, text);
  return [
    url?.startsWith('http://') && link(url, url.slice('http://'.length)),
    ...(ports ?? []).map((port) => link(`http://${host}:${port}/`, `:${port}`)),
  ];
}
