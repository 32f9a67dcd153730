// The example stack in three worktrees, with real git, PostgreSQL, Vite, curl, Chromium and an MCP client.

import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

import { binary } from '../mcp/workspace.mjs';
import { needForFile } from '../needs/need.mjs';
import { eventually, launch, newPage, root } from '../web/harness.mjs';

const programs = ['postgres', 'psql', 'git', 'curl'].map((name) => path.dirname(needForFile(name)));
const SECRET = 'sk_test_4eC39HqLyjWDarjtT1zdp7dc';

/** One worktree, as a person's shell and as an agent see it. */
function worktree(cwd, env) {
  const run = (program, ...args) => promisify(execFile)(program, args, { cwd, env, timeout: 120_000 });
  const tend = async (...args) => (await run(binary, ...args)).stdout;
  return {
    cwd,
    run,
    tend,
    json: async (verb, ...args) => JSON.parse(await tend(verb, '--json', ...args)),
    curl: async (...args) => (await run('curl', '--silent', '--noproxy', '*', ...args)).stdout,
    sql: async (statement) => (await tend('run', '--project-env', '--', `psql "$DATABASE_URL" -Atc '${statement}'`)).trim(),
    async agent(t, ...flags) {
      const client = new Client({ name: 'agent', version: '1.0.0' });
      await client.connect(new StdioClientTransport({ command: binary, args: ['mcp', ...flags], cwd, env }));
      t.after(() => client.close());
      async function call(name, args = {}) {
        const { content, isError } = await client.callTool({ name, arguments: args });
        assert.ok(!isError, content[0].text);
        return content[0].text;
      }
      return Object.assign(call, { close: () => client.close() });
    },
  };
}

async function threeWorktrees(t) {
  const top = await fs.realpath(await fs.mkdtemp(path.join(os.tmpdir(), 'tend-stack-')));
  const env = { ...process.env, PATH: [process.env.PATH, ...programs].join(path.delimiter), TEND_HOME: path.join(top, 'state') };
  delete env.PORT;
  const trees = ['shop', 'fix-login', 'shop-new-cart'].map((name) => worktree(path.join(top, name), env));
  const [main, ...linked] = trees;
  t.after(async () => {
    await main.tend('daemon', 'stop', '--yes');
    await fs.rm(top, { recursive: true });
  });
  await fs.symlink(path.join(root, 'node_modules'), path.join(top, 'node_modules'));
  await fs.cp(path.join(root, 'examples/stack'), main.cwd, { recursive: true, filter: (from) => path.basename(from) !== '.data' });
  await fs.appendFile(path.join(main.cwd, '.env'), `PAYMENT_API_KEY=${SECRET}\n`);
  await main.run('git', 'init', '--quiet');
  await main.run('git', 'add', '--force', '.');
  await main.run('git', '-c', 'user.name=Ada', '-c', 'user.email=ada@example.org', '-c', 'commit.gpgsign=false', 'commit', '-qm', 'Open');
  for (const { cwd } of linked) await main.run('git', 'worktree', 'add', '--quiet', cwd);
  return trees;
}

