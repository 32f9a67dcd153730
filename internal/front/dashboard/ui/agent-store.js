import { coalesce } from './pace.js';

/** @import { Agent, Crash, Event, InstallProgress, Notification, Remembered } from './api.js' */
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
  /** @type {string[]} What is wrong with the manifest, or with the crash log. */
  problems = [];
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
        // The first event only marks the stream's position: fetching after it misses nothing.
        for await (const event of link.subscribe('events', { follow: true, everywhere: true }, signal)) {
          if (event.type === 'position') await this.#fetchInstalls();
          this.#hear(event);
        }
      },
      (error) => {
        this.problems = [error.message];
        this.notificationsError = error;
        changed();
      },
    );
  }

  /** @param {Event} event */
  #hear({ type, agent = '', data }) {
    if (type === 'install_progress') {
      const progress = /** @type {InstallProgress} */ (data);
      this.installs.set(agent, progress);
      this.#changed();
      if (progress.stage !== 'done' && progress.stage !== 'failed') return;
    }
    void this.refreshAgents();
    void this.refreshNotifications();
  }

  async #fetchInstalls() {
    const { installs } = await this.#link.call('installs/list', {});
    for (const [agent, progress] of this.installs) {
      const error = 'Lost contact with tend during the install.';
      if (progress.stage !== 'done' && !progress.error) this.installs.set(agent, { ...progress, stage: 'failed', error });
    }
    for (const [agent, progress] of Object.entries(installs ?? {})) this.installs.set(agent, progress);
  }

  async #fetchAgents() {
    /** @type {Set<string>} */
    const problems = new Set();
    const note = (/** @type {Error} */ error) => void problems.add(error.message);
    const list = await this.#link.call('agents/list', {}).catch(note);
    const log = await this.#link.call('agents/crashes', { id: '' }).catch(note);
    const agents = list ? (list.agents ?? []) : await this.#agentsThatRan().catch(note);
    if (this.#link.state !== 'open') return;
    this.agents = agents ?? [];
    this.manifest = list?.manifest ?? '';
    this.crashes = log?.crashes ?? [];
    this.problems = [...(list?.problems ?? []), ...problems];
    this.#changed();
  }

  /** The daemon describes an agent that has run, whatever has become of the manifest. */
  async #agentsThatRan() {
    const { processes } = await this.#link.call('processes/list', { everywhere: true, all: true });
    const ids = new Set(
      processes?.filter(({ kind }) => kind === 'agent').map(({ metadata }) => String(metadata?.agent)),
    );
    return Promise.all([...ids].map((id) => this.#link.call('agents/show', { id })));
  }

  async #fetchNotifications() {
    try {
      const list = await this.#link.call('notifications/list', {});
      this.notifications = list.notifications ?? [];
      this.remembered = list.remembered ?? [];
      this.notificationsError = undefined;
    } catch (error) {
      if (this.#link.state === 'open') this.notificationsError = /** @type {Error} */ (error);
    }
    this.#changed();
  }
}
