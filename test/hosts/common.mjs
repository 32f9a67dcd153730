// What must hold in every real host.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { binary, kill, person, until } from './person.mjs';

assert.ok(binary, 'run this through scripts/test or scripts/check-hosts');

/** Other people's programs run only where they cannot dial out. */
export const isolated = process.platform === 'linux' && Object.keys(networkInterfaces()).join() === 'lo';

export const own = (tool, args) => ({ server: 'tend', tool, args });
export const here = (name) => fileURLToPath(new URL(name, import.meta.url));
export const serverCommand = (name) => `node ${here('server.mjs')} ${name}`;
const listening = (name) => `until [ -e ${name} ]; do sleep 0.1; done`;

/** Returns a command that leaves a server with no parent, session or variables in common with the host. */
export const detached = (name) => `(setsid env -i PATH="$PATH" ${serverCommand(name)} </dev/null >/dev/null 2>&1 &); ${listening(name)}`;

/** Waits for the server of that name, and returns its pid and port. */
export async function server(user, name) {
  const file = join(user.project, name);
  await until(`${name} listens`, () => existsSync(file));
  const [pid, port] = readFileSync(file, 'utf8').split(' ').map(Number);
  return { name, pid, port };
}

export function alive({ pid }) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

export const rowOf = (user, { name, port }) =>
  until(`${name} is listed with its port`, async () => (await user.list()).find((p) => p.ports.includes(port) && p.state === 'running'));

/** Leaves three servers through the host's own shell: in the background, under nohup, and detached twice over. */
async function leaveServers(user, host, model, prefix) {
  const [a, b, c] = ['background', 'nohup', 'detached'].map((shape) => `${prefix}-${shape}`);
  const started = await model.call(host.background(serverCommand(a)));
  await model.call(host.shell(`nohup ${serverCommand(b)} >/dev/null 2>&1 & ${listening(b)}`));
  await model.call(host.shell(detached(c)));
  const servers = [await server(user, a), await server(user, b), await server(user, c)];
  // Codex itself ends a command's process group with the call.
  return { started, servers: host.endsGroups ? servers.filter((one) => one.name !== b) : servers };
}

