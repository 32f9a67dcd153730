import { registry } from './registry.js';

/** @import { Metadata, ProcessType } from './registry.js' */

/** @type {{agentId: string, capabilityName: string, series: string} | undefined} The timeout whose callback is running. */
let firing;

/** Starts work and registers it in one call. Work that ends by itself leaves the registry. */
export class Tracker {
  #agentId;
  #capabilityName;
  #metadata;

  /**
   * @param {string} agentId
   * @param {string} capabilityName
   * @param {Metadata} [metadata] Added to everything that this tracker starts.
   */
  constructor(agentId, capabilityName, metadata) {
    this.#agentId = agentId;
    this.#capabilityName = capabilityName;
    this.#metadata = metadata;
  }

  /**
   * @param {() => void} callback
   * @param {number} ms
   * @param {Metadata} [metadata]
   */
  interval(callback, ms, metadata) {
    return this.#start('interval', { intervalMs: ms, ...metadata }, () => {
      const timer = setInterval(callback, ms);
      return () => clearInterval(timer);
    });
  }

  /**
   * The first timeout that its callback arms for the same capability continues it.
   * @param {() => void} callback
   * @param {number} ms
   * @param {Metadata} [metadata]
   */
  timeout(callback, ms, metadata) {
    const [agentId, capabilityName] = [this.#agentId, this.#capabilityName];
    const series = firing?.agentId === agentId && firing.capabilityName === capabilityName ? firing.series : undefined;
    if (series) firing = undefined;
    /** @param {() => void} ended */
    const begin = (ended) => {
      const timer = setTimeout(() => {
        ended();
        firing = { agentId, capabilityName, series: series ?? id };
        try {
          callback();
        } finally {
          firing = undefined;
        }
      }, ms);
      return () => clearTimeout(timer);
    };
    const id = this.#start('timeout', { delayMs: ms, ...metadata }, begin, series);
    return id;
  }

  /**
   * Calls back on every frame, until the callback returns false or throws.
   * @param {(time: number) => unknown} callback
   * @param {Metadata} [metadata]
   */
  animationFrame(callback, metadata) {
    return this.#start('animation-frame', metadata, (ended) => {
      let frame = requestAnimationFrame(function step(time) {
        // Ask first, so that a callback that stops its own process cancels the right frame.
        frame = requestAnimationFrame(step);
        let again = false;
        try {
          again = callback(time) !== false;
        } finally {
          if (!again) {
            cancelAnimationFrame(frame);
            ended();
          }
        }
      });
      return () => cancelAnimationFrame(frame);
    });
  }

  /**
   * Listens until stopped, or until the `once` or `signal` option ends it.
   * @param {EventTarget} target
   * @param {string} event
   * @param {(event: Event) => void} listener
   * @param {AddEventListenerOptions} [options]
   * @param {Metadata} [metadata]
   */
  eventListener(target, event, listener, options = {}, metadata = {}) {
    return this.#start('event-listener', { target, event, ...metadata }, (ended) => {
      const finish = () => {
        target.removeEventListener(event, handle, options);
        options.signal?.removeEventListener('abort', finish);
        ended();
      };
      /** @param {Event} fired */
      const handle = (fired) => {
        if (options.once) finish();
        listener.call(target, fired);
      };
      target.addEventListener(event, handle, options);
      options.signal?.addEventListener('abort', finish);
      if (options.signal?.aborted) finish();
      return finish;
    });
  }

  /**
   * Observes until stopped, or until the callback disconnects its observer.
   * @param {Node} target
   * @param {MutationCallback} callback
   * @param {MutationObserverInit} [options]
   * @param {Metadata} [metadata]
   */
  mutationObserver(target, callback, options = { childList: true, subtree: true }, metadata = {}) {
    return this.#start('mutation-observer', { target, ...metadata }, (ended) => {
      const observer = new MutationObserver(callback);
      observer.observe(target, options);
      return endOnDisconnect(observer, ended);
    });
  }

  /**
   * Observes until stopped, or until the callback disconnects its observer.
   * @param {Element} target
   * @param {IntersectionObserverCallback} callback
   * @param {IntersectionObserverInit} [options]
   * @param {Metadata} [metadata]
   */
  intersectionObserver(target, callback, options, metadata) {
    return this.#start('intersection-observer', { target, ...metadata }, (ended) => {
      const observer = new IntersectionObserver(callback, options);
      observer.observe(target);
      return endOnDisconnect(observer, ended);
    });
  }

  /**
   * Opens a socket, which is listed until either side closes it.
   * @param {string | URL} url
   * @param {string | string[]} [protocols]
   * @param {Metadata} [metadata]
   * @returns {{id: string, socket: WebSocket}}
   */
  websocket(url, protocols, metadata) {
    const socket = new WebSocket(url, protocols);
    // The rest of the address often holds a credential.
    const { origin, pathname } = new URL(socket.url);
    const id = this.#start('websocket', { target: origin + pathname, ...metadata }, (ended) => {
      socket.addEventListener('close', ended);
      return () => socket.close();
    });
    return { id, socket };
  }

  /**
   * Runs a task, whose signal is aborted by a stop. An async task is listed until it settles.
   * @param {(signal: AbortSignal) => unknown} task
   * @param {Metadata} [metadata]
   */
  custom(task, metadata) {
    return this.#start('custom', metadata, (ended) => {
      const controller = new AbortController();
      const result = task(controller.signal);
      if (result instanceof Promise) {
        result.finally(ended).catch((error) => {
          if (!controller.signal.aborted) throw error;
        });
      }
      return () => controller.abort();
    });
  }

  /**
   * @param {ProcessType} type
   * @param {Metadata | undefined} metadata
   * @param {(ended: () => void) => () => void} begin Starts the work, and returns its clean-up.
   * @param {string} [series]
   * @returns {string} The process's id.
   */
  #start(type, metadata, begin, series) {
    let cleanup = () => {};
    const id = registry.register(this.#agentId, this.#capabilityName, {
      type,
      series,
      cleanup: () => cleanup(),
      metadata: { ...this.#metadata, ...metadata },
    });
    try {
      cleanup = begin(() => void registry.unregister(id));
    } catch (error) {
      registry.unregister(id);
      throw error;
    }
    // It ended, or was stopped, before its clean-up was known.
    if (!registry.has(id)) cleanup();
    return id;
  }
}

/**
 * @param {{disconnect(): void}} observer
 * @param {() => void} ended
 */
function endOnDisconnect(observer, ended) {
  const disconnect = observer.disconnect.bind(observer);
  observer.disconnect = () => {
    disconnect();
    ended();
  };
  return disconnect;
}

/**
 * @param {string} agentId
 * @param {string} capabilityName
 */
export function track(agentId, capabilityName) {
  return new Tracker(agentId, capabilityName);
}
