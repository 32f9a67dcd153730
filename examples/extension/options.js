import { watchTabs } from './page/extension.js';
import { mountActiveProcesses } from './page/index.js';
import { Reader } from './reader.js';

const form = document.forms[0];
form.addEventListener('submit', async (event) => {
  event.preventDefault();
  await chrome.storage.local.set(Object.fromEntries(new FormData(form)));
});

async function showStatus() {
  const { status = '' } = await chrome.storage.session.get('status');
  form.querySelector('output')?.replaceChildren(String(status));
}
chrome.storage.session.onChanged.addListener(showStatus);
void showStatus();
document.getElementById('command')?.append(`tend ui --json --page-token ${location.origin}`);

mountActiveProcesses(form.parentElement ?? document.body, { registry: watchTabs(), agents: [new Reader()] });
