import { Feedback } from '../../../../page/view/feedback.js';
import { AgentStore } from './agent-store.js';
import { Link } from './link.js';
import { ProcessStore } from './process-store.js';

/** @import { Calls } from './link.js' */

/** What every part of the dashboard shares. */
export class App {
  feedback = new Feedback();

  /**
   * @param {string} token
   * @param {() => void} changed Asks for the page to be drawn again.
   */
  constructor(token, changed) {
    this.changed = changed;
    this.link = new Link(token);
    this.link.addEventListener('change', changed);
    this.processes = new ProcessStore(this.link, changed);
    this.agents = new AgentStore(this.link, changed);
  }

  /** Where the address says we are: `#/agents`, `#/notifications`, `#/processes/ID` or `#/log?workspace=PATH`. */
  get place() {
    const [path, query] = location.hash.split('?');
    const [, page, id] = path.split('/');
    if (page === 'agents' || page === 'notifications') return { page };
    return { page: 'processes', id, workspace: new URLSearchParams(query).get('workspace') || undefined };
  }

  /**
   * Makes a call for the person, and shows them its error.
   * @template {keyof Calls} Route
   * @param {Route} route
   * @param {Calls[Route]['request']} request
   * @returns {Promise<Calls[Route]['result'] | undefined>} The result, or undefined if the call failed.
   */
  async act(route, request) {
    try {
      return await this.link.insist(route, request);
    } catch (error) {
      this.feedback.complain(/** @type {Error} */ (error).message);
      return undefined;
    }
  }
}
