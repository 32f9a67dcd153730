// The suite's general server scenarios. The others need its own fixture tools,
// prompts or resources; docs/mcp.md lists them.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdir, readFile } from 'node:fs/promises';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { newWorkspace } from '../mcp/workspace.mjs';

const everyRevision = ['tools-list', 'server-sse-multiple-streams', 'dns-rebinding-protection'];
const withHandshake = [...everyRevision, 'server-initialize', 'ping', 'logging-set-level', 'prompts-list', 'resources-list'];

const runs = [
  { suite: 'conformance-handshake', revision: '2025-11-25', scenarios: withHandshake },
  { suite: 'conformance-stateless', revision: '2025-11-25', scenarios: [...withHandshake, 'server-session-lifecycle'] },
  {
    suite: 'conformance-stateless',
    revision: '2026-07-28',
    scenarios: [...everyRevision, 'server-stateless', 'http-header-validation', 'caching', 'input-required-result-unsupported-methods'],
  },
];

// Single checks within those scenarios that cannot apply to tend, and what each fails with.
const notApplicable = {
  'sep-2575-server-rejects-undeclared-capability': /does not list the diagnostic tool/,
  'sep-2575-missing-capability-http-400': /does not list the diagnostic tool/,
  'sep-2575-http-server-no-independent-requests-on-stream': /does not list the diagnostic tool/,
  'sep-2575-server-no-log-without-loglevel': /does not list the diagnostic tool/,
  'sep-2549-prompts-list-caching-hints': /method not found/,
  'sep-2549-resources-list-caching-hints': /method not found/,
  'sep-2549-resources-templates-list-caching-hints': /method not found/,
};

/** The suite cannot send a token, so this adds one. Host and Origin pass unchanged. */
async function addToken(t, { url, token }) {
  const proxy = createServer((incoming, outgoing) => {
    const headers = [...incoming.rawHeaders, 'Authorization', `Bearer ${token}`];
    const upstream = request(url, { method: incoming.method, headers }, (response) => {
      outgoing.writeHead(response.statusCode, response.headers).flushHeaders();
      response.pipe(outgoing);
    });
    upstream.on('error', () => outgoing.destroy());
    outgoing.on('close', () => upstream.destroy());
    incoming.pipe(upstream);
  }).listen(0, '127.0.0.1');
  t.after(() => proxy.close().closeAllConnections());
  await once(proxy, 'listening');
  return `http://127.0.0.1:${proxy.address().port}/mcp`;
}

for (const { suite, revision, scenarios } of runs) {
  test(`${suite}, revision ${revision}`, async (t) => {
    const workspace = await newWorkspace(t);
    const url = await addToken(t, await workspace.listen());
    const program = fileURLToPath(new URL(`node_modules/${suite}/dist/index.js`, import.meta.url));

    for (const scenario of scenarios) {
      await t.test(scenario, async () => {
        const results = join(workspace.cwd, scenario);
        const args = ['server', '--url', url, '--scenario', scenario, '--spec-version', revision, '--output-dir', results];
        await once(spawn(process.execPath, [program, ...args], { stdio: ['ignore', 'ignore', 'inherit'] }), 'exit');
        const [folder] = await readdir(results);
        const checks = JSON.parse(await readFile(join(results, folder, 'checks.json'), 'utf8'));

        const faults = checks
          .filter(({ status }) => status === 'FAILURE' || status === 'WARNING')
          .filter(({ id, errorMessage }) => !notApplicable[id]?.test(errorMessage));
        assert.deepEqual(faults, []);
        assert.ok(checks.some(({ status }) => status === 'SUCCESS'), 'no check ran');
      });
    }
  });
}
