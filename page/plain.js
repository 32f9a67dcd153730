/** @import { Metadata, ProcessRecord } from './registry.js' */

// In characters. At six bytes each, the worst that JSON does, this stays within the daemon's limit.
const BUDGET = 2500;
const LONGEST_TEXT = 500;
const DEEPEST = 4;

/**
 * Copies metadata into a small value that JSON can hold, whatever it contained:
 * cycles, elements, functions, big integers or getters that throw.
 * @param {Metadata} metadata
 * @returns {Record<string, unknown>}
 */
export function plain(metadata) {
  let left = BUDGET;

  /** @param {string} text */
  const clip = (text) => {
    const room = Math.max(0, Math.min(left, LONGEST_TEXT));
    left -= Math.min(text.length, room) + 1;
    return text.length > room ? `${text.slice(0, room)}…` : text;
  };

  /**
   * @param {any} object
   * @param {object[]} parents
   * @returns {[string, unknown][]}
   */
  const entries = (object, parents) => {
    /** @type {[string, unknown][]} */
    const copied = [];
    for (const key of Object.keys(object)) {
      if (left <= 0) break;
      const name = clip(key);
      try {
        if (object[key] !== undefined) copied.push([name, copy(object[key], [...parents, object])]);
      } catch {
        copied.push([name, clip('[unreadable]')]);
      }
    }
    return copied;
  };

  /**
   * @param {any} value
   * @param {object[]} parents
   * @returns {unknown}
   */
  const copy = (value, parents) => {
    if (value === null || typeof value === 'boolean' || Number.isFinite(value)) {
      left -= 4;
      return value;
    }
    if (typeof value === 'function') return clip('[function]');
    if (typeof value !== 'object') return clip(String(value));
    if (parents.includes(value)) return clip('[circular]');
    if (parents.length > DEEPEST) return clip('…');
    if (value === globalThis) return clip('window');
    if (typeof value.nodeName === 'string')
      return clip(value.nodeName.toLowerCase() + (value.id ? `#${value.id}` : ''));
    if (value instanceof Error || value instanceof RegExp) return clip(String(value));
    if (value instanceof Map) return copy(Object.fromEntries(value), [...parents, value]);
    if (value instanceof Set) return copy([...value], [...parents, value]);
    if (typeof value.toJSON === 'function') return copy(value.toJSON(), [...parents, value]);
    const copied = entries(value, parents);
    return Array.isArray(value) ? copied.map((entry) => entry[1]) : Object.fromEntries(copied);
  };

  return Object.fromEntries(entries(metadata, []));
}

/**
 * A record as it is shown and sent.
 * @param {ProcessRecord} record
 */
export function summarise(record) {
  const { description = '', startTime, ...metadata } = plain(record.metadata);
  const valid = typeof startTime === 'number' && startTime > 0 && startTime <= record.registeredAt;
  return {
    description: typeof description === 'string' ? description : JSON.stringify(description),
    startedAt: valid ? startTime : record.registeredAt,
    metadata,
  };
}

/**
 * The message of anything that can be thrown.
 * @param {unknown} error
 */
export function messageOf(error) {
  const copied = plain({ error: error instanceof Error ? error.message : error }).error;
  return (typeof copied === 'string' ? copied : JSON.stringify(copied)) || 'unknown error';
}
