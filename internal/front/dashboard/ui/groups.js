import { h } from '../../../../page/view/dom.js';
import { filters, workspaceName } from './filters.js';

/** @import { Group } from '../../../../page/view/list.js' */
/** @import { Process } from './api.js' */

/**
 * Names each workspace by its folder, or by its whole path where two folders have one name.
 * @param {Iterable<string>} workspaces
 */
export function nameWorkspaces(workspaces) {
  const paths = [...new Set(workspaces)].sort();
  const names = paths.map(workspaceName);
  const isUnique = (/** @type {string} */ name) => names.indexOf(name) === names.lastIndexOf(name);
  return new Map(paths.map((path, i) => [path, isUnique(names[i]) ? names[i] : path]));
}

/**
 * Says which card each of some processes is listed on: its worktree's or its agent's, as the filters ask.
 * @param {Process[]} processes
 * @returns {(process: Process) => Group}
 */
export function grouping(processes) {
  if (filters.group === 'worktree') {
    const names = nameWorkspaces(processes.map(({ workspace }) => workspace));
    return ({ workspace }) => ({
      key: workspace,
      title: names.get(workspace) ?? workspace,
      link: workspace && h('a', { class: 'merged', href: mergedLogAddress(workspace) }, 'Merged log'),
    });
  }
  /** @type {Map<string, Set<string>>} */
  const sessions = new Map();
  for (const { owner, session } of processes) {
    if (session) sessions.set(owner, (sessions.get(owner) ?? new Set()).add(session));
  }
  return ({ owner, session = '' }) => {
    // Numbered by their first listed processes.
    const siblings = [...(sessions.get(owner) ?? [])];
    if (!session || siblings.length < 2) return { key: owner, title: owner };
    return { key: `${owner} ${session}`, title: `${owner}, session ${siblings.indexOf(session) + 1}` };
  };
}

/** @param {string} workspace */
export function mergedLogAddress(workspace) {
  return `#/log?${new URLSearchParams({ workspace })}`;
}
