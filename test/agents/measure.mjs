// Measures what "tend agent connect" costs and saves, with server-everything and the
// official client. Linux only: TEND_TEST_BINARY=./tend scripts/isolate node test/agents/measure.mjs
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

const [rounds, callsInRound, hosts] = [20, 100, 5];
const tend = process.env.TEND_TEST_BINARY;
const env = { ...process.env, TEND_HOME: mkdtempSync(join(tmpdir(), 'tend')) };
const cli = (...args) => JSON.parse(execFileSync(tend, [...args, '--json'], { env }));

const script = fileURLToPath(new URL('../../node_modules/@modelcontextprotocol/server-everything/dist/index.js', import.meta.url));
const direct = { command: process.execPath, args: [script] };
const through = (id) => ({ command: tend, args: ['agent', 'connect', id] });
const agents = [{ id: 'own', protocol: 'mcp', ...direct }, { id: 'shared', protocol: 'mcp', shared: true, ...direct }];
writeFileSync(join(env.TEND_HOME, 'agent-manifest.json'), JSON.stringify({ agents }));

const echo = (client) => client.callTool({ name: 'echo', arguments: { message: 'hello' } });

async function connect(server) {
  const client = new Client({ name: 'measure', version: '1' });
  await client.connect(new StdioClientTransport({ ...server, env, stderr: 'ignore' }));
  await echo(client);
  return client;
}

const pss = (pid) => Number(/^Pss:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8'))[1]) / 1024;
const total = (pids) => pids.reduce((sum, pid) => sum + pss(pid), 0).toFixed(0);

async function memory(label, server, others) {
  const clients = await Promise.all(Array.from({ length: hosts }, () => connect(server)));
  console.log(`${label}: ${total([...clients.map((client) => client.transport.pid), ...others()])} MiB PSS`);
  await Promise.all(clients.map((client) => client.close()));
}

async function latency() {
  const ways = [['direct', direct], ['own copy', through('own')], ['shared', through('shared')]];
  const sides = await Promise.all(ways.map(async ([label, server]) => ({ label, client: await connect(server), times: [] })));
  // The first rounds, numbered below 0, let Node compile its hot paths.
  for (let round = -5; round < rounds; round++) {
    for (const side of sides) {
      for (let i = 0; i < callsInRound; i++) {
        const began = performance.now();
        await echo(side.client);
        if (round >= 0) side.times.push(1000 * (performance.now() - began));
      }
    }
  }
  const quantile = ({ times }, q) => times.sort((a, b) => a - b)[Math.floor(q * times.length)];
  for (const side of sides) {
    const [low, median, high] = [0.1, 0.5, 0.9].map((q) => quantile(side, q).toFixed(0));
    console.log(`a call, ${side.label}: ${median} µs (${low} to ${high}), ${(median / quantile(sides[0], 0.5)).toFixed(2)} times direct`);
    await side.client.close();
  }
}

try {
  await memory(`${hosts} copies`, direct, () => []);
  await memory(`${hosts} hosts sharing one, with tend's own processes`, through('shared'), () => {
    const daemon = cli('daemon', 'status');
    return [cli('agent', 'status', 'shared').pid, daemon.daemon_pid, daemon.keeper_pid];
  });
  await latency();
} finally {
  execFileSync(tend, ['daemon', 'stop', '--yes'], { env, stdio: 'ignore' });
  rmSync(env.TEND_HOME, { recursive: true });
}
