import { h } from '../../../../page/view/dom.js';
import { filters, workspaceName } from './filters.js';

/** @import { Group } from '../../../../page/view/list.js' */
/** @import { Process } from './api.js' */

/**
 * Each agent's sessions, in the order in which the page met them. They are remembered
 * while any is listed, so that a session's number never passes to another.
 * @type {Map<string, string[]>}
 */
let sessions = new Map();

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
  const listed = new Map();
  for (const { owner, session } of processes) {
    if (session) listed.set(owner, (listed.get(owner) ?? new Set()).add(session));
  }
  sessions = new Map([...listed].map(([owner, now]) => [owner, [...new Set([...(sessions.get(owner) ?? []), ...now])]]));
  return ({ owner, session }) => {
    const now = listed.get(owner);
    // What no session is known for, such as an adopted process, goes with the only one.
    const own = session ?? (now?.size === 1 ? [...now][0] : '');
    const all = sessions.get(owner) ?? [];
    const title = own && all.length > 1 ? `${owner}, session ${all.indexOf(own) + 1}` : owner;
    return { key: `${owner} ${own}`, title };
  };
}

/** @param {string} workspace */
export function mergedLogAddress(workspace) {
  return `#/log?${new URLSearchParams({ workspace })}`;
}
