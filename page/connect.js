import { holder } from './protocol.js';
import { redial } from './redial.js';
import { registry } from './registry.js';

/** @import { Session } from './protocol.js' */
/** @typedef {import('./redial.js').Connection} Connection */

// A browser ends an extension's service worker once its socket has been silent for 30 s.
const KEEP_AWAKE_MS = 20_000;

/**
 * Mirrors the registry to tend, whose dashboard, CLI and API can then list and stop its processes.
 * It reconnects until closed. Both arguments come from `tend ui --page-token ORIGIN`.
 * @param {string | URL} url
 * @param {string} token
 * @param {object} [options]
 * @param {(connected: boolean) => void} [options.onStatus] Told when it connects, and when a connection or an attempt ends.
 * @returns {Connection}
 */
export function connect(url, token, { onStatus } = {}) {
  if (typeof token !== 'string' || token === '') {
    throw new TypeError('cannot connect to tend: no token; get one from "tend ui --page-token ORIGIN"');
  }
  const address = new URL('/v1/resources', url);
  address.protocol = address.protocol.replace('http', 'ws');
  address.searchParams.set('token', token);

  return redial((opened, closed) => {
    const socket = new WebSocket(address);
    /** @type {Session | undefined} */
    let session;
    /** @type {ReturnType<typeof setInterval> | undefined} */
    let keepAwake;
    socket.onopen = () => {
      opened();
      session = holder(registry)((message) => socket.send(JSON.stringify(message)));
      if ('ServiceWorkerGlobalScope' in globalThis) {
        keepAwake = setInterval(() => registry.list().length > 0 && socket.send('{"op":"ping"}'), KEEP_AWAKE_MS);
      }
    };
    socket.onmessage = (event) => session?.receive(JSON.parse(event.data));
    socket.onclose = closed;
    return () => {
      clearInterval(keepAwake);
      session?.close();
      socket.close();
    };
  }, onStatus);
}