test('a stack in each of three worktrees', async (t) => {
  const trees = await threeWorktrees(t);
  const [main, login, cart] = trees;
  const agent = await login.agent(t, '--grace', '0');
  const statuses = async (tree) => Object.fromEntries((await tree.json('ps')).map(({ name, status }) => [name, status]));
  const liveStatuses = async (tree) => Object.fromEntries(Object.entries(await statuses(tree)).filter(([name]) => name !== 'migrate'));
  const servers = { db: 'ready', api: 'ready', worker: 'ready', web: 'ready' };

  await t.test('is found, and comes up', async () => {
    await main.tend('up', '-d');
    const list = await agent('process_list');
    assert.match(list, /^- web \(port 7000, http:\/\/web\.fix-login\.shop\.localhost:\d+\): npm run/m);
    assert.match(list, /^- db \(port 7400\)/m);

    const started = await agent('process_start', { project: true });
    assert.match(started, /^ready: true$/m);
    assert.match(started, /^- web: running, ready, port 7000, http:\/\/web\.fix-login\.shop\.localhost:\d+$/m);
    assert.match(started, /^- migrate: exited \(code 0\)$/m);
    assert.equal(started.match(/^- /gm).length, 5);
    assert.ok(started.length < 700, started);
    assert.doesNotMatch(await agent('process_list'), /Declared/);

    await cart.tend('up', '-d');
    for (const tree of trees) {
      assert.deepEqual(await statuses(tree), { ...servers, migrate: 'succeeded' });
      tree.url = (await tree.json('show', 'web')).url;
    }
    const hosts = trees.map(({ url }) => new URL(url).hostname);
    assert.deepEqual(hosts, ['web.shop.localhost', 'web.fix-login.shop.localhost', 'web.new-cart.shop.localhost']);
  });

  await t.test('says which worktree holds a port', async () => {
    const reply = await agent('process_start', { name: 'mine', command: 'node api.mjs', env: { PORT: '5100' }, ready_port: 5100 });
    assert.ok(reply.includes(`of "api" in the worktree ${main.cwd}, `), reply);
    assert.doesNotMatch(reply, /or that server/);
    await agent('process_kill', { name: 'mine' });
  });

  await t.test('is reached, each at its own database', async () => {
    for (const tree of trees) await tree.curl('--data', path.basename(tree.cwd), `${tree.url}/api/orders`);
    for (const tree of trees) assert.equal(await tree.sql('select item from orders'), path.basename(tree.cwd));

    assert.match(await agent('shell_exec', { command: 'echo "$TEND_PORT_DB [$DATABASE_URL$SHOP_NAME]"' }), /^7400 \[\]$/m);
    const asked = await agent('shell_exec', { command: 'psql $DATABASE_URL -Atc "select item from orders"; echo $PAYMENT_API_KEY', project_env: true });
    assert.match(asked, /^fix-login\n\*+$/m);
    const { stdout } = await cart.run('sh', '-c', 'eval "$("$0" env)"; echo "$SHOP_NAME $TEND_URL_WEB"', binary);
    assert.equal(stdout, `The corner shop ${cart.url}\n`);
    assert.ok((await cart.tend('logs', 'api')).includes(`serving the shop at ${cart.url}\n`));
  });

  await t.test('is read as one', async () => {
    await login.tend('wait', 'worker', '--pattern', 'shipped order 1');
    await agent('process_output');
    const began = Date.now();
    await login.curl('--data', 'kettle', `${login.url}/api/orders`);
    await login.tend('wait', 'worker', '--pattern', 'shipped order 2');
    const lines = '\n--- output ---\napi | took order 2\nworker | shipped order 2\n';
    const unread = await agent('process_output');
    assert.ok(unread.endsWith(lines), unread);
    const recent = await agent('process_output', { names: ['worker', 'api'], since_seconds: (Date.now() - began) / 1000 + 60 });
    assert.match(recent, /^api \| took order 1\nworker \| shipped order 1\napi \| took order 2\n/m);
    assert.match(await login.tend('logs', '--grep', 'order 2', '--timestamps'), /^\S+ api {5}\| took order 2\n\S+ worker {2}\| shipped order 2\n$/);
  });

  await t.test('has hot reload, and cookies of its own, in Chromium', async (t) => {
    const browser = await launch();
    t.after(() => browser.close());
    const page = await newPage(t, browser);
    // A page's socket can open after it has loaded, and would be taken for the next page's.
    const visit = (url) =>
      Promise.all([page.waitForEvent('console', (message) => message.text() === '[vite] connected.'), page.goto(url)]);
    await visit(main.url);
    await page.evaluate('document.cookie = "user=ada"');
    const socket = page.waitForEvent('websocket');
    await visit(login.url);
    assert.equal(new URL((await socket).url()).host, new URL(login.url).host);
    await page.getByText('kettle').waitFor();
    assert.equal(await page.evaluate('document.cookie'), '');

    await page.evaluate('window.notReloaded = true');
    await fs.writeFile(path.join(login.cwd, 'style.css'), 'h1 { color: rgb(255, 0, 0); }');
    await page.waitForFunction('getComputedStyle(document.querySelector("h1")).color === "rgb(255, 0, 0)"');
    assert.equal(await page.evaluate('window.notReloaded'), true);
  });

  await t.test('is restarted with a changed .env, and its database, but not its migration', async () => {
    await cart.tend('stop', 'worker', 'db');
    await fs.writeFile(path.join(cart.cwd, '.env'), 'SHOP_NAME=Renamed\n');
    await cart.tend('restart', 'api');
    assert.equal(JSON.parse(await cart.curl(`${cart.url}/api/orders`)).shop, 'Renamed');
    await cart.tend('up', '-d');
    assert.equal(await cart.sql('select count(*) from migrations'), '1');
  });

  await t.test('is brought back by an agent whose lease has ended', async (t) => {
    await agent.close();
    await eventually(async () => assert.deepEqual(await statuses(login), { migrate: 'succeeded' }));
    assert.match(await login.curl(login.url), /^"web" is down: stopped \(lease_ended/);

    const back = await login.agent(t);
    assert.match(await back('process_list'), /^event: web was stopped when your earlier session ended; process_restart brings it back$/m);
    assert.match(await back('process_restart', { name: 'web' }), /^ready: true$/m);
    assert.match(await login.curl(`${login.url}/api/orders`), /kettle/);
  });

  await t.test('is brought back after tend has stopped', async () => {
    await main.tend('daemon', 'stop', '--yes');
    const planned = await main.json('resume', '--dry-run');
    assert.deepEqual(planned.map(({ name }) => name), ['db', 'api', 'web', 'worker']);
    assert.deepEqual(await statuses(main), { migrate: 'succeeded' });

    assert.equal((await main.json('resume', '--everywhere')).length, 4 + 3 + 4);
    assert.deepEqual(await statuses(main), { ...servers, migrate: 'succeeded' });
    for (const tree of trees) assert.ok((await tree.curl(`${tree.url}/api/orders`)).includes(`"${path.basename(tree.cwd)}"`));
    assert.equal(await main.sql('select count(*) from migrations'), '1');
  });

  await t.test('is handed over to the person', async (t) => {
    await login.tend('down');
    const agent = await login.agent(t, '--grace', '0');
    await agent('process_start', { project: true });
    assert.deepEqual((await login.json('keep', 'web')).kept_with, ['api', 'db']);
    await agent('process_kill', { all: true });
    const kept = { db: 'ready', api: 'ready', web: 'ready' };
    assert.deepEqual(await liveStatuses(login), kept);

    const stopped = await agent('process_kill', { name: 'api' });
    assert.match(stopped, /"api" was the person's/);
    assert.match(stopped, /"api" has dependents that are still running, and may now fail: "web"/);

    // Of the two that the agent now starts, only the one that the person has restarted outlives it.
    await agent('process_start', { project: true });
    await login.tend('restart', 'api');
    await agent.close();
    await eventually(async () => assert.deepEqual(await liveStatuses(login), kept));
    assert.match(await login.curl(`${login.url}/api/orders`), /kettle/);
  });

  await t.test('is flagged once its worktree is removed, and taken down from another', async (t) => {
    const agent = await cart.agent(t);
    const slow = { command: 'psql $DATABASE_URL -c "select pg_sleep(600)"', project_env: true, wait_seconds: 0.2 };
    assert.match(await agent('shell_exec', { ...slow, name: 'report' }), /^name: report$/m);
    assert.match(await agent('shell_exec', slow), /^name: psql\S*$/m);

    await main.run('git', 'worktree', 'remove', '--force', cart.cwd).catch(async ({ stderr }) => {
      // Git gives up if a server writes there meanwhile, and leaves the rest to the person.
      assert.match(stderr, /failed to delete .*: Directory not empty/);
      await fs.rm(cart.cwd, { recursive: true, maxRetries: 10 });
    });
    const left = async () => (await main.json('ps', '-w', cart.cwd)).filter(({ ended_at }) => !ended_at);
    await eventually(async () => {
      const live = await left();
      assert.ok(live.every(({ name, workspace_removed }) => name in servers && workspace_removed), JSON.stringify(live));
      assert.ok(live.some(({ name }) => name === 'api'));
    });
    assert.equal((await main.json('show', 'report', '-w', cart.cwd)).exit.reason, 'workspace_removed');
    assert.match(await main.tend('ps', '--everywhere'), /^api +\w+, worktree removed /m);
    const { stdout } = await main.run(binary, 'doctor').catch((failed) => failed);
    assert.ok(stdout.includes(`${cart.cwd} has been removed, but still runs`), stdout);

    await main.tend('down', '-w', cart.cwd);
    assert.deepEqual(await left(), []);
    assert.deepEqual(await statuses(main), { ...servers, migrate: 'succeeded' });
  });
});
