// The real Claude Code and Codex, with a scripted model. scripts/check-hosts adds the other hosts.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { test } from 'node:test';

import { need, needForFile } from '../needs/need.mjs';
import { alive, detached, here, isolated, own, rowOf, server, serverCommand, testHost } from './common.mjs';
import { claude, codex } from './hosts.mjs';
import { scriptedModel } from './model.mjs';
import { binary, kill, person, until } from './person.mjs';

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

test('claude-code: its plugin brings the tools, the hooks and the skill', async (t) => {
  const user = await person(t, claude, modules, { setup: null });
  await user.tend('start', '--name', 'database', '--', 'sleep', '600');
  await user.run(user.program, ['plugin', 'marketplace', 'add', here('../..')]);
  await user.run(user.program, ['plugin', 'install', 'tend@tend']);
  const { model } = await user.session({
    args: ['--allowedTools', 'mcp__plugin_tend_tend'],
    env: { PATH: dirname(binary) + delimiter + process.env.PATH },
  });
  assert.match(JSON.stringify(model.request()), /database \(running\): sleep 600/);
  assert.match(JSON.stringify(model.request()), /tend:processes/);
  await model.call(claude.shell(detached('left')));
  const { port } = await server(user, 'left');
  assert.match(await model.call({ server: 'plugin_tend_tend', tool: 'process_list', args: {} }), new RegExp(`adopted\\s+Ports: ${port}\\b`));
});

test('claude-code: its orphaned MCP server is stopped across a crash of the daemon, and what is kept is not', async (t) => {
  const user = await person(t, claude, modules);
  await user.amend('--grace', '1s');
  // This server outlasts the end of its input, as many do.
  const stubborn = { command: 'node', args: [here('server.mjs'), 'stubborn', '--mcp'] };
  const { model, child } = await user.session({ args: ['--mcp-config', JSON.stringify({ mcpServers: { stubborn } })] });
  await model.call(claude.shell(`${detached('kept')}; ${detached('left')}`));
  const [orphan, kept, left] = [await server(user, 'stubborn'), await server(user, 'kept'), await server(user, 'left')];
  await user.tend('keep', (await rowOf(user, kept)).name);
  assert.ok(!(await user.list()).some((p) => p.pid === orphan.pid), "a host's MCP server is listed while it is in use");

  process.kill((await user.daemon()).daemon_pid, 'SIGKILL');
  kill(child);
  await until('what the host has left is gone', () => !alive(orphan) && !alive(left));
  assert.deepEqual((await rowOf(user, kept)).pid, kept.pid);
});

for (const host of [claude, codex]) {
  test(`${host.name}: after a compaction it is told again what is running`, async (t) => {
    const user = await person(t, host, modules);
    const { model } = await user.session();
    await user.tend('start', '--name', 'database', '--', 'sleep', '600');
    const told = () => /database \(running\)/.test(JSON.stringify(model.request()));
    for (const turn of [1, 2, 3]) await model.call(host.shell(`echo ${turn}`));
    assert.ok(!told());
    await model.call({ ...host.shell('true'), tokens: 10_000_000 });
    // It has asked for a summary. Claude Code asks once more, since the script's has no tags.
    for (let asked = 0; asked < 2 && !told(); asked++) await model.call(null);
    assert.ok(told());
  });
}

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
  await child.succeeds();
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
  await until('it has connected', async () => (await user.daemon()).leases > 0);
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

test("codex: calls of tend's tools run in parallel", async (t) => {
  const { model } = await (await person(t, codex, modules)).session();
  const meet = (mine, theirs) => own('shell_exec', { command: `touch ${mine}; until [ -e ${theirs} ]; do sleep 0.1; done; echo met $((6 * 7))` });
  assert.equal((await model.call([meet('a', 'b'), meet('b', 'a')])).match(/met 42/g).length, 2);
});

test('codex: in its sandbox the command line gives the true cause', async (t) => {
  if (!need(t, 'bwrap')) return;
  const user = await person(t, codex, modules, { files: { '.codex/config.toml': 'model = "script"\nsandbox_mode = "workspace-write"\n' } });
  const { model } = await user.session();
  const shown = await model.call(codex.shell(`${binary} start -- sleep 600`));
  assert.match(shown, /runs in a sandbox/);
  assert.doesNotMatch(shown, /TEND_HOME/);
});
