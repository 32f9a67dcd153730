// An agent's host, in the least that MCP allows.

import { once } from 'node:events';
import { createInterface } from 'node:readline';

/** Starts a session of `tend mcp`, and returns a function that calls one of its tools. */
export async function startHost(t, tend, name) {
  const server = tend.spawn('mcp');
  t.after(() => server.kill());
  const lines = createInterface({ input: server.stdout });
  const send = (message) => server.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  let id = 0;
  const ask = async (method, params) => {
    send({ id: ++id, method, params });
    return JSON.parse((await once(lines, 'line'))[0]).result;
  };
  await ask('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name, version: '1' } });
  send({ method: 'notifications/initialized' });
  return (tool, args) => ask('tools/call', { name: tool, arguments: args });
}
