import { gatherTabs } from './page/extension.js';
import { connect } from './page/index.js';

/** @type {import('./page/index.js').Connection | undefined} */
let connection;

/** @param {string} status The options page shows it. */
function report(status) {
  void chrome.storage.session.set({ status });
}

async function reconnect() {
  /** @type {{url?: string, token?: string}} */
  const { url, token } = await chrome.storage.local.get(['url', 'token']);
  connection?.close();
  connection = undefined;
  if (!url || !token) return report('Not connected');
  report('Connecting…');
  // A browser does not tell a refused token from a closed port.
  const failure = 'Not connected: check the URL and the token, and that tend is running';
  try {
    connection = connect(url, token, { onStatus: (connected) => report(connected ? 'Connected' : failure) });
  } catch {
    report(failure);
  }
}

gatherTabs();
chrome.storage.local.onChanged.addListener(reconnect);
void reconnect();
