/** @import { Process } from './api.js' */

/** @param {Process} process */
export function isResource({ kind }) {
  return !['command', 'terminal', 'agent', 'adopted'].includes(kind);
}

/** @param {{state?: string}} process */
export function isLive({ state = '' }) {
  return ['pending', 'running', 'stopping', 'backoff', 'watching'].includes(state);
}

/**
 * Whether anything of it is left to stop.
 * @param {Process} process
 */
export function isStoppable(process) {
  return isLive(process) || Boolean(process.leftovers?.length || process.stop_command);
}
