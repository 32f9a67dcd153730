// The official servers and TypeScript clients, through "tend agent connect" and directly.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

import { Client as NewClient } from '@modelcontextprotocol/client';
import { StdioClientTransport as NewTransport } from '@modelcontextprotocol/client/stdio';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ListRootsRequestSchema,
} from '@modelcontextprotocol/sdk/types.js';

const tend = process.env.TEND_TEST_BINARY;
assert.ok(tend, 'set TEND_TEST_BINARY to the built tend');

const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'tend')));
const files = join(scratch, 'files');
const env = { PATH: process.env.PATH, HOME: scratch, TEND_HOME: join(scratch, 'home') };
const cli = async (...args) => (await promisify(execFile)(tend, args, { env })).stdout;

const script = (name) => fileURLToPath(new URL(`../../node_modules/@modelcontextprotocol/server-${name}/dist/index.js`, import.meta.url));
const servers = {
  everything: () => ({ command: process.execPath, args: [script('everything')] }),
  filesystem: () => ({ command: process.execPath, args: [script('filesystem'), files] }),
  memory: (way) => ({ command: process.execPath, args: [script('memory')], env: { MEMORY_FILE_PATH: join(scratch, `${way}.jsonl`) } }),
  // tend's own server speaks the stateless revision, which the three above do not.
  stateless: () => ({ command: tend, args: ['mcp', '--workspace', scratch], env: { TEND_HOME: env.TEND_HOME } }),
};

before(() => {
  mkdirSync(files);
  mkdirSync(env.TEND_HOME, { mode: 0o700 });
  const agents = Object.entries(servers).flatMap(([name, server]) =>
    ['own', 'shared'].map((way) => ({ id: `${name}-${way}`, protocol: 'mcp', shared: way === 'shared', ...server(way) })),
  );
  writeFileSync(join(env.TEND_HOME, 'agent-manifest.json'), JSON.stringify({ agents }));
  writeFileSync(join(env.TEND_HOME, 'config.toml'), '[agents]\nrestart_delay = "10ms"\nshutdown_grace = "200ms"\n');
});

after(async () => {
  await cli('daemon', 'stop', '--yes');
  rmSync(scratch, { recursive: true });
});

function command(name, way) {
  const server = way === 'direct' ? servers[name](way) : { command: tend, args: ['agent', 'connect', `${name}-${way}`] };
  return { ...server, env: { ...env, ...server.env }, stderr: 'ignore' };
}

async function connect(t, name, way, client = new Client({ name: 'test', version: '1' })) {
  await client.connect(new StdioClientTransport(command(name, way)));
  t.after(() => client.close());
  return client;
}

const call = (client, name, args = {}, options = undefined) => client.callTool({ name, arguments: args }, undefined, options);

/** Runs use against the server directly and in each of ways, and requires equal results. */
async function same(ways, use) {
  const direct = await use('direct');
  for (const way of ways) {
    assert.deepEqual(await use(way), direct, `the results differ for ${way}`);
  }
  return direct;
}

const both = ['own', 'shared'];

test('server-everything gives the same results, progress and errors', async (t) => {
  const results = await same(both, async (way) => {
    const client = await connect(t, 'everything', way);
    const progress = [];
    const onprogress = (step) => progress.push(step.progress);
    return {
      server: [client.getServerVersion(), client.getServerCapabilities(), client.getInstructions()],
      echo: await call(client, 'echo', { message: 'é <&> \n \u2028 😀' }),
      tools: await client.listTools(),
      prompts: await client.listPrompts(),
      resources: await client.listResources(),
      image: await call(client, 'get-tiny-image'),
      invalid: await call(client, 'get-sum', { a: 'one' }),
      unknown: await client.getPrompt({ name: 'none' }).catch((error) => [error.code, error.message]),
      slow: await call(client, 'trigger-long-running-operation', { duration: 0.9, steps: 3 }, { onprogress }),
      // This client drops a step that reaches it in the same read as the result.
      progress: progress.slice(0, 1),
      ping: await client.ping(),
    };
  });
  assert.deepEqual(results.progress, [1]);
  assert.equal(typeof results.unknown[0], 'number');
});

