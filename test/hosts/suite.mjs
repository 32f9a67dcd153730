// The real agent hosts, after "tend setup", each in a home of its own.
// scripts/check-hosts installs them and runs this with loopback as the only network.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { networkInterfaces, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { promisify, stripVTControlCharacters } from 'node:util';

import { scriptedModel } from './model.mjs';

const binary = process.env.TEND_TEST_BINARY;
const patience = 120_000;

assert.ok(binary, 'run this through scripts/check-hosts');
assert.deepEqual(Object.keys(networkInterfaces()), ['lo'], 'the hosts must not be able to dial out');

async function until(what, holds) {
  for (const deadline = Date.now() + patience; !(await holds()); await setTimeout(50)) {
    assert.ok(Date.now() < deadline, `gave up waiting until ${what}`);
  }
}

/** A new user in a new project. `files` returns what their home holds before the set-up. */
async function user(t, host, files) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'agent-host-')));
  const project = join(home, 'project');
  mkdirSync(project);
  for (const [name, text] of Object.entries(files(project))) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), typeof text === 'string' ? text : JSON.stringify(text, null, 2));
  }
  // A state folder of its own shows that the entry carries TEND_HOME past hosts that strip variables.
  const env = { HOME: home, TEND_HOME: join(home, 'state'), PATH: process.env.PATH, NO_COLOR: '1' };
  const run = async (file, args, extra = {}) => {
    const running = promisify(execFile)(file, args, { cwd: project, env: { ...env, ...extra }, timeout: patience });
    running.child.stdin.end();
    const { stdout, stderr } = await running;
    return { stdout, all: stripVTControlCharacters(stdout + stderr) };
  };
  const tend = async (...args) => (await run(binary, args)).stdout;
  const children = [];
  const start = (file, args) => {
    children.push(spawn(file, args, { cwd: project, env, stdio: ['pipe', 'ignore', 'ignore'] }));
    return children.at(-1);
  };
  t.after(async () => {
    for (const child of children) child.kill('SIGKILL');
    await tend('daemon', 'stop', '--yes');
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  });
  await run('git', ['init', '--quiet']);
  await tend('setup', host, '--hooks');
  const find = async (name) => JSON.parse(await tend('ps', '--all', '--json')).find((p) => p.name === name);
  return { project, run, start, tend, find };
}

const claude = {
  cli: 'claude',
  files: (project) => ({ '.claude.json': { hasCompletedOnboarding: true, projects: { [project]: { hasTrustDialogAccepted: true } } } }),
  listed: /tend: .* mcp - . Connected/,
  env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_AUTH_TOKEN: 'none', ENABLE_TOOL_SEARCH: 'false' }),
  ask: () => ['--permission-mode', 'default', '--allowedTools=mcp__tend', '--print', 'start it'],
  hooks: true,
};

const hosts = {
  'claude-code': claude,
  codex: {
    cli: 'codex',
    files: () => ({ '.codex/config.toml': '# mine\nmodel = "script"\n' }),
    listed: /tend +\S+ +mcp .* enabled/,
    env: () => ({}),
    ask: (url) => [
      'exec',
      '--dangerously-bypass-hook-trust', // the one hook is ours; a person trusts it with /hooks
      ...['-c', 'mcp_servers.tend.default_tools_approval_mode="approve"', '-c', 'model_provider="script"'],
      ...['-c', `model_providers.script={name="script",base_url="${url}/v1",wire_api="responses"}`],
      'start it',
    ],
    hooks: true,
  },
  gemini: {
    cli: 'gemini',
    files: (project) => ({
      '.gemini/settings.json': '{\n  // mine\n  "security": {"auth": {"selectedType": "gemini-api-key"}}\n}\n',
      '.gemini/trustedFolders.json': { [project]: 'TRUST_FOLDER' },
    }),
    listed: /tend: .* mcp \(stdio\) - Connected/,
    env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: 'none' }),
    ask: () => ['--model', 'gemini-2.5-pro', '--allowed-tools', 'mcp_tend_process_start', '--prompt', 'start it'],
    hooks: true,
  },
  opencode: {
    cli: 'opencode',
    files: () => ({ '.config/opencode/opencode.jsonc': '{\n  // mine\n  "autoupdate": false,\n}\n' }),
    listed: /tend connected/,
    env: (url) => ({
      OPENCODE_CONFIG_CONTENT: JSON.stringify({
        provider: { script: { npm: '@ai-sdk/openai-compatible', options: { baseURL: `${url}/v1` }, models: { script: {} } } },
      }),
    }),
    ask: () => ['run', '--model', 'script/script', 'start it'],
    hooks: false,
  },
};

for (const [name, host] of Object.entries(hosts)) {
  test(`${name} lists tend, calls it, and forgets it`, async (t) => {
    const { project, run, start, tend, find } = await user(t, name, host.files);
    assert.match((await run(host.cli, ['mcp', 'list'])).all, host.listed);

    const blocked = start(binary, ['run', '--name', 'blocked', '--', 'sleep', '600']);
    await until('a call is blocked', async () => (await find('blocked'))?.foreground);

    const model = await scriptedModel(t, { name: 'job', command: 'echo $((6 * 7))th; sleep 600', ready_pattern: 'th' });
    const asked = await run(host.cli, host.ask(model.url), host.env(model.url));
    assert.match(model.requests.at(-1) ?? '', /42th/, `the model was not shown the output:\n${asked.all}`);
    const job = await find('job');
    assert.deepEqual([job.workspace, job.cwd], [project, project]);

    if (host.hooks) {
      await until("the prompt's hook has released the blocked call", () => blocked.exitCode === 0);
      assert.equal((await find('blocked')).state, 'running');
    }

    await tend('setup', name, '--remove');
    assert.doesNotMatch((await run(host.cli, ['mcp', 'list'])).all, /\btend\b/);
  });
}

test('an exit wakes an idle Claude Code', async (t) => {
  const { run, tend } = await user(t, 'claude-code', claude.files);
  const model = await scriptedModel(t, { name: 'job', command: 'while [ ! -e go ]; do sleep 0.1; done; exit 3' });
  const args = claude.ask().filter((arg) => arg !== '--print');
  await run(binary, ['start', '--workspace', 'screen', '--name', 'claude', '--terminal', '--', 'claude', ...args], claude.env(model.url));

  // A message can go out before the host has connected to its servers, and is then offered no tools.
  await until('the agent has started the job, and is idle', async () => {
    await tend('wait', '--workspace', 'screen', 'claude', '--for', 'quiet', '--timeout', '2m');
    if (model.requests.length === 0) await tend('send', '--workspace', 'screen', 'claude', 'start it');
    else return model.requests.length > 1;
  });
  await run('touch', ['go']);
  await until('the agent is woken', () => model.requests.some((body) => body.includes('tend event: job exited with code 3')));
});
