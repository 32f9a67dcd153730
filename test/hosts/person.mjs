// Someone with a home of their own, who has run "tend setup" for one real host.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { promisify, stripVTControlCharacters } from 'node:util';

import { scriptedModel } from './model.mjs';

export const binary = process.env.TEND_TEST_BINARY;
const patience = 90_000;

/** Returns the first answer of `holds` that is true. */
export async function until(what, holds) {
  for (const deadline = Date.now() + patience; ; await setTimeout(50)) {
    const answer = await holds();
    if (answer) return answer;
    assert.ok(Date.now() < deadline, `gave up waiting until ${what}`);
  }
}

/** `modules` is where the host is installed, `files` replaces some of those that its home begins with, and `settings` is tend's config.toml. */
export async function person(t, host, modules, { files = {}, setup = ['--hooks'], settings } = {}) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'agent-host-')));
  const project = join(home, 'project');
  const program = join(modules, host.program);
  mkdirSync(project);
  for (const [name, text] of Object.entries({ ...host.files(project), ...files })) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), typeof text === 'string' ? text : JSON.stringify(text, null, 2));
  }
  // A state folder of its own shows that the entry carries TEND_HOME past hosts that strip variables.
  const env = { HOME: home, TEND_HOME: join(home, 'state'), PATH: process.env.PATH, SHELL: '/bin/bash', NO_COLOR: '1' };
  const run = async (file, args, extra = {}) => {
    const running = promisify(execFile)(file, args, { cwd: project, env: { ...env, ...extra }, timeout: patience });
    running.child.stdin.end();
    const { stdout, stderr } = await running;
    return { stdout, all: stripVTControlCharacters(stdout + stderr) };
  };
  const tend = async (...args) => (await run(binary, args)).stdout;
  const children = [];
  const start = (file, args, extra = {}) => {
    const child = spawn(file, args, { cwd: project, env: { ...env, ...extra }, stdio: ['ignore', 'ignore', 'pipe'], detached: true });
    child.said = '';
    child.stderr.on('data', (text) => (child.said += text)).unref();
    child.ended = once(child, 'exit');
    /** Waits for its exit, which must be a success. */
    child.succeeds = async () => {
      await until(`${file} exits`, () => child.exitCode !== null || child.signalCode !== null);
      assert.deepEqual(await child.ended, [0, null], child.said);
    };
    children.push(child);
    return child;
  };
  t.after(async () => {
    for (const child of children) kill(child);
    if (t.passed === false) t.diagnostic(children.map((child) => child.said.slice(-2000)).join('\n'));
    await tend('stop', '--all').catch(() => {});
    await tend('daemon', 'stop', '--yes');
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  });
  await run('git', ['init', '--quiet']);
  mkdirSync(env.TEND_HOME, { mode: 0o700 });
  if (settings) writeFileSync(join(env.TEND_HOME, 'config.toml'), settings);
  if (setup) await tend('setup', host.name, ...setup);

  const list = async () => JSON.parse(await tend('ps', '--json'));
  return {
    ...{ home, project, program, run, start, tend, list },
    daemon: async () => JSON.parse(await tend('daemon', 'status', '--json')),
    find: async (name) => JSON.parse(await tend('ps', '--all', '--json')).find((p) => p.name === name),
    /** Adds to the arguments of the entry, as a person may. */
    async amend(...args) {
      const [{ path }] = JSON.parse(await tend('setup', host.name, '--json'));
      writeFileSync(path, readFileSync(path, 'utf8').replace('"--adopt"', ['--adopt', ...args].map((arg) => JSON.stringify(arg)).join(', ')));
    },
    /** Sets the host up with a copy of tend whose path has a space, and then makes that copy the given script. */
    async setUpWithCopy(script) {
      const copy = join(home, 'my programs', 'tend');
      cpSync(binary, copy);
      await run(copy, ['setup', host.name, '--hooks']);
      if (script) writeFileSync(copy, script);
      return copy;
    },
    /** Starts the host, and returns once it has put its first question to the model. */
    async session({ before = [], args = [], env = {} } = {}) {
      const model = await scriptedModel(t, patience);
      const [file, ...rest] = [...before, program, ...host.ask(model.url), ...args];
      const child = start(file, rest, { ...host.env(model.url), ...env });
      const early = child.ended.then(() => assert.fail(`the host has ended without a question:\n${child.said}`));
      return { model, child, greeting: await Promise.race([model.asked(), early]) };
    },
  };
}

/** Kills a host, and with it the copy of itself that Codex and Gemini CLI each run. Its other children are left to tend. */
export function kill(child) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  const read = (pid, file) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
  const inner = read(child.pid, `task/${child.pid}/children`).split(' ').filter(Boolean).map(Number);
  child.kill('SIGKILL');
  if (/codex|gemini/.test(child.spawnfile)) for (const pid of inner) process.kill(pid, 'SIGKILL');
}
