// Both ends of the resource protocol, which api/resource.go defines. Each
// connection starts empty, and what it added is forgotten when it closes.

import { messageOf, summarise } from './plain.js';
import { bySeries, latestOf } from './series.js';

/** @import { Registry } from './registry.js' */

/**
 * @typedef {object} Resource
 * @property {string} kind
 * @property {string} owner
 * @property {string} capability
 * @property {string} description
 * @property {Record<string, unknown>} metadata
 * @property {string} started_at
 */

/** @typedef {{op: string, id: string, resource?: Resource, error?: {kind: string, message: string}}} Message */
/** @typedef {{receive(message: Message): void, close(): void}} Session One end of one connection. */
/** @typedef {(send: (message: Message) => void) => Session} Role */

/**
 * The end that holds the work: it lists a registry to the other end, and obeys its stops.
 * @param {Registry} registry
 * @returns {Role}
 */
export function holder(registry) {
  return (send) => {
    /** @type {Set<string>} */
    const listed = new Set();
    /** @type {Set<string>} Those of the listed that the other end had no room for. */
    const queued = new Set();
    let open = true;

    /**
     * @param {string} id
     * @param {Message['error']} [error]
     */
    const remove = (id, error) => {
      send({ op: 'remove', id, error });
      const [next] = queued;
      if (!queued.delete(id) && queued.delete(next) && latestOf(registry, next)) listed.delete(next);
    };

    const sync = () => {
      const records = bySeries(registry);
      for (const id of listed) {
        if (records.has(id)) continue;
        listed.delete(id);
        remove(id);
      }
      for (const [id, record] of records) {
        if (listed.has(id)) continue;
        listed.add(id);
        const { description, metadata, startedAt } = summarise(record);
        const { type: kind, agentId: owner, capabilityName: capability } = record;
        const started_at = new Date(startedAt).toISOString();
        send({ op: 'add', id, resource: { kind, owner, capability, description, metadata, started_at } });
      }
    };

    /** @param {string} id */
    const stop = async (id) => {
      // Else a "remove" would report success before an async clean-up has had time to fail.
      listed.delete(id);
      const error = await registry.stopAndWait(latestOf(registry, id)?.id ?? id).then(
        () => undefined,
        (thrown) => ({ kind: 'failed', message: messageOf(thrown) }),
      );
      if (!open) return;
      const wanted = queued.size > 0;
      remove(id, error);
      if (wanted) sync();
    };

    const unsubscribe = registry.subscribe(sync);
    sync();
    return {
      receive({ op, id, error }) {
        if (op === 'stop') void stop(id);
        if (op === 'refused' && error?.kind === 'limit' && listed.has(id)) queued.add(id);
        if (op === 'refused') console.warn(`tend: ${id} runs, but is not listed: ${error?.message}`);
      },
      close() {
        open = false;
        unsubscribe();
      },
    };
  };
}

/**
 * The end that supervises, as the daemon does: it lists the other end's work in a registry.
 * @param {Registry} registry
 * @param {Record<string, unknown>} [marks] Added to the metadata of each process.
 * @returns {Role}
 */
export function supervisor(registry, marks) {
  return (send) => {
    /** @type {Map<string, {localId: string, settle?: (error: Message['error']) => void}>} */
    const known = new Map();

    /**
     * @param {string} id
     * @param {Resource} resource
     */
    const add = (id, { kind, owner, capability, description, metadata, started_at }) => {
      const localId = registry.register(owner, capability, {
        type: kind,
        metadata: { description, startTime: Date.parse(started_at), ...marks, ...metadata },
        cleanup: () =>
          new Promise((resolve, reject) => {
            known.set(id, { localId, settle: (error) => (error ? reject(new Error(error.message)) : resolve(true)) });
            send({ op: 'stop', id });
          }),
      });
      known.set(id, { localId });
    };

    /**
     * @param {string} id
     * @param {Message['error']} [error]
     */
    const remove = (id, error) => {
      const entry = known.get(id);
      if (!entry) return;
      known.delete(id);
      registry.unregister(entry.localId);
      entry.settle?.(error);
    };

    return {
      receive({ op, id, resource, error }) {
        if (op === 'add' && resource && !known.has(id)) add(id, resource);
        if (op === 'remove') remove(id, error);
      },
      close() {
        for (const id of known.keys()) remove(id);
      },
    };
  };
}
