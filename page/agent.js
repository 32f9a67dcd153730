import { messageOf } from './plain.js';
import { registry } from './registry.js';
import { Tracker } from './track.js';

/** @import { ProcessSpec } from './registry.js' */

/** @typedef {{id: string, name?: string, description?: string, [key: string]: unknown}} AgentMetadata */
/** @typedef {{name: string, description?: string, parameters?: unknown, isLongRunning?: boolean}} Capability */
/** @typedef {{success: boolean, data?: unknown, error?: string}} CapabilityResult */

/** The base class of an agent that works inside a page. A subclass must define getMetadata. */
export class Agent {
  /** @returns {AgentMetadata} */
  getMetadata() {
    throw new TypeError(`${this.constructor.name} has no id; define getMetadata() to return {id}`);
  }

  /** @returns {Capability[]} */
  getCapabilities() {
    return [];
  }

  /**
   * Calls the method that is named after a declared capability. It never rejects.
   * @param {string} name
   * @param {unknown} [params]
   * @returns {Promise<CapabilityResult>}
   */
  async executeCapability(name, params = {}) {
    try {
      const declared = this.getCapabilities().map((capability) => capability.name);
      if (!declared.includes(name)) {
        throw new Error(`${this.#id} has no capability "${name}"; it has ${declared.join(', ') || 'none'}`);
      }
      const method = Reflect.get(this, name);
      if (typeof method !== 'function') {
        throw new Error(`${this.#id} declares "${name}" but has no such method; add it, or override executeCapability`);
      }
      return { success: true, data: await method.call(this, params) };
    } catch (error) {
      return { success: false, error: messageOf(error) };
    }
  }

  /** Stops the agent's processes. An override must call this too. */
  deactivate() {
    this.stopAllProcesses();
  }

  /**
   * Returns the helpers that start and register work for a capability.
   * @param {string} capabilityName
   */
  track(capabilityName) {
    return new Tracker(this.#id, capabilityName, this.#marks(capabilityName));
  }

  /**
   * @param {string} capabilityName
   * @param {ProcessSpec} spec
   */
  registerProcess(capabilityName, spec) {
    const metadata = { ...this.#marks(capabilityName), ...spec?.metadata };
    return registry.register(this.#id, capabilityName, { ...spec, metadata });
  }

  /** @param {string} id */
  stopProcess(id) {
    return registry.stop(id);
  }

  /** @param {string} capabilityName */
  stopCapabilityProcesses(capabilityName) {
    return registry.stopCapability(this.#id, capabilityName);
  }

  stopAllProcesses() {
    return registry.stopAgent(this.#id);
  }

  /** @param {string} id */
  isProcessActive(id) {
    return registry.has(id);
  }

  getActiveProcesses() {
    return registry.getByAgent(this.#id);
  }

  /** @param {string} capabilityName */
  getCapabilityProcesses(capabilityName) {
    return registry.getByCapability(this.#id, capabilityName);
  }

  get #id() {
    return this.getMetadata().id;
  }

  /**
   * The flag travels with each process, so that views outside this page can show it.
   * @param {string} capabilityName
   */
  #marks(capabilityName) {
    const capability = this.getCapabilities().find(({ name }) => name === capabilityName);
    return capability?.isLongRunning ? { isLongRunning: true } : {};
  }
}
