// Words and colours for the status that the daemon gives a process.

/** @import { Exit, Process, ProcessStatus } from './api.js' */

/** @typedef {{label: string, tone: '' | 'good' | 'warn' | 'bad' | 'info'}} Look */

/** @type {Partial<Record<ProcessStatus, Look>>} */
const LOOKS = {
  pending: { label: 'Pending', tone: 'info' },
  running: { label: 'Running', tone: 'good' },
  ready: { label: 'Ready', tone: 'good' },
  watching: { label: 'Watching', tone: 'good' },
  may_need_input: { label: 'May need input', tone: 'warn' },
  needs_input: { label: 'Needs input', tone: 'warn' },
  needs_hidden_input: { label: 'Needs password', tone: 'warn' },
  unhealthy: { label: 'Unhealthy', tone: 'bad' },
  port_closed: { label: 'Port closed', tone: 'bad' },
  stopping: { label: 'Stopping', tone: 'warn' },
  restarting: { label: 'Restarting', tone: 'bad' },
  succeeded: { label: 'Finished', tone: '' },
  failed: { label: 'Failed', tone: 'bad' },
  stopped: { label: 'Stopped', tone: '' },
  lost: { label: 'Lost', tone: 'bad' },
};

const FAILURES = new Map([
  ['timeout', 'Timed out'],
  ['memory_limit', 'Out of memory'],
  ['memory_pressure', 'Out of memory'],
  ['crash_loop', 'Crash loop'],
  ['build', 'Build failed'],
  ['spawn', 'Could not start'],
]);

const STOPS = new Map([
  ['timeout', 'Stopped at its time limit'],
  ['memory_limit', 'Stopped at its memory limit'],
  ['memory_pressure', 'Stopped because the machine was running out of memory'],
  ['lease_ended', 'Stopped when its agent ended'],
  ['shutdown', 'Stopped when tend was shut down'],
]);

/**
 * @param {Process} process
 * @returns {Look}
 */
export function statusOf(process) {
  const { status, exit, verdict, turn } = process;
  if (turn) return { label: 'Queued', tone: 'info' };
  if (status === 'restarting' && exit?.code === 0 && !exit.reason) return { label: 'Restarting', tone: 'info' };
  const look = LOOKS[status] ?? { label: status.replaceAll('_', ' '), tone: '' };
  if (status === 'failed' && exit) return { ...look, label: failureLabel(exit) ?? look.label };
  if (look.tone === 'bad' || status === 'stopping' || isAsking(process)) return look;
  return verdict === 'fail' ? { label: 'Failing', tone: 'bad' } : look;
}

/** @param {Exit} exit */
function failureLabel({ reason, code, signal }) {
  if (reason) return FAILURES.get(reason);
  return code ? `Exited ${code}` : signal || undefined;
}

/** @param {Process} process */
export function isFailing(process) {
  return statusOf(process).tone === 'bad';
}

/** @param {Process} process */
export function isAsking({ status }) {
  return status === 'needs_input' || status === 'needs_hidden_input';
}

/**
 * Why it has its status: what it waits for, who stopped it, or why it failed. Empty if there is nothing to add.
 * @param {Process} process
 */
export function reasonOf({ kind, state, status, exit, cause, waiting_for: waitingFor, health_error: healthError }) {
  if (waitingFor) return [`Waiting: ${waitingFor}`, cause].filter(Boolean).join(' · ');
  if (kind === 'adopted' && state === 'exited') return 'It ended outside tend, so only its host knows how';
  if (status === 'port_closed') return cause || 'It is still running, but no longer listens';
  if (state === 'lost') return 'Its keeper died or the machine restarted, so how it ended is not known';
  const outside = state === 'exited' && exit?.signal && `Ended by a ${exit.signal} that tend did not send`;
  const unwell = status === 'unhealthy' || exit?.reason === 'unhealthy' || exit?.reason === 'crash_loop';
  const health = unwell && healthError && `Its health check failed: ${healthError}`;
  return [state === 'stopped' && exit && stopOf(exit), outside, health, ...new Set([exit?.error, cause])]
    .filter(Boolean)
    .join(' · ');
}

/** @param {Exit} exit */
function stopOf({ reason, by }) {
  if (reason === 'requested') return by ? `Stopped by ${by}` : 'Stopped on request';
  const stop = STOPS.get(reason) ?? `Stopped by tend: ${reason.replaceAll('_', ' ')}`;
  return by ? `${stop} by ${by}` : stop;
}
