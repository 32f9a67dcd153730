import { filters } from './filters.js';

/** @import { Change, Process } from './api.js' */
/** @import { Link } from './link.js' */

/** The processes of every workspace, as the daemon pushes them. */
export class ProcessStore {
  /** @type {Map<string, Process>} */
  all = new Map();
  loaded = false;
  /** @type {Error | undefined} */
  error;
  #link;
  #changed;
  #unfollow = () => {};

  /**
   * @param {Link} link
   * @param {() => void} changed
   */
  constructor(link, changed) {
    this.#link = link;
    this.#changed = changed;
    document.addEventListener('visibilitychange', () => this.watch());
    this.watch();
  }

  /** Call again when the history filter changes. */
  watch() {
    this.#unfollow();
    // Sampling costs the daemon time, which a tab that nobody sees should not spend.
    const request = { everywhere: true, all: Boolean(filters.history), usage: !document.hidden };
    this.#unfollow = this.#link.follow(
      async (signal) => {
        for await (const change of this.#link.subscribe('processes/watch', request, signal)) this.#apply(change);
      },
      (error) => {
        this.error = error;
        this.#changed();
      },
    );
  }

  /** @param {Change} change */
  #apply({ reset, processes, removed = [] }) {
    if (reset) this.all.clear();
    for (const id of removed) this.all.delete(id);
    for (const process of processes ?? []) this.all.set(process.id, process);
    this.loaded = true;
    this.error = undefined;
    this.#changed();
  }
}
