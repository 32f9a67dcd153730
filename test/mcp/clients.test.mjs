// The official TypeScript clients, of both protocol eras, over stdio and HTTP.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdir, readdir, readlink, symlink, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport as OldStdio } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport as OldHTTP } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

import { binary, eventually, newWorkspace } from './workspace.mjs';

const identity = { name: 'typescript-client', version: '1.0.0' };

const eras = {
  handshake: {
    transports: { stdio: OldStdio, HTTP: OldHTTP },
    async connect(transport) {
      const client = new OldClient(identity);
      await client.connect(transport);
      return { client, callTool: (params, options) => client.callTool(params, undefined, options) };
    },
  },
  stateless: {
    transports: { stdio: StdioClientTransport, HTTP: StreamableHTTPClientTransport },
    async connect(transport) {
      const client = new Client(identity, { versionNegotiation: { mode: 'auto' } });
      await client.connect(transport);
      assert.equal(client.getNegotiatedProtocolVersion(), '2026-07-28');
      return { client, callTool: (params, options) => client.callTool(params, options) };
    },
  },
};

async function connect(workspace, era, carrier) {
  const Transport = era.transports[carrier];
  let transport;
  if (carrier === 'stdio') {
    transport = new Transport({ command: binary, args: ['mcp'], cwd: workspace.cwd, env: workspace.env });
  } else {
    const { url, token } = await workspace.listen();
    transport = new Transport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } });
  }
  const { client, callTool } = await era.connect(transport);
  workspace.defer(() => client.close());

  async function call(name, args, options) {
    const { content, isError } = await callTool({ name, arguments: args }, options);
    const { text } = content[0];
    assert.ok(!isError, text);
    const header = text.split('\n--- ')[0].split('\n');
    return { text, ...Object.fromEntries(header.map((line) => line.split(/: (.*)/, 2))) };
  }
  return { client, callTool, call };
}

/** The pids whose working directory is `cwd`, as the kernel has it. */
async function runningIn(cwd) {
  const pids = (await readdir('/proc')).filter((name) => /^\d+$/.test(name));
  const folders = await Promise.all(pids.map((pid) => readlink(`/proc/${pid}/cwd`).catch(() => '')));
  return pids.filter((_, i) => folders[i] === cwd);
}

async function viteApp(workspace) {
  const app = join(workspace.cwd, 'app');
  await mkdir(join(app, 'node_modules', '.bin'), { recursive: true });
  await symlink(fileURLToPath(new URL('../../node_modules/.bin/vite', import.meta.url)), join(app, 'node_modules', '.bin', 'vite'));
  await writeFile(join(app, 'package.json'), JSON.stringify({ private: true, scripts: { dev: 'vite --host 127.0.0.1' } }));
  await writeFile(join(app, 'index.html'), '<!doctype html><title>Tended</title>');
  return app;
}

for (const [eraName, era] of Object.entries(eras)) {
  for (const carrier of ['stdio', 'HTTP']) {
    describe(`the ${eraName} era over ${carrier}`, () => {
      test('runs a Vite dev server, and leaves nothing of it', { skip: process.platform !== 'linux' }, async (t) => {
        const workspace = await newWorkspace(t);
        const app = await viteApp(workspace);
        const { call } = await connect(workspace, era, carrier);

        const started = await call('process_start', { name: 'web', command: 'npm run dev', cwd: 'app', ready_port: 0 });
        assert.equal(started.ready, 'true', started.text);
        const port = Number(started.ports);
        const page = await (await fetch(`http://127.0.0.1:${port}/`)).text();
        assert.match(page, /Tended/);
        assert.match(page, /@vite\/client/);

        const { woke } = await call('process_wait', { names: ['web'], pattern: 'Local:', cursor: 0 });
        assert.equal(woke, 'pattern');
        const log = await call('process_output', { name: 'web', cursor: 0 });
        assert.match(log.text, new RegExp(`Local: +http://127.0.0.1:${port}/`));
        assert.ok((await runningIn(app)).length >= 2, 'npm and Vite run');

        const killed = await call('process_kill', { name: 'web' });
        assert.equal(killed.exited, 'true', killed.text);
        assert.deepEqual(await runningIn(app), []);
        const successor = createServer().listen(port, '127.0.0.1');
        await once(successor, 'listening');
        successor.close();
      });

      test('lists tools, reports errors, sends progress and heeds a cancellation', async (t) => {
        const workspace = await newWorkspace(t);
        const { client, callTool, call } = await connect(workspace, era, carrier);
        assert.equal((await client.listTools()).tools.length, 11);
        assert.match(client.getInstructions(), /never sleep or poll/);

        const failure = await callTool({ name: 'process_output', arguments: { name: 'nobody' } });
        assert.equal(failure.isError, true);
        assert.match(failure.content[0].text, /^process_output: .*nobody/);

        const cancel = new AbortController();
        const onprogress = () => cancel.abort(new Error('seen progress'));
        await assert.rejects(call('shell_exec', { command: 'sleep 300' }, { signal: cancel.signal, onprogress }), /seen progress/);
        await eventually('the cancelled command has stopped', async () => {
          const [command] = JSON.parse(await workspace.tend('ps', '--all', '--json'));
          return command?.state === 'stopped' && command.owner === identity.name;
        });
        assert.equal((await call('shell_exec', { command: 'exit 3' })).exit_code, '3');
      });
    });
  }
}
