// An agent's host, in the least that MCP allows.

import { once } from 'node:events';
import { createInterface } from 'node:readline';

/** Starts a session of `tend mcp`, and returns a function that calls one of its tools. */
export async function startHost(t, tend, name, server = tend.spawn('mcp')) {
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

/** Starts a host that tend adopts, and whose own shell then leaves some commands running. */
export async function startAdoptedHost(t, tend, ...commands) {
  const script = `const { spawn } = require('node:child_process');
    const [binary, ...commands] = process.argv.slice(1);
    spawn(binary, ['mcp', '--adopt'], { stdio: 'inherit' }).on('exit', () => process.exit());
    process.on('SIGUSR2', () => commands.forEach((command) => spawn(command, { shell: true, detached: true, stdio: 'ignore' })));`;
  const host = tend.spawnOther(process.execPath, '-e', script, process.env.TEND_TEST_BINARY, ...commands);
  const call = await startHost(t, tend, 'claude-code', host);
  t.after(() => host.stdin.end());
  await call('process_list', {});
  host.kill('SIGUSR2');
  return call;
}
