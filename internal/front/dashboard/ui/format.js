/** @import { Exit } from './api.js' */

/** @param {number} bytes */
export function formatSize(bytes) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  const size = bytes / 1024 ** power;
  return `${size.toFixed(power > 0 && size < 10 ? 1 : 0)} ${units[power]}`;
}

/** @param {number} percent */
export function formatPercent(percent) {
  return `${percent.toFixed(percent > 0 && percent < 10 ? 1 : 0)}%`;
}

/**
 * A time of day, with its date unless that is today.
 * @param {string} time
 */
export function formatTime(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(undefined, { dateStyle: today ? undefined : 'medium', timeStyle: 'medium' });
}

/** @param {Exit} exit */
export function formatExit({ code, signal, reason, by, error }) {
  const why = [reason.replace('_', ' '), by && `by ${by}`].filter(Boolean).join(' ');
  const how = [why, code === null ? signal : `code ${code}`].filter(Boolean).join(', ');
  return [how, error].filter(Boolean).join(': ');
}

/**
 * The last part of a path.
 * @param {string} path
 */
export function baseName(path) {
  return path.split(/[/\\]/).findLast(Boolean) ?? path;
}

/**
 * Spells out the characters that are invisible or reorder text: the person must see what they allow.
 * @param {string} text
 */
export function reveal(text) {
  return text.replace(/[\p{Cc}\p{Cf}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/**
 * Spells out only those that reorder it, with which a name could pass for another.
 * @param {string} text
 */
export function inOrder(text) {
  return text.replace(/\p{Bidi_Control}/gu, reveal);
}
