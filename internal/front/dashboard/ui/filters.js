import { baseName } from './format.js';

/**
 * What narrows and arranges the list of processes. It lives in the page's address, and so survives a reload.
 * @typedef {object} Filters
 * @property {string} [search]
 * @property {string} [workspace] The empty string is the workspace of tabs and supervised agents.
 * @property {string} [history] Set to list the processes that have left the list too.
 * @property {string} [group] `worktree`, or else rows are grouped by agent.
 */

/** @type {Filters} */
export const filters = Object.fromEntries(new URLSearchParams(location.search));

/** @param {Filters} changes An undefined value removes a filter. */
export function setFilters(changes) {
  const entries = Object.entries(Object.assign(filters, changes)).filter(([, value]) => value !== undefined);
  history.replaceState(null, '', `?${new URLSearchParams(entries)}${location.hash}`);
}

/** The words that a row must show. An address on this machine stands for its port. */
export function searchWords() {
  const words = (filters.search ?? '').toLowerCase().split(/\s+/).filter(Boolean);
  return words.map((word) =>
    word.replace(/^(?:https?:\/\/)?([^/]*:\d+)(?:\/.*)?$/, '$1').replace(/^(?:localhost|127\.0\.0\.1|\[::1\]):/, ':'),
  );
}

/** @param {string} workspace */
export function workspaceName(workspace) {
  return baseName(workspace) || 'Tabs and agents';
}

/** Names the filters that hide something, for a sentence. */
export function describeFilters() {
  const { search = '', workspace } = filters;
  return [
    search.trim() && `the search “${search.trim()}”`,
    workspace !== undefined && `the workspace “${workspaceName(workspace)}”`,
  ]
    .filter(Boolean)
    .join(' and ');
}
