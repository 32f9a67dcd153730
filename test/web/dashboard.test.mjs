import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs/promises';
import path from 'node:path';
import { after, test } from 'node:test';
import {
  eventually,
  expectAccessible,
  expectTexts,
  launch,
  newPage,
  openDashboard,
  press,
  row,
  startTend,
} from './harness.mjs';
import { startHost } from './host.mjs';

const browser = await launch();
after(() => browser.close());

const expectNames = (page, names) => expectTexts(page.locator('.row .name'), names);
const liveNames = async (tend) => (await tend.live()).map(({ name }) => name).sort();

test('processes appear as they start, grouped by agent, with their facts', async (t) => {
  const tend = await startTend(t);
  const page = await openDashboard(t, browser, tend);
  await page.getByText('Nothing is running').waitFor();
  await expectAccessible(page);

  const server = `${process.execPath} -e "require('http').createServer((_, r) => r.end('hello')).listen(0, '127.0.0.1')"`;
  const { ports } = await tend.start(
    'web',
    server,
    '--owner',
    'constructor',
    '--capability',
    'serve',
    '--ready-port',
    '0',
  );
  await tend.start('broken', 'exit 3', '--owner', 'codex');
  await tend.start('parent', 'setsid sleep 300 & exit 0', '--owner', 'codex');
  await expectTexts(page.locator('.group h2, .group .count'), ['codex', '2', 'constructor', '1']);
  await expectTexts(row(page, 'web').locator('.badge, .port, .status'), ['serve', `:${ports[0]}`, 'Ready']);
  await expectTexts(row(page, 'broken').locator('.status'), ['Exited 3']);
  await expectTexts(row(page, 'parent').locator('.badge, .status'), ['1 leftover', 'Finished']);
  await row(page, 'web')
    .getByText(/^[\d.]+ MiB$/)
    .waitFor();
  const time = row(page, 'web').locator('.time');
  const before = await time.textContent();
  await eventually(async () => assert.notEqual(await time.textContent(), before));
  await expectAccessible(page);
  await press(page, 'Switch between light and dark');
  await page.reload();
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), 'rgb(14, 17, 16)');
  await row(page, 'web').waitFor();
  await expectAccessible(page);

  const opened = page.context().waitForEvent('page');
  await page.getByRole('link', { name: `:${ports[0]}` }).click();
  await (await opened).getByText('hello').waitFor();
  assert.equal(await (await opened).evaluate(() => document.referrer), '');
});

test('one process, a capability, an agent and everything can be stopped', async (t) => {
  const tend = await startTend(t);
  const cast = { a1: 'a x', a2: 'a y', a3: 'a y', a4: 'a z', b1: 'b y', c1: 'c y' };
  for (const [name, [owner, , capability]] of Object.entries(cast)) {
    await tend.start(name, 'sleep 300', '--owner', owner, '--capability', capability);
  }
  const page = await openDashboard(t, browser, tend);
  const dialog = page.getByRole('dialog');
  const expectLeft = async (report, names) => {
    await page.getByRole('status').getByText(report).last().waitFor();
    await expectNames(page, names);
    assert.deepEqual(await liveNames(tend), names);
  };

  await press(page, 'Stop a1');
  await expectLeft('Stopped a1', ['a2', 'a3', 'a4', 'b1', 'c1']);
  // The second half of a slow double click, which now lands on the next row.
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  assert.equal((await tend.json('show', 'a1')).exit.by, 'dashboard');

  await press(page, 'Stop processes of a');
  await dialog.getByRole('radio', { name: 'y 2 processes' }).check();
  await expectAccessible(page);
  await press(dialog, 'Stop');
  await expectLeft('Stopped 2 processes', ['a4', 'b1', 'c1']);

  await press(page, 'Stop all');
  await press(dialog, 'Cancel');
  await press(page, 'Stop processes of a');
  await press(dialog, 'Stop');
  await expectLeft('Stopped a4', ['b1', 'c1']);

  await press(page, 'Stop all');
  await tend.start('late', 'sleep 300');
  await press(dialog, 'Stop all');
  await expectLeft('Stopped 2 processes', ['late']);

  await page.getByLabel('Show history').check();
  await expectTexts(row(page, 'a1').locator('.status'), ['Stopped']);
});

test('a process can be restarted, sent to the background, kept, killed and dismissed', async (t) => {
  const tend = await startTend(t);
  const page = await openDashboard(t, browser, tend);
  const first = await tend.start('web', 'sleep 300');
  await press(page, 'Restart web');
  await page.getByText('Restarted web').waitFor();
  const second = await tend.json('show', 'web');
  assert.ok(second.state === 'running' && second.pid !== first.pid);

  const released = once(tend.spawn('run', '--name', 'build', '--', 'sleep 300'), 'exit');
  await press(page, 'Send build to the background');
  await released;
  assert.equal((await tend.json('show', 'build')).state, 'running');

  const host = await startHost(t, tend, 'host');
  await host('process_start', { name: 'leased', command: 'echo ping; sleep 300', monitor: { filter: 'ping' } });
  await expectTexts(row(page, 'leased').locator('.badge'), ['1 monitor · 1 match']);
  await press(page, 'Keep leased after its agent has gone');
  await eventually(async () => assert.equal((await tend.json('show', 'leased')).lifetime, 'keep'));

  await tend.start('stubborn', 'trap "" TERM; echo set; sleep 300', '--stop-grace', '1h', '--ready-pattern', 'set');
  await press(page, 'Stop stubborn');
  await press(page, 'Kill stubborn now, and leave it stopped');
  await row(page, 'stubborn').waitFor({ state: 'detached' });

  await tend.start('done', 'true');
  await press(page, 'Dismiss done');
  await row(page, 'done').waitFor({ state: 'detached' });
});

