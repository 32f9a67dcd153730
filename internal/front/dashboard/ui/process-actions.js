import { icons } from './icons.js';
import { titleOf } from './process-parts.js';
import { isLive, isResource } from './process-state.js';

/** @import { Child } from '../../../../page/view/dom.js' */
/** @import { Tally } from '../../../../page/view/list.js' */
/** @import { Outcome, Process } from './api.js' */
/** @import { App } from './app.js' */
/** @import { ApiError } from './link.js' */

/** @typedef {{verb: string, label: string, icon: Child, run: () => unknown, disabled?: boolean}} Action */

/**
 * Stops processes by id, so that nothing is stopped that the person was not shown. It tells them of each failure.
 * @param {App} app
 * @param {string[]} ids
 * @param {boolean} [force]
 * @returns {Promise<Tally>}
 */
export async function stopProcesses(app, ids, force = false) {
  try {
    const { stopped, notes = [] } = await app.link.insist('processes/stop', { names: ids, force });
    const outcomes = stopped ?? [];
    const failed = outcomes.filter((outcome) => failureOf(outcome, notes));
    for (const outcome of failed) app.feedback.complain(failureOf(outcome, notes));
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

/**
 * @param {Outcome} outcome
 * @param {string[]} notes
 * @returns {string} Empty if the stop went well.
 */
function failureOf(outcome, notes) {
  const { name, gone, survivors } = outcome;
  const prefix = `while stopping ${JSON.stringify(name)}: `;
  const note = notes.find((text) => text.startsWith(prefix))?.slice(prefix.length);
  const why = note ?? (survivors?.length ? `pid ${survivors.join(', ')} survived` : 'its clean-up failed');
  return gone && !note ? '' : `${titleOf(outcome)} may still be running: ${why}`;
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
 * @param {App} app
 * @param {Process} process
 */
async function restart(app, process) {
  if (await app.act('processes/restart', { name: process.id })) app.feedback.say(`Restarted ${titleOf(process)}`);
}