test('a cancelled call ends, and the next one works', async (t) => {
  await same(both, async (way) => {
    const client = await connect(t, 'everything', way);
    const abort = new AbortController();
    const options = { signal: abort.signal, onprogress: () => abort.abort('enough') };
    await assert.rejects(call(client, 'trigger-long-running-operation', { duration: 20, steps: 200 }, options), /enough/);
    const sum = await call(client, 'get-sum', { a: 1, b: 2 });
    if (way === 'direct') process.kill(client.transport.pid);
    return sum;
  });
});

test('roots, sampling and elicitation reach a sole client', async (t) => {
  const results = await same(['own'], async (way) => {
    const client = new Client({ name: 'test', version: '1' }, { capabilities: { roots: {}, sampling: {}, elicitation: {} } });
    client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: 'file:///my-root' }] }));
    client.setRequestHandler(CreateMessageRequestSchema, () => ({ model: 'm', role: 'assistant', content: { type: 'text', text: 'my-sample' } }));
    client.setRequestHandler(ElicitRequestSchema, () => ({ action: 'decline' }));
    await connect(t, 'everything', way, client);
    await client.ping();
    return JSON.stringify([
      await call(client, 'get-roots-list'),
      await call(client, 'trigger-sampling-request', { prompt: 'p' }),
      await call(client, 'trigger-elicitation-request'),
    ]);
  });
  assert.match(results, /my-root.*my-sample.*decline/);
});

test('server-filesystem gives the same results, with a 5 MB reply', async (t) => {
  const path = join(files, 'large.txt');
  const content = 'a line of "text" é\n'.repeat(125_000); // the reply holds it twice
  const results = await same(both, async (way) => {
    const client = await connect(t, 'filesystem', way);
    await call(client, 'write_file', { path, content });
    const read = await call(client, 'read_text_file', { path });
    rmSync(path);
    return { intact: read.content[0].text === content && JSON.stringify(read).length > 5_000_000, outside: await call(client, 'list_directory', { path: scratch }) };
  });
  assert.ok(results.intact && results.outside.isError);
});

test('server-memory gives the same results, also after it is killed', async (t) => {
  const graph = await same(both, async (way) => {
    const client = await connect(t, 'memory', way);
    await call(client, 'create_entities', { entities: [{ name: 'kettle', entityType: 'thing', observations: ['hot'] }] });
    if (way !== 'direct') {
      const status = async () => JSON.parse(await cli('agent', 'status', `memory-${way}`, '--json'));
      process.kill((await status()).pid, 'SIGKILL');
      while ((await status()).restarts === 0);
    }
    return call(client, 'read_graph');
  });
  assert.match(JSON.stringify(graph), /kettle/);
  assert.match(await cli('agent', 'call', 'memory-shared', 'tools/call', '{"name": "read_graph", "arguments": {}}'), /kettle/);
});

test('clients of both eras reach servers of both eras', async (t) => {
  for (const name of ['memory', 'stateless']) {
    const { era } = await same(both, async (way) => {
      const client = new NewClient({ name: 'test', version: '1' }, { versionNegotiation: { mode: 'auto' } });
      await client.connect(new NewTransport(command(name, way)));
      t.after(() => client.close());
      return { era: client.getNegotiatedProtocolVersion(), tools: (await client.listTools()).tools };
    });
    assert.equal(era >= '2026-07-28', name === 'stateless');
  }
  await same(both, async (way) => {
    const client = await connect(t, 'stateless', way);
    return [client.getServerVersion(), (await client.listTools()).tools, (await call(client, 'process_list')).content, await client.ping()];
  });
});
