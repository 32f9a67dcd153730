// A folder with a state folder of its own, in which tests run the real binary.

import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';

export const binary = process.env.TEND_TEST_BINARY;
assert.ok(binary, 'set TEND_TEST_BINARY to the tend to test');

/** Makes a workspace. Whatever runs in it ends with the test `t`. */
export async function newWorkspace(t) {
  const root = await realpath(await mkdtemp(join(tmpdir(), 'tend-')));
  const cwd = join(root, 'work');
  const env = { ...process.env, TEND_HOME: join(root, 'state') };
  await mkdir(cwd);
  const tend = async (...args) => (await promisify(execFile)(binary, args, { cwd, env })).stdout;
  const cleanUps = [];
  t.after(async () => {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
    await tend('daemon', 'stop', '--yes');
    await rm(root, { recursive: true });
  });

  return {
    cwd,
    env,
    tend,
    show: async (name) => JSON.parse(await tend('show', '--json', name)),
    /** Runs `cleanUp` at the end of the test, before the daemon is stopped. */
    defer: (cleanUp) => cleanUps.push(cleanUp),
    /** Starts `tend mcp --listen`, and resolves to its URL and token. */
    async listen(...flags) {
      const server = spawn(binary, ['mcp', '--json', '--listen', '0', ...flags], { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] });
      const exited = once(server, 'exit');
      cleanUps.push(() => server.kill() && exited);
      for await (const line of createInterface({ input: server.stdout })) return JSON.parse(line);
      throw new Error('tend mcp ended before it listened');
    },
  };
}

/** Waits until `holds` resolves to true. The deadline is reached only by a failing test. */
export async function eventually(what, holds) {
  const deadline = Date.now() + 60_000;
  while (!(await holds())) {
    assert.ok(Date.now() < deadline, `gave up waiting until ${what}`);
    await setTimeout(25);
  }
}
