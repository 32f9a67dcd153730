import { coalesce } from './pace.js';

/** @import { Agent, Crash, InstallProgress, Notification, Remembered } from './api.js' */
/** @import { Link } from './link.js' */

/** Supervised agents and their notifications, fetched afresh when an event says that they have changed. */
export class AgentStore {
  /** @type {Agent[] | undefined} */
  agents;
  manifest = '';
  /** @type {Crash[]} */
  crashes = [];
  /** @type {Map<string, InstallProgress>} */
  installs = new Map();
  /** @type {Notification[] | undefined} */
  notifications;
  /** @type {Remembered[]} */
  remembered = [];
  /** @type {Error | undefined} */
  agentsError;
  /** @type {Error | undefined} */
  notificationsError;
  refreshAgents = coalesce(() => this.#fetchAgents());
  refreshNotifications = coalesce(() => this.#fetchNotifications());
  #link;
  #changed;

  /**
   * @param {Link} link
   * @param {() => void} changed
   */
  constructor(link, changed) {
    this.#link = link;
    this.#changed = changed;
    link.follow(
      async (signal) => {
        this.installs.clear();
        // The first event only marks the stream's position: fetching after it misses nothing.
        for await (const event of link.subscribe('events', { follow: true, everywhere: true }, signal))
          this.#hear(event);
      },
      (error) => {
        this.agentsError = this.notificationsError = error;
        changed();
      },
    );
  }

  /** @param {{type: string, agent: string, data: any}} event */
  #hear({ type, agent, data }) {
    if (type === 'install_progress') {
      this.installs.set(agent, data);
      this.#changed();
      if (data.stage !== 'done' && data.stage !== 'failed') return;
    }
    void this.refreshAgents();
    void this.refreshNotifications();
  }

  async #fetchAgents() {
    try {
      const [list, log] = await Promise.all([this.#link.call('agents/list'), this.#link.call('agents/crashes')]);
      this.agents = list.agents ?? [];
      this.manifest = list.manifest;
      this.crashes = log.crashes ?? [];
      this.agentsError = undefined;
    } catch (error) {
      if (this.#link.state === 'open') this.agentsError = /** @type {Error} */ (error);
    }
    this.#changed();
  }

  async #fetchNotifications() {
    try {
      const list = await this.#link.call('notifications/list');
      this.notifications = list.notifications ?? [];
      this.remembered = list.remembered ?? [];
      this.notificationsError = undefined;
    } catch (error) {
      if (this.#link.state === 'open') this.notificationsError = /** @type {Error} */ (error);
    }
    this.#changed();
  }
}
