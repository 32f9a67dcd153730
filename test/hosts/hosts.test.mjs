// The real Claude Code and Codex, with a scripted model. scripts/check-hosts adds the other hosts.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';

import { need, needForFile } from '../needs/need.mjs';
import { alive, isolated, own, rowOf, server, serverCommand, testHost } from './common.mjs';
import { claude, codex } from './hosts.mjs';
import { scriptedModel } from './model.mjs';
import { binary, person, until } from './person.mjs';

const modules = needForFile('hosts');
if (!isolated) {
  console.log('skipped: the hosts run only on Linux, with loopback as the only network');
  process.exit(0);
}

testHost(claude, modules);
testHost(codex, modules);

test("claude-code: tend's main tools are loaded while others are deferred", async (t) => {
  const { model } = await (await person(t, claude, modules)).session();
  const loaded = model.request().tools.filter((tool) => !tool.defer_loading).map((tool) => tool.name);
  for (const name of ['ToolSearch', 'mcp__tend__shell_exec', 'mcp__tend__process_start', 'mcp__tend__process_wait']) assert.ok(loaded.includes(name), name);
});

test('claude-code: a subagent neither stops nor consumes what is its parent’s', async (t) => {
  const user = await person(t, claude, modules);
  const { model } = await user.session();
  await model.call(own('process_start', { name: 'parents', command: 'sleep 600' }));
  await model.call(own('process_start', { name: 'job', command: 'until [ -e go ]; do sleep 0.1; done; exit 3' }));
  assert.match(await model.call({ tool: 'Agent', args: { description: 'help', prompt: 'be a subagent', run_in_background: false } }), /be a subagent/);
  await model.call(own('process_start', { name: 'subagents', command: 'sleep 600' }));
  writeFileSync(join(user.project, 'go'), '');
  await until('the job has ended', async () => (await user.find('job')).state === 'exited');
  assert.doesNotMatch(await model.call(own('process_kill', { all: true })), /job exited/);
  assert.deepEqual([(await user.find('parents')).state, (await user.find('subagents')).state], ['running', 'stopped']);
  await model.finish();
  assert.match(await model.asked(), /tend event: job exited with code 3/);
});

test('claude-code: it runs under "tend run" with the hooks on', async (t) => {
  const user = await person(t, claude, modules);
  const { model, child } = await user.session({ before: [binary, 'run', '--name', 'host', '--'] });
  assert.match(await model.call(own('shell_exec', { command: 'echo $((6 * 7))th' })), /42th/);
  assert.ok((await user.find('host')).foreground, 'its own prompt has moved it to the background');
  await model.finish();
  assert.deepEqual(await child.ended, [0, null]);
});

test('claude-code: a server in its sandbox is listed with its port, and can be stopped', async (t) => {
  if (!need(t, 'bwrap') || !need(t, 'socat')) return;
  const user = await person(t, claude, modules, { files: { '.claude/settings.json': { sandbox: { enabled: true }, permissions: { allow: ['Bash'] } } } });
  const { model } = await user.session();
  await model.call(claude.background(serverCommand('boxed')));
  const boxed = await server(user, 'boxed');
  const row = await rowOf(user, boxed);
  assert.deepEqual(row.ports, [boxed.port]);
  assert.match(row.description, /inside a sandbox/);
  assert.equal((await user.list()).length, 1);
  assert.match(await model.call(claude.shell(`${binary} ps`)), /runs in a sandbox/);
  await user.tend('stop', row.name);
  assert.ok(!alive(row));
});

test('claude-code: an exit wakes it, and its notice interrupts nothing', async (t) => {
  const user = await person(t, claude, modules);
  const model = await scriptedModel(t, 120_000);
  await user.run(binary, ['start', '--workspace', 'screen', '--name', 'claude', '--terminal', '--', user.program], claude.env(model.url));
  await until('it has connected', async () => JSON.parse(await user.tend('daemon', 'status', '--json')).leases > 0);
  await user.tend('wait', '--workspace', 'screen', 'claude', '--for', 'quiet', '--timeout', '2m');
  await user.tend('send', '--workspace', 'screen', 'claude', 'start it');
  await model.call(own('process_start', { name: 'job', command: 'until [ -e go ]; do sleep 0.1; done; exit 3' }));
  await model.finish();

  user.start(binary, ['run', '--name', 'blocked', '--', 'sleep', '600']);
  await until('a call is blocked', async () => (await user.find('blocked'))?.foreground);
  writeFileSync(join(user.project, 'go'), '');
  await until('it is woken', async () => /tend event: job exited with code 3/.test(await model.asked()) || void (await model.finish()));
  assert.ok((await user.find('blocked')).foreground);
});
