import { h } from '../../../../page/view/dom.js';
import { closeIcon } from '../../../../page/view/icons.js';
import { tool } from '../../../../page/view/parts.js';
import { filters } from './filters.js';
import { baseName, formatPercent, formatSize, inOrder } from './format.js';
import { icons } from './icons.js';
import { actionsOf, killOf, stopProcesses } from './process-actions.js';
import { badgesOf, iconOf, keptMark, linksOf, reasonLine, titleOf } from './process-parts.js';
import { isLive, isStoppable } from './process-state.js';
import { isFailing, statusOf } from './process-status.js';
import { statusMark } from './widgets.js';

/** @import { Group, Item } from '../../../../page/view/list.js' */
/** @import { Process } from './api.js' */
/** @import { App } from './app.js' */

/**
 * Where a row stands.
 * @typedef {object} Setting
 * @property {Group} group
 * @property {boolean} selected
 * @property {'' | 'workspace' | 'owner'} label What the row must say of itself, since its card does not.
 */

/**
 * @param {App} app
 * @param {Process} process
 * @param {Setting} setting
 * @returns {Item}
 */
export function rowOf(app, process, { group, selected, label }) {
  const { id, workspace, owner, ended_at: endedAt, stop_command: stopCommand } = process;
  const command = inOrder(process.command ?? '');
  const name = titleOf(process);
  const stoppable = isStoppable(process);
  const usage = stoppable ? process.usage : undefined;
  const kill = killOf(app, process);
  const status = statusOf(process);
  const failing = isFailing(process);
  const adopted = process.kind === 'adopted';
  // It may be the person's own editor or browser, which an agent merely opened.
  const spared = adopted && process.lifetime === 'keep';
  return {
    id,
    name,
    agent: owner,
    capability: process.capability,
    type: process.kind,
    description: (!adopted && process.description) || (command !== name && command && h('code', {}, command)),
    // A declared process's metadata is tend's own bookkeeping, which only the details show.
    metadata: process.metadata?.project && process.metadata.settings ? {} : (process.metadata ?? {}),
    startedAt: Date.parse(process.started_at),
    endedAt: endedAt && !isLive(process) ? Date.parse(endedAt) : undefined,
    stoppable,
    extras: {
      href: `#/processes/${id}`,
      selected,
      group,
      failing,
      spared,
      stopCommand: stopCommand && inOrder(stopCommand),
      icon: iconOf(process),
      badges: [...linksOf(process), ...badgesOf(process)],
      facts: [
        label === 'workspace' &&
          workspace &&
          h('span', { class: 'tag clip', title: workspace }, icons.folder, baseName(workspace)),
        label === 'owner' && h('span', { class: 'tag clip' }, icons.agent, owner),
        keptMark(process),
        spared && stoppable && h('span', { class: 'tag', title: process.description }, 'Stop all leaves it'),
        stopCommand && h('span', { class: 'tag clip' }, 'Stop runs ', h('code', {}, inOrder(stopCommand))),
      ],
      note: reasonLine(process),
      columns: [
        statusMark(status),
        h('span', { class: 'usage', title: 'CPU' }, usage && formatPercent(usage.cpu_percent)),
        h('span', { class: 'usage memory', title: 'Memory' }, usage && formatSize(usage.memory_bytes)),
      ],
      keywords: failing ? `${status.label} failed` : status.label,
      stop: kill && tool(kill.label, kill.icon, kill.run, { key: 'kill', class: 'tool danger' }),
      actions: [
        ...actionsOf(app, process).map(({ verb, label, icon, run, disabled }) =>
          tool(label, icon, run, { key: verb, class: 'tool optional', disabled }),
        ),
        !stoppable &&
          !filters.history &&
          tool(`Dismiss ${name}`, closeIcon, () => stopProcesses(app, [id]), { key: 'dismiss' }),
      ],
    },
  };
}
