import { isLive, isResource, isStoppable } from './api.js';
import { icons } from './icons.js';
import { titleOf } from './process-parts.js';

/** @import { Child } from '../../../../page/view/dom.js' */
/** @import { Outcome, Process } from './api.js' */
/** @import { App } from './app.js' */

/** @typedef {{verb: string, label: string, icon: Child, run: () => Promise<void>}} Action */

/**
 * Stops processes by id, so that nothing is stopped that the person was not shown.
 * @param {App} app
 * @param {string[]} ids
 * @param {boolean} [force]
 * @returns {Promise<number>} How many are gone. The person is told of the others.
 */
export async function stopProcesses(app, ids, force = false) {
  // One call each: in a list, one process that had just left would fail them all.
  const problems = new Set();
  const stops = ids.map(async (id) => {
    try {
      /** @type {{stopped: Outcome[], notes?: string[]}} */
      const { stopped, notes = [] } = await app.link.call('processes/stop', { names: [id], force });
      const left = stopped.find((outcome) => !outcome.gone);
      if (left) problems.add(`${titleOf(left)} may still be running: ${notes.join('; ') || whyLeft(left)}`);
      return !left;
    } catch (error) {
      const { kind, message } = /** @type {import('./link.js').ApiError} */ (error);
      if (kind !== 'not_found') problems.add(message);
      return false;
    }
  });
  const gone = (await Promise.all(stops)).filter(Boolean).length;
  problems.forEach((problem) => app.feedback.complain(problem));
  return gone;
}

/** @param {Outcome} outcome */
function whyLeft({ survivors, exit }) {
  return survivors?.length ? `pid ${survivors.join(', ')} survived` : (exit?.error ?? 'its clean-up failed');
}

/**
 * What can be done to a process now, other than stopping it.
 * @param {App} app
 * @param {Process} process
 * @returns {Action[]}
 */
export function actionsOf(app, process) {
  if (isResource(process)) return [];
  const { id, state } = process;
  const title = titleOf(process);
  /**
   * @param {string} route
   * @param {string} report
   */
  const call = (route, report) => async () => {
    if (await app.act(route, { name: id })) app.feedback.say(report);
  };
  const actions = [];
  if (process.foreground) {
    const run = call('processes/background', `${title} goes on in the background`);
    actions.push({ verb: 'Background', label: `Send ${title} to the background`, icon: icons.background, run });
  } else if (process.lifetime === 'lease' && isLive(process) && process.kind !== 'agent') {
    const run = call('processes/keep', `${title} will outlive its agent`);
    actions.push({ verb: 'Keep', label: `Keep ${title} after its agent has gone`, icon: icons.keep, run });
  }
  if (state === 'stopping' && isStoppable(process)) {
    const run = async () => void (await stopProcesses(app, [id], true));
    actions.push({ verb: 'Kill', label: `Kill ${title} now`, icon: icons.force, run });
  } else {
    const run = call('processes/restart', `Restarted ${title}`);
    actions.push({ verb: 'Restart', label: `Restart ${title}`, icon: icons.restart, run });
  }
  return actions;
}