export function testHost(host, modules) {
  test(`${host.name}: what its own shell leaves is listed, and stopped after its exit and after KILL`, async (t) => {
    const user = await person(t, host, modules);
    await user.amend('--grace', '1s');
    const [first, second] = [await user.session(), await user.session()];
    const { servers: firsts, started } = await leaveServers(user, host, first.model, 'first');
    const { servers: seconds } = await leaveServers(user, host, second.model, 'second');
    for (const one of [...firsts, ...seconds]) {
      const row = await rowOf(user, one);
      assert.deepEqual([row.kind, row.pid, row.workspace, row.ports], ['adopted', one.pid, user.project, [one.port]]);
      assert.ok(row.command.endsWith(serverCommand(one.name)), row.command);
    }
    assert.match(await first.model.call(own('process_list', {})), new RegExp(`adopted\\s+Ports: ${firsts[0].port}\\b`));

    writeFileSync(join(user.project, 'precious'), '');
    assert.match(await first.model.call(host.shell('rm precious')), host.denied);
    assert.ok(existsSync(join(user.project, 'precious')), 'a denied command has run');

    if (host.beforeExit) await first.model.call(host.beforeExit(started));
    await first.model.finish();
    await first.child.succeeds();
    await until("the first session's servers are gone", () => !firsts.some(alive));
    assert.ok(seconds.every(alive), "the second session's work was stopped");

    const third = await user.session();
    await third.model.call(host.shell(detached('third')));
    const bystander = await server(user, 'third');
    kill(second.child);
    await until("the second session's servers are gone", () => !seconds.some(alive));
    await until("only the third session's server is listed", async () => (await user.list()).map((p) => p.pid).join() === `${bystander.pid}`);
    assert.ok(alive(bystander), "the third session's work was stopped");
  });

  test(`${host.name}: its own shell waits for the budget, and a denied command keeps no place`, async (t) => {
    const user = await person(t, host, modules, { settings: '[budget]\nmemory = "300M"\ncpus = 1000\n' });
    const { model } = await user.session();
    const budget = async () => JSON.parse(await user.tend('queue', '--json'));
    const file = (name) => join(user.project, name);
    const heavy = `node ${here('heavy.mjs')}`;
    const forbidden = `${heavy} && rm precious`;
    /** Has the host run a command while the budget is full, and returns what the model is shown once it has room again. */
    async function heldBack(command) {
      rmSync(file('began'), { force: true });
      await user.tend('start', '--name', 'holder', '--reserve', '250M', '--', 'sleep', '600');
      assert.match(await model.call(host.shell('echo $((6 * 7))th')), /42th/);
      await model.answer(host.shell(command));
      const waiting = await until(`${command} waits`, async () => (await budget()).waiting[0]);
      assert.deepEqual([waiting.command, waiting.workspace, existsSync(file('began'))], [command, user.project, false]);
      await user.tend('stop', 'holder');
      return model.asked();
    }

    // It is learned from a run in the host's shell.
    await model.answer(host.shell(heavy));
    await until('its memory is seen', async () => (await budget()).used_memory_bytes > 100 << 20);
    writeFileSync(file('release'), '');
    assert.match(await model.asked(), /held 100 MiB/);
    assert.match(await heldBack(heavy), /held 100 MiB/);

    writeFileSync(file('precious'), '');
    await user.tend('run', '--', forbidden);
    writeFileSync(file('precious'), '');
    assert.match(await heldBack(forbidden), host.denied);
    assert.deepEqual([existsSync(file('began')), existsSync(file('precious'))], [false, true], 'a denied command has run');
    assert.match(await model.call(own('shell_exec', { command: 'echo $((6 * 7))th', reserve_mb: 250 })), /exit_code: 0[^]*42th/);
    assert.deepEqual((await budget()).running, []);

    const { daemon_pid: daemon } = await user.daemon();
    process.kill(daemon, 'SIGSTOP');
    try {
      assert.match(await model.call(host.shell(heavy)), /held 100 MiB/, 'a daemon that hangs has held the command back');
    } finally {
      process.kill(daemon, 'SIGCONT');
    }
  });

  test(`${host.name}: it calls tend, hears from its hooks, and forgets it`, async (t) => {
    const user = await person(t, host, modules, { setup: null });
    await user.setUpWithCopy();
    const listed = async () => (await user.run(user.program, ['mcp', 'list'])).all;
    assert.match(await listed(), host.listed);
    await user.tend('start', '--name', 'database', '--', 'sleep', '600');
    const blocked = user.start(binary, ['run', '--name', 'blocked', '--', 'sleep', '601']);
    await until('a call is blocked', async () => (await user.find('blocked'))?.foreground);

    const { model, child } = await user.session({ env: { VIRTUAL_ENV: '/ours', MY_TOKEN: 'abc' } });
    assert.match(JSON.stringify(model.request()), /database \(running\): sleep 600/);
    await until("the prompt's hook has released the blocked call", () => blocked.said.includes('goes on in the background'));
    assert.equal((await user.find('blocked')).state, 'running');

    const command = 'echo "$((6 * 7))th $VIRTUAL_ENV ${#MY_TOKEN}"; until [ -e go ]; do sleep 0.1; done; exit 3';
    assert.match(await model.call(own('process_start', { name: 'job', command, ready_pattern: 'th' })), /42th \/ours 3/);
    const job = await user.find('job');
    assert.deepEqual([job.workspace, job.cwd], [user.project, user.project]);

    assert.doesNotMatch(await model.call(host.shell('true')), /tend/);
    writeFileSync(join(user.project, 'go'), '');
    await until('the job has ended', async () => (await user.find('job')).state === 'exited');
    assert.match(await model.call(host.shell('exit 1')), /tend event: job exited with code 3/);
    assert.doesNotMatch(await model.call(host.shell('true')), /tend event/);

    if (host.takesDigests) {
      const shown = await model.call(host.shell('seq 100000; echo "error: the needle"; seq 100000'));
      assert.match(shown, /error: the needle[^]*tend's digest/);
    }
    await model.finish();
    await child.succeeds();

    await user.tend('setup', host.name, '--remove');
    assert.doesNotMatch(await listed(), /\btend\b/);
  });

  test(`${host.name}: it works as before when tend is broken or missing`, async (t) => {
    const user = await person(t, host, modules, { setup: null });
    const copy = await user.setUpWithCopy('#!/bin/sh\necho "{ not JSON"; echo broken >&2; exit 2\n');
    const { model, child } = await user.session();
    assert.match(await model.call(host.shell('echo $((6 * 7))th')), /42th/);
    rmSync(copy);
    assert.match(await model.call(host.shell('echo $((7 * 7))th')), /49th/);
    await model.finish();
    await child.succeeds();
  });
}
