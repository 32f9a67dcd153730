/** @import { ProcessRecord, Registry } from './registry.js' */

/**
 * A registry's records under the ids that views know them by. A timeout that re-arms
 * itself keeps its first id there, so that a stop reaches whichever one is armed by then.
 * @param {Registry} registry
 * @returns {Map<string, ProcessRecord>}
 */
export function bySeries(registry) {
  return new Map(registry.list().map((record) => [record.series ?? record.id, record]));
}

/**
 * Finds the record that a view knows by an id.
 * @param {Registry} registry
 * @param {string} id
 */
export function latestOf(registry, id) {
  return registry.get(id) ?? bySeries(registry).get(id);
}