test('search and the workspace filter narrow the list, and what Stop all reaches', async (t) => {
  const tend = await startTend(t);
  const other = path.join(tend.dir, 'other');
  await fs.mkdir(other);
  await tend.start('alpha', 'sleep 300');
  await tend.start('beta', 'sleep 301');
  await tend.start('gamma', 'sleep 301', '--workspace', other);
  const page = await openDashboard(t, browser, tend);
  await expectNames(page, ['alpha', 'beta', 'gamma']);
  await tend.start('task\u202e', 'true');
  await page.getByRole('searchbox').fill('finished');
  await expectNames(page, ['task\\u{202e}']);
  await press(page, 'Dismiss task\\u{202e}');
  await page.getByRole('searchbox').fill('SLEEP 301');
  await expectNames(page, ['beta', 'gamma']);
  await page.getByLabel('Workspace').selectOption({ label: 'other' });
  await expectNames(page, ['gamma']);
  await press(page, 'Stop all');
  await press(page.getByRole('dialog'), 'Stop all');
  await page.getByText('No matches').waitFor();
  await press(page, 'Clear filters');
  await expectNames(page, ['alpha', 'beta']);

  await tend.start('delta', 'sleep 300', '--workspace', other);
  await page.goto((await tend.json('ui', '--workspace', other)).launch_url);
  await expectNames(page, ['delta']);
});

test('the keyboard alone finds, opens and stops a process', async (t) => {
  const tend = await startTend(t);
  for (const name of ['job-one', 'job-two', 'other']) await tend.start(name, 'sleep 300');
  const page = await openDashboard(t, browser, tend);
  const expectFocus = (text) => expectTexts(page.locator(':focus'), [text]);
  await page.keyboard.type('/job-');
  await expectNames(page, ['job-one', 'job-two']);
  for (const key of ['ArrowDown', 'j', 'Enter']) await page.keyboard.press(key);
  await page.getByRole('complementary').getByRole('heading', { name: 'job-two' }).waitFor();
  await page.keyboard.press('Escape');
  await expectFocus('job-two');
  for (const key of ['k', 'Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  await expectNames(page, ['job-two']);
  assert.deepEqual(await liveNames(tend), ['job-two', 'other']);
});

test('a narrow window shows everything without scrolling sideways', async (t) => {
  const tend = await startTend(t);
  const name = 'long'.repeat(30);
  await tend.start(
    name,
    `echo ${'x'.repeat(500)}; sleep 300`,
    '--owner',
    'owner'.repeat(20),
    '--capability',
    'capability'.repeat(10),
  );
  const page = await openDashboard(t, browser, tend, { viewport: { width: 360, height: 700 } });
  const expectFits = async () => {
    const wide = await page.evaluate(() =>
      [...document.querySelectorAll('button, input, select, .row, .log')]
        .filter((e) => e.getBoundingClientRect().right > innerWidth)
        .map((e) => e.outerHTML),
    );
    assert.deepEqual(wide, []);
    await expectAccessible(page);
  };
  await row(page, name).waitFor();
  await expectFits();
  await page.getByRole('link', { name }).click();
  await page.getByRole('log').getByText('xxx').waitFor();
  await expectFits();
});

test('an open page rides out a restart and a crash of the daemon, and says when it has gone', async (t) => {
  const tend = await startTend(t);
  await tend.start('echo', 'cat');
  const page = await openDashboard(t, browser, tend);
  await page.getByRole('link', { name: 'echo' }).click();
  const lines = page.locator('.log > div > div');
  await tend.run('send', 'echo', 'one');
  await expectTexts(lines, ['one']);

  await tend.run('daemon', 'restart');
  await tend.run('send', 'echo', 'two');
  await expectTexts(lines, ['one', 'two']);
  process.kill((await tend.json('daemon', 'status')).daemon_pid, 'SIGKILL');
  await tend.run('send', 'echo', 'three');
  await tend.start('later', 'sleep 300');
  await expectTexts(lines, ['one', 'two', 'three']);
  await press(page, 'Stop later');
  await expectNames(page, ['echo']);

  await tend.run('daemon', 'stop', '--yes');
  await page.getByRole('alert').getByText('Lost contact with tend').waitFor();
  await expectAccessible(page);
  await tend.run('ui', '--no-open');
  await page.getByRole('alert').getByText('This address is no longer valid').waitFor();
});

test("another machine's dashboard is served from this one", async (t) => {
  const tend = await startTend(t, { PATH: `${path.dirname(process.env.TEND_TEST_BINARY)}:${process.env.PATH}` });
  await tend.start('echo', 'cat');
  const proxy = tend.spawn('ui', '--no-open', '--host', 'exec:env');
  t.after(() => proxy.kill());
  const page = await newPage(t, browser);
  await page.goto(String(await once(proxy.stdout, 'data')).trim());
  await page.getByRole('link', { name: 'echo' }).click();
  await tend.run('daemon', 'restart');
  await tend.run('send', 'echo', 'from afar');
  await page.getByRole('log').getByText('from afar').waitFor();
  await tend.run('daemon', 'stop', '--yes');
  await page.getByRole('alert').getByText('Lost contact with tend').waitFor();
  await assert.rejects(tend.run('daemon', 'status'));
});

test('more tabs than a browser has connections are all live', async (t) => {
  const tend = await startTend(t);
  const { id } = await tend.start('echo', 'cat');
  const first = await openDashboard(t, browser, tend);
  const tabs = [];
  for (let i = 0; i < 7; i++) {
    tabs.push(await first.context().newPage());
    await tabs[i].goto(`${first.url()}#/processes/${id}`);
  }
  await tend.run('send', 'echo', 'to all');
  for (const tab of tabs) await tab.getByRole('log').getByText('to all').waitFor();
});
