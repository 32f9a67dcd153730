import { icons } from './icons.js';
import { pause } from './pace.js';
import { titleOf } from './process-parts.js';
import { isLive, isResource } from './process-state.js';
import { isFailing, reasonOf, statusOf } from './process-status.js';

/** @import { Child } from '../../../../page/view/dom.js' */
/** @import { Tally } from '../../../../page/view/list.js' */
/** @import { Outcome, Process } from './api.js' */
/** @import { App } from './app.js' */
/** @import { ApiError } from './link.js' */

/** @typedef {{verb: string, label: string, icon: Child, run: () => unknown, disabled?: boolean}} Action */

const READY_SECONDS = 10;
const FIRST_MOMENTS_MS = 1000;

/**
 * Stops processes by id, so that nothing is stopped that the person was not shown. It tells them of each failure.
 * @param {App} app
 * @param {string[]} ids
 * @param {boolean} [force]
 * @returns {Promise<Tally>}
 */
export async function stopProcesses(app, ids, force = false) {
  try {
    const { stopped } = await app.link.insist('processes/stop', { names: ids, force });
    const outcomes = stopped ?? [];
    const failed = outcomes.filter(({ gone, error }) => !gone || error);
    for (const outcome of failed) app.feedback.complain(failureOf(outcome));
    return { stopped: outcomes.length - failed.length, missing: 0 };
  } catch (error) {
    const { kind, message } = /** @type {ApiError} */ (error);
    if (kind !== 'not_found') {
      app.feedback.complain(message);
      return { stopped: 0, missing: 0 };
    }
    if (ids.length === 1) return { stopped: 0, missing: 1 };
    // One that has just left fails the whole call, which then stops nothing.
    const halves = [ids.slice(0, ids.length / 2), ids.slice(ids.length / 2)];
    const [a, b] = await Promise.all(halves.map((half) => stopProcesses(app, half, force)));
    return { stopped: a.stopped + b.stopped, missing: a.missing + b.missing };
  }
}

/** @param {Outcome} outcome */
function failureOf(outcome) {
  return `${titleOf(outcome)} may still be running: ${outcome.error ?? `pid ${outcome.survivors?.join(', ')} survived`}`;
}

/**
 * What can be done to a process now, other than stopping it. Restart is always last, so that it keeps its place.
 * @param {App} app
 * @param {Process} process
 * @returns {Action[]}
 */
export function actionsOf(app, process) {
  if (isResource(process)) return [];
  const title = titleOf(process);
  /**
   * @param {'processes/background' | 'processes/keep'} route
   * @param {string} report
   */
  const call = (route, report) => async () => {
    if (await app.act(route, { name: process.id })) app.feedback.say(report);
  };
  /** @type {Action[]} */
  const actions = [];
  if (process.foreground) {
    const run = call('processes/background', `${title} goes on in the background`);
    actions.push({ verb: 'Background', label: `Send ${title} to the background`, icon: icons.background, run });
  } else if (process.lifetime === 'lease' && isLive(process) && process.kind !== 'agent') {
    const run = call('processes/keep', `${title} will outlive its agent`);
    actions.push({ verb: 'Keep', label: `Keep ${title} after its agent has gone`, icon: icons.keep, run });
  }
  if (process.kind === 'adopted') return actions;
  const run = () => restart(app, process);
  const disabled = process.state === 'stopping';
  return [...actions, { verb: 'Restart', label: `Restart ${title}`, icon: icons.restart, run, disabled }];
}

/**
 * What takes the place of Stop while a process is stopping.
 * @param {App} app
 * @param {Process} process
 * @returns {Action | undefined}
 */
export function killOf(app, process) {
  if (process.state !== 'stopping' || isResource(process)) return undefined;
  const run = () => stopProcesses(app, [process.id], true);
  return { verb: 'Kill', label: `Kill ${titleOf(process)} now, and leave it stopped`, icon: icons.force, run };
}

/**
 * Restarts a process, and reports how the new run began.
 * @param {App} app
 * @param {Process} process
 */
async function restart(app, process) {
  const result = await app.act('processes/restart', { name: process.id, wait_seconds: READY_SECONDS });
  if (!result) return;
  // With no readiness to wait for, the answer comes before the run can have failed.
  if (!result.woke) await pause(FIRST_MOMENTS_MS);
  const now = await app.act('processes/show', { name: result.process.id });
  if (!now) return;
  const title = titleOf(now);
  const how = [statusOf(now).label, reasonOf(now)].filter(Boolean).join(' · ');
  if (isFailing(now)) app.feedback.complain(`The new run of ${title} failed: ${how}`);
  else if (now.restarts > result.process.restarts) app.feedback.complain(`The new run of ${title} has already ended`);
  else if (now.state !== 'running') app.feedback.say(`${title}: ${how}`);
  else app.feedback.say(result.outcome === 'up' ? `Restarted ${title}` : `${title} runs again, but is not ready yet`);
}
