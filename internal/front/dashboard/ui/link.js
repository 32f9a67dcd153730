import { redial } from '../../../../page/redial.js';
import { pause } from './pace.js';

/** @import * as api from './api.js' */

/**
 * A table of routes, by their paths below /v1/.
 * @template Routes
 * @typedef {{[Path in keyof Routes as Path extends `/v1/${infer Rest}` ? Rest : never]: Routes[Path]}} Below
 */
/** @typedef {Below<api.Calls>} Calls */
/** @typedef {Below<api.Streams>} Streams */
/** @typedef {api.Frame<any>} Frame */

const RETRY_MS = 1000;
const HEARTBEAT_MS = 2000;
const STALL_MS = 3000;
const INSIST_MS = 15_000;
/** @type {{error: api.Error}} */
const CUT = { error: { kind: 'unavailable', message: 'Not connected to tend. Try again once it is back.' } };

/** An error from the API, with its stable kind. */
export class ApiError extends Error {
  /** @param {{kind: string, message: string}} error */
  constructor({ kind, message }) {
    super(message);
    this.kind = kind;
  }

  /** Whether the connection failed, rather than the request. */
  get isCut() {
    return this.kind === 'unavailable' || this.kind === 'restarting';
  }
}

/** Every call and stream of the page, over one WebSocket; socket.go is the other end. */
export class Link extends EventTarget {
  /** @type {'connecting' | 'open' | 'down' | 'refused'} A "change" event follows each change. */
  state = 'connecting';
  /** Set, with a "change" event, while the socket is open but the daemon does not answer. */
  stalled = false;
  #token;
  /** @type {WebSocket | undefined} */
  #socket;
  /** @type {Map<number, (frame: Frame) => void>} */
  #readers = new Map();
  #lastId = 0;

