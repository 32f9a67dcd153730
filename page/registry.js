/**
 * @typedef {'mutation-observer' | 'interval' | 'timeout' | 'event-listener' | 'websocket'
 *   | 'intersection-observer' | 'animation-frame' | 'custom' | (string & {})} ProcessType
 */

/** @typedef {{description?: string, target?: unknown, startTime?: number, [key: string]: unknown}} Metadata */

/**
 * @typedef {object} ProcessSpec
 * @property {ProcessType} [type] `custom` by default.
 * @property {() => unknown} cleanup Ends the work. It runs at most once, and may be async.
 * @property {Metadata} [metadata]
 * @property {string} [series] The id of the first of the ended work that this continues. Views show them as one.
 */

/**
 * @typedef {object} ProcessRecord
 * @property {string} id
 * @property {string} agentId
 * @property {string} capabilityName
 * @property {ProcessType} type
 * @property {Metadata} metadata
 * @property {number} registeredAt
 * @property {string} [series] Set if it continues earlier work, to the id of the first of them.
 */

/** @typedef {{record: ProcessRecord, error: unknown}} Failure A clean-up that threw or rejected. */

/** Long-running work, each piece with the function that ends it. */
export class Registry {
  /** @type {Map<string, {record: ProcessRecord, cleanup: () => unknown}>} */
  #entries = new Map();
  /** @type {Set<(failures: Failure[]) => void>} */
  #listeners = new Set();
  /** @type {Failure[] | undefined} Set while an announcement is due. */
  #news;
  // Tabs share a clock, so counting from zero would give two of them the same id.
  #counter = crypto.getRandomValues(new Uint32Array(1))[0];

  /**
   * @param {string} agentId
   * @param {string} capabilityName
   * @param {ProcessSpec} spec
   * @returns {string} The new process's id.
   */
  register(agentId, capabilityName, spec) {
    for (const [name, value] of Object.entries({ agentId, capabilityName, type: spec?.type ?? 'custom' })) {
      if (typeof value !== 'string' || value === '') {
        throw new TypeError(`cannot register a process: ${name} must be a string that is not empty`);
      }
    }
    if (typeof spec?.cleanup !== 'function') {
      throw new TypeError(`cannot register "${capabilityName}": pass cleanup, the function that ends the work`);
    }
    const registeredAt = Date.now();
    const id = `proc-${registeredAt}-${++this.#counter}`;
    const metadata = { description: '', startTime: registeredAt, ...spec.metadata };
    const { type, series } = spec;
    const fields = { id, agentId, capabilityName, type: type ?? 'custom', metadata, registeredAt };
    const record = Object.freeze(series ? { ...fields, series } : fields);
    this.#entries.set(id, { record, cleanup: () => spec.cleanup() });
    this.#announce();
    return id;
  }

  /**
   * Forgets work that has ended by itself, without running its clean-up.
   * @param {string} id
   */
  unregister(id) {
    const found = this.#entries.delete(id);
    if (found) this.#announce();
    return found;
  }

  /**
   * @param {string} id
   * @returns {boolean} Whether a clean-up ran without throwing.
   */
  stop(id) {
    return this.#stop(id).ran;
  }

  /**
   * Stops a process and waits for its clean-up, whose error is passed on. An unknown id has already stopped.
   * @param {string} id
   * @returns {Promise<void>}
   */
  async stopAndWait(id) {
    await this.#stop(id).done;
  }

  /**
   * @param {string} agentId
   * @param {string} capabilityName
   * @returns {number} How many clean-ups ran without throwing.
   */
  stopCapability(agentId, capabilityName) {
    return this.#stopEach(this.getByCapability(agentId, capabilityName));
  }

  /** @param {string} agentId */
  stopAgent(agentId) {
    return this.#stopEach(this.getByAgent(agentId));
  }

  stopAll() {
    return this.#stopEach(this.list());
  }

  /** @param {string} id */
  has(id) {
    return this.#entries.has(id);
  }

  /** @param {string} id */
  get(id) {
    return this.#entries.get(id)?.record;
  }

  /** @returns {ProcessRecord[]} Every process, oldest first. */
  list() {
    return Array.from(this.#entries.values(), (entry) => entry.record);
  }

  /** @param {string} agentId */
  getByAgent(agentId) {
    return this.list().filter((record) => record.agentId === agentId);
  }

  /**
   * @param {string} agentId
   * @param {string} capabilityName
   */
  getByCapability(agentId, capabilityName) {
    return this.getByAgent(agentId).filter((record) => record.capabilityName === capabilityName);
  }

  /**
   * Calls listener after each burst of changes, with the clean-ups that failed in it.
   * @param {(failures: Failure[]) => void} listener
   * @returns {() => void} Ends the subscription.
   */
  subscribe(listener) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** @param {ProcessRecord[]} records */
  #stopEach(records) {
    return records.filter((record) => this.stop(record.id)).length;
  }

  /**
   * @param {string} id
   * @returns {{ran: boolean, done?: Promise<unknown>}}
   */
  #stop(id) {
    const entry = this.#entries.get(id);
    if (!entry) return { ran: false };
    // Forget it first: a clean-up that calls stop must find nothing to do.
    this.unregister(id);
    let ran = false;
    const done = new Promise((resolve) => {
      resolve(entry.cleanup());
      ran = true;
    });
    done.catch((error) => {
      const { record } = entry;
      console.error(`tend: the clean-up of ${record.agentId}'s "${record.capabilityName}" failed:`, error);
      this.#announce().push({ record, error });
    });
    return { ran, done };
  }

  #announce() {
    if (this.#news) return this.#news;
    const failures = (this.#news = /** @type {Failure[]} */ ([]));
    queueMicrotask(() => {
      this.#news = undefined;
      // One task each, so that a listener that throws keeps the news from no other.
      for (const listener of this.#listeners) {
        queueMicrotask(() => this.#listeners.has(listener) && listener(failures));
      }
    });
    return failures;
  }
}

function createForPage() {
  const created = new Registry();
  globalThis.addEventListener?.('pagehide', (event) => {
    // A page in the back/forward cache is only frozen: its work resumes with it.
    if (!event.persisted) created.stopAll();
  });
  return created;
}

const scope = /** @type {{__agentProcessRegistry?: Registry}} */ (globalThis);

/** The page's one registry, also at `window.__agentProcessRegistry`, however often this module is loaded. */
export const registry = (scope.__agentProcessRegistry ??= createForPage());
