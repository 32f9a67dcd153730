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

  /** Where the address says we are: `#/agents`, `#/notifications` or `#/processes/ID`. */
  get place() {
    const [, page, id] = location.hash.split('/');
    return page === 'agents' || page === 'notifications' ? { page } : { page: 'processes', id };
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
