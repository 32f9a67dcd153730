import { watchTabs } from './page/extension.js';
import { mountActiveProcesses } from './page/index.js';
import { Reader } from './reader.js';

const form = document.forms[0];
form.addEventListener('submit', async (event) => {
  event.preventDefault();
  await chrome.storage.local.set(Object.fromEntries(new FormData(form)));
  form.querySelector('output')?.replaceChildren('Saved');
});
document.getElementById('command')?.append(`tend ui --json --page-token ${location.origin}`);

mountActiveProcesses(form.parentElement ?? document.body, { registry: watchTabs(), agents: [new Reader()] });
