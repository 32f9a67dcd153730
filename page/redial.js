const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 3000;

/**
 * @callback Dial Makes one attempt, and calls opened if it succeeds and closed when it is over.
 * @param {() => void} opened
 * @param {() => void} closed
 * @returns {() => void} Ends the attempt. It may be called again after that.
 */

/**
 * @typedef {object} Connection
 * @property {boolean} connected
 * @property {() => void} close Disconnects for good. The work goes on, unlisted.
 */

/**
 * Keeps a connection up, except while the page is in the back/forward cache:
 * a frozen page can obey no stop, and an open socket would bar it from the cache.
 * @param {Dial} dial
 * @param {(connected: boolean) => void} [attempted] Told when an attempt succeeds, and when one is over.
 * @returns {Connection}
 */
export function redial(dial, attempted) {
  const life = new AbortController();
  let connected = false;
  let pause = FIRST_PAUSE_MS;
  let cancel = () => {};

  function attempt() {
    cancel();
    let current = true;
    let openedAt = Infinity;
    const hangUp = dial(
      () => {
        connected = true;
        openedAt = Date.now();
        attempted?.(true);
      },
      () => {
        if (!current) return;
        cancel();
        // Only a connection that lasted shows that the other end is well.
        if (Date.now() - openedAt > LONGEST_PAUSE_MS) pause = FIRST_PAUSE_MS;
        const timer = setTimeout(attempt, pause);
        pause = Math.min(2 * pause, LONGEST_PAUSE_MS);
        cancel = () => clearTimeout(timer);
        attempted?.(false);
      },
    );
    cancel = () => {
      current = connected = false;
      hangUp();
    };
  }

  attempt();
  globalThis.addEventListener?.('pagehide', () => cancel(), { signal: life.signal });
  globalThis.addEventListener?.('pageshow', (event) => event.persisted && attempt(), { signal: life.signal });
  return {
    get connected() {
      return connected;
    },
    close() {
      life.abort();
      cancel();
    },
  };
}
