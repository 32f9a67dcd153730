import { redial } from '../../../../page/redial.js';

/** @typedef {{item?: any, error?: {kind: string, message: string}, end?: boolean}} Frame */

const RETRY_MS = 1000;
const CUT = { error: { kind: 'unavailable', message: 'Not connected to tend. Try again once it is back.' } };

/** An error from the API, with its stable kind. */
export class ApiError extends Error {
  /** @param {{kind: string, message: string}} error */
  constructor({ kind, message }) {
    super(message);
    this.kind = kind;
  }
}

/** Every call and stream of the page, over one WebSocket; socket.go is the other end. */
export class Link extends EventTarget {
  /** @type {'connecting' | 'open' | 'down' | 'refused'} A "change" event follows each change. */
  state = 'connecting';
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
   * @param {string} route Its path below /v1/.
   * @param {object} [request]
   * @returns {Promise<any>}
   */
  async call(route, request = {}) {
    for await (const result of this.stream(route, request)) return result;
  }

  /**
   * Yields a stream's items. The next is sent only once the loop asks for it,
   * so a slow or paused reader holds the daemon back instead of filling memory.
   * @param {string} route
   * @param {object} request
   * @param {AbortSignal} [signal] Ends the stream quietly.
   * @returns {AsyncGenerator<any>}
   */
  async *stream(route, request, signal) {
    const id = ++this.#lastId;
    const socket = this.#socket;
    const abort = () => this.#readers.get(id)?.({ end: true });
    signal?.addEventListener('abort', abort);
    try {
      /** @type {object} */
      let message = { id, op: 'open', route: `/v1/${route}`, request };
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
   * @param {string} route
   * @param {object} request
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
        if (error.kind === 'unavailable' || error.kind === 'restarting') {
          setTimeout(attempt, this.state === 'open' ? RETRY_MS : 0);
        } else if (!signal.aborted) {
          failed(error);
        }
      });
    };
    attempt();
    return () => controller.abort();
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
