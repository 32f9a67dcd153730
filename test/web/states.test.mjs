// Verdicts, health, readiness, restarts, stable URLs and adopted processes, as the daemon reports them.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs/promises';
import path from 'node:path';
import { after, test } from 'node:test';
import { eventually, expectAccessible, expectTexts, launch, openDashboard, press, row, startTend } from './harness.mjs';
import { startAdoptedHost } from './host.mjs';

const browser = await launch();
after(() => browser.close());

const attentionOf = (page) => page.getByRole('region', { name: 'Needs attention' });

/** Makes the named pipe home/feed, and returns what writes to it. A program that read its stdin would need input. */
function makeFeed(tend) {
  const feed = path.join(tend.home, 'feed');
  execFileSync('mkfifo', [feed]);
  return (text) => fs.writeFile(feed, `${text}\n`);
}

test('a watcher needs attention while its verdict is fail', async (t) => {
  const tend = await startTend(t);
  const cycle = ['--cycle-start', '^building', '--cycle-pass', '^built', '--cycle-fail', '^broke'];
  const feed = makeFeed(tend);
  const project = path.join(tend.dir, 'project');
  await fs.mkdir(project);
  await tend.start('types', `while :; do cat ${tend.home}/feed; done`, '--workspace', project, '--cwd', project, ...cycle);
  const page = await openDashboard(t, browser, tend);
  await feed('building\nsrc/a.ts:3: error: no such name\nbroke');
  await expectTexts(attentionOf(page).locator('.status, strong'), ['Failing', 'types']);
  await expectTexts(row(page, 'types').locator('.badge'), ['verdict: fail']);
  await expectAccessible(page);
  await feed('building\nbuilt');
  await expectTexts(row(page, 'types').locator('.badge'), ['verdict: pass']);
  assert.equal(await attentionOf(page).count(), 0);
});

test('a failing health check is shown with what it said', async (t) => {
  const tend = await startTend(t);
  const check = '[ -e well ] || { echo "no <b>database</b>"; exit 1; }';
  await tend.start('api', 'sleep 300', '--health-command', check, '--health-interval', '1s', '--health-failures', '1');
  const page = await openDashboard(t, browser, tend);
  await attentionOf(page)
    .getByText(/^Its health check failed: .*no <b>database<\/b>/)
    .waitFor();
  await fs.writeFile(path.join(tend.dir, 'well'), '');
  await attentionOf(page).waitFor({ state: 'detached' });
});

test('a server whose port has closed needs attention until it listens again', async (t) => {
  const tend = await startTend(t);
  const server = `const server = net.createServer().listen(0, "127.0.0.1");
    process.stdin.on("data", () => (server.listening ? server.close() : server.listen(0, "127.0.0.1")))`;
  await tend.start('api', `${process.execPath} -e '${server}'`, '--ready-port', '0');
  const page = await openDashboard(t, browser, tend);
  await tend.run('send', 'api', 'close');
  await attentionOf(page).getByText('It is still running, but no longer listens').waitFor();
  assert.match(await tend.run('ps'), /^api +running, port closed /m);
  await tend.run('send', 'api', 'listen');
  await attentionOf(page).waitFor({ state: 'detached' });
});

test('a restart after a clean exit is no failure, and the events say why each run ended', async (t) => {
  const tend = await startTend(t);
  await tend.start('other', 'exit 9');
  await tend.run('wait', 'other').catch(() => {});
  await tend.run('stop', 'other');
  const feed = makeFeed(tend);
  const command = 'read code <home/feed; echo "job.c:4: error: told $code"; exit $code';
  await tend.start('job', command, '--restart', 'always');
  const page = await openDashboard(t, browser, tend);
  await page.getByRole('link', { name: 'job' }).click();
  await page.getByRole('tab', { name: 'Details' }).click();
  const expectEvents = (...expected) =>
    eventually(async () => {
      const texts = await page.locator('.events :is(p, pre)').allTextContents();
      assert.deepEqual(
        texts.map((text) => text.replace(/ \(pid \d+\)|, and restarts in .*/, '')),
        expected,
      );
    });
  await page.evaluate(() => {
    globalThis.looks = new Set();
    const note = () => globalThis.looks.add(document.querySelector('.row .status').className);
    globalThis.observer = new MutationObserver(note);
    globalThis.observer.observe(document.body, { subtree: true, attributes: true });
  });
  await feed('0');
  await expectEvents('started', 'exited with code 0', 'started');
  assert.ok(!(await page.evaluate(() => globalThis.looks.has('status bad'))));
  await tend.run('daemon', 'restart');
  await feed('3');
  await expectEvents('started', 'crashed (code 3)', 'job.c:4: error: told 3', 'started', 'exited with code 0', 'started');
  await expectAccessible(page);
  await page.evaluate(() => globalThis.observer.disconnect()); // the row goes when tend is shut down
});

test("a server's stable URL opens it, and a search finds it", async (t) => {
  const tend = await startTend(t);
  const server = `${process.execPath} -e "require('http').createServer((_, r) => r.end('hello')).listen(process.env.PORT, '127.0.0.1')"`;
  const { url } = await tend.start('web', server, '--proxy', '--ready-port', '0');
  await tend.start('other', 'sleep 300');
  const page = await openDashboard(t, browser, tend);
  await page.getByRole('searchbox').fill(`${url}/cart`);
  await expectTexts(page.locator('.row .name'), ['web']);
  const opened = page.context().waitForEvent('page');
  await page.getByRole('link', { name: new URL(url).host }).click();
  await (await opened).getByText('hello').waitFor();
});

test('adopted processes are listed with their agent, and Stop all leaves one that is spared', async (t) => {
  const tend = await startTend(t);
  await fs.writeFile(path.join(tend.dir, 'gedit'), 'sleep 302; :');
  const host = await startAdoptedHost(t, tend, 'exec sleep 301', 'exec sh gedit');
  await host('process_start', { name: 'own', command: 'sleep 300' });
  const page = await openDashboard(t, browser, tend);
  const adopted = page.locator('.row', { hasText: 'adopted' });
  await page.getByText(/^3 running · 2 adopted/).waitFor();
  await expectTexts(page.locator('.group h2'), ['claude-code']);
  await adopted.getByText('sleep 301').waitFor();
  assert.equal(await adopted.getByRole('button', { name: /^Restart/ }).count(), 0);
  await expectAccessible(page);

  await press(page, 'Stop all');
  await press(page.getByRole('dialog'), 'Stop all');
  await page.getByText('Stopped 2 processes').waitFor();
  assert.deepEqual(
    (await tend.live()).map(({ command }) => command),
    ['sh gedit'],
  );
  const spared = adopted.filter({ hasText: 'Stop all leaves it' });
  await spared.getByRole('link').click();
  await page.locator('.tree').getByText('sleep 302').waitFor();
  await press(page.getByRole('complementary'), 'Stop');
  await eventually(async () => assert.deepEqual(await tend.live(), []));
});
