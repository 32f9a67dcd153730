// Runs agent.mjs as the supervised agent "mail".

import fs from 'node:fs/promises';
import path from 'node:path';
import { root } from './harness.mjs';

export const mailAgent = {
  id: 'mail',
  name: 'Mail',
  version: '1.0.0',
  command: process.execPath,
  args: [path.join(root, 'test/web/agent.mjs')],
  protocol: 'jsonrpc',
  capabilities: [{ name: 'send' }, { name: 'watch', isLongRunning: true }],
};

export function writeManifest(tend, ...agents) {
  return fs.writeFile(path.join(tend.home, 'agent-manifest.json'), JSON.stringify({ manifest_version: 1, agents }));
}

export const call = async (tend, method, params = {}) =>
  JSON.parse(await tend.run('agent', 'call', 'mail', method, JSON.stringify(params)));

export function askPermission(tend, id, fields) {
  return call(tend, 'notify', { type: 'permission_request', notification_id: id, ...fields });
}