  /** @param {string} token */
  constructor(token) {
    super();
    this.#token = token;
    const connection = redial((opened, closed) => {
      const socket = new WebSocket(this.address('/socket').replace('http', 'ws'));
      socket.onopen = () => {
        opened();
        this.#socket = socket;
        this.#enter('open');
      };
      socket.onmessage = (event) => {
        const { id, frame } = parse(event.data);
        this.#readers.get(id)?.(frame);
      };
      socket.onclose = async () => {
        closed();
        // A socket never tells why it was refused.
        const response = await fetch(this.address('/'), { method: 'HEAD' }).catch(() => undefined);
        if (response?.status !== 401) return;
        connection.close();
        this.#enter('refused');
      };
      return () => {
        socket.close();
        this.#socket = undefined;
        this.#enter('down');
        this.#readers.forEach((read) => read(CUT));
      };
    });
    this.follow(() => this.#takePulse(), console.error);
  }

  /**
   * The URL of a path of the dashboard, with the token.
   * @param {string} path
   * @param {Record<string, string>} [query]
   */
  address(path, query) {
    return `${location.origin}${path}?${new URLSearchParams({ ...query, token: this.#token })}`;
  }

  /**
   * @template {keyof Calls} Route
   * @param {Route} route
   * @param {Calls[Route]['request']} request
   * @param {string} [key] Makes a repeat harmless.
   * @returns {Promise<Calls[Route]['result']>}
   */
  async call(route, request, key) {
    for await (const result of this.#exchange({ route: `/v1/${route}`, request, key })) return result;
    throw new ApiError(CUT.error);
  }

  /**
   * Like call, but one that is cut short may have taken effect, so it asks the next daemon for the answer.
   * @template {keyof Calls} Route
   * @param {Route} route
   * @param {Calls[Route]['request']} request
   * @returns {Promise<Calls[Route]['result']>}
   */
  async insist(route, request) {
    if (this.state !== 'open') throw new ApiError(CUT.error);
    const key = crypto.getRandomValues(new Uint32Array(4)).join('-');
    for (let deadline = Infinity; Date.now() < deadline; await pause(RETRY_MS / 4)) {
      try {
        return await this.call(route, request, key);
      } catch (error) {
        if (!(/** @type {ApiError} */ (error).isCut)) throw error;
        deadline = Math.min(deadline, Date.now() + INSIST_MS);
      }
    }
    throw new ApiError({
      kind: 'unavailable',
      message: 'Lost contact with tend before it said whether that was done.',
    });
  }

  /**
   * Yields a stream's items. The next is sent only once the loop asks for it,
   * so a slow or paused reader holds the daemon back instead of filling memory.
   * @template {keyof Streams} Route
   * @param {Route} route
   * @param {Streams[Route]['request']} request
   * @param {AbortSignal} [signal] Ends the stream quietly.
   * @param {string} [workspace] For a route that works on the caller's.
   * @returns {AsyncGenerator<Streams[Route]['item']>}
   */
  stream(route, request, signal, workspace) {
    return this.#exchange({ route: `/v1/${route}`, request, workspace }, signal);
  }

  /**
   * @param {{route: string, request: object, key?: string, workspace?: string}} order
   * @param {AbortSignal} [signal]
   */
  async *#exchange(order, signal) {
    const id = ++this.#lastId;
    const socket = this.#socket;
    const abort = () => this.#readers.get(id)?.({ end: true });
    signal?.addEventListener('abort', abort);
    try {
      /** @type {object} */
      let message = { id, op: 'open', ...order };
      while (!signal?.aborted) {
        if (!socket || socket !== this.#socket) throw new ApiError(CUT.error);
        socket.send(JSON.stringify(message));
        /** @type {Frame} */
        const frame = await new Promise((resolve) => this.#readers.set(id, resolve));
        if (frame.error) throw new ApiError(frame.error);
        if (frame.item && !signal?.aborted) yield frame.item;
        if (frame.end) return;
        message = { id, op: 'more' };
      }
    } finally {
      signal?.removeEventListener('abort', abort);
      this.#readers.delete(id);
      if (socket === this.#socket) socket?.send(JSON.stringify({ id, op: 'cancel' }));
    }
  }

  /**
   * Like stream, for one that has no end while the daemon lives.
   * @template {keyof Streams} Route
   * @param {Route} route
   * @param {Streams[Route]['request']} request
   * @param {AbortSignal} signal
   */
  async *subscribe(route, request, signal) {
    yield* this.stream(route, request, signal);
    throw new ApiError(CUT.error);
  }

  /**
   * Runs a task once connected, and again whenever the connection cuts it short.
   * @param {(signal: AbortSignal) => Promise<void>} task
   * @param {(error: Error) => void} failed Gets any other error.
   * @returns {() => void} Ends the task.
   */
  follow(task, failed) {
    const controller = new AbortController();
    const { signal } = controller;
    const attempt = () => {
      if (signal.aborted) return;
      if (this.state !== 'open') return this.addEventListener('change', attempt, { once: true, signal });
      task(signal).catch((error) => {
        if (error.isCut) {
          setTimeout(attempt, this.state === 'open' ? RETRY_MS : 0);
        } else if (!signal.aborted) {
          failed(error);
        }
      });
    };
    attempt();
    return () => controller.abort();
  }

  /** The socket of a daemon that hangs stays open, so only an answer shows that it is alive. */
  async #takePulse() {
    const mark = (/** @type {boolean} */ stalled) => {
      if (stalled === this.stalled) return;
      this.stalled = stalled;
      this.dispatchEvent(new Event('change'));
    };
    for (;;) {
      await pause(HEARTBEAT_MS);
      if (document.hidden) continue;
      const timer = setTimeout(mark, STALL_MS, true);
      try {
        await this.call('daemon/status', {});
      } finally {
        clearTimeout(timer);
        mark(false);
      }
    }
  }

  /** @param {Link['state']} state */
  #enter(state) {
    if (state === this.state || this.state === 'refused') return;
    this.state = state;
    this.dispatchEvent(new Event('change'));
  }
}

/**
 * Keeps each digit of a permission request's numbers: the person must see the very id that they allow.
 * @param {string} text
 */
function parse(text) {
  const { rawJSON } = /** @type {{rawJSON?: (text: string) => object}} */ (JSON);
  if (!rawJSON || !text.includes('"tool_args"')) return JSON.parse(text);
  return JSON.parse(text, (_, value, /** @type {{source?: string}} */ { source = '' } = {}) =>
    typeof value === 'number' && String(value) !== source ? rawJSON(source) : value,
  );
}
