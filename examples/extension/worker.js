import { gatherTabs } from './page/extension.js';
import { connect } from './page/index.js';

/** @type {import('./page/index.js').Connection | undefined} */
let connection;

async function reconnect() {
  /** @type {{url?: string, token?: string}} */
  const { url, token } = await chrome.storage.local.get(['url', 'token']);
  connection?.close();
  connection = url && token ? connect(url, token) : undefined;
}

gatherTabs();
chrome.storage.local.onChanged.addListener(reconnect);
void reconnect();
