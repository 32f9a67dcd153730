import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs/promises';
import http from 'node:http';
import path from 'node:path';
import { after, test } from 'node:test';
import { eventually, expectAccessible, expectTexts, launch, openDashboard, press, row, startTend } from './harness.mjs';
import { askPermission, call, mailAgent, writeManifest } from './mail.mjs';

const browser = await launch();
after(() => browser.close());

test('an agent shows its capabilities, health and crashes, and obeys its controls', async (t) => {
  const tend = await startTend(t);
  const page = await openDashboard(t, browser, tend);
  await page.getByRole('link', { name: 'Agents' }).click();
  await page.getByText('No agents yet').waitFor();
  await fs.writeFile(path.join(tend.home, 'agent-manifest.json'), '{"agents": [');
  await press(page, 'Reload manifest');
  await page
    .getByText(/agent-manifest\.json.*(line|:1)/)
    .first()
    .waitFor();
  await writeManifest(tend, mailAgent);
  await press(page, 'Reload manifest');

  const card = page.getByRole('region', { name: 'Mail' });
  const expectStatus = (label) => expectTexts(card.locator('.status'), [label]);
  const status = () => tend.json('agent', 'status', 'mail');
  await expectTexts(card.locator('.capabilities li'), ['send', 'watchlong-running']);
  await press(card, 'Start');
  await expectStatus('Healthy');
  const { pid } = await status();
  await press(card, 'Restart');
  await card.getByText(new RegExp(`pid (?!${pid} )`)).waitFor();

  await assert.rejects(call(tend, 'crash'));
  await expectStatus('Exited 7');
  await card.getByText('1 crash').click();
  await card.getByText('code 7').waitFor();
  await expectAccessible(page);

  await card.getByLabel('Restart on crash').check();
  await card.getByLabel('Start with tend').check();
  await eventually(async () => {
    const { agents } = JSON.parse(await fs.readFile(path.join(tend.home, 'tray-config.json'), 'utf8'));
    assert.deepEqual([agents.mail.restartOnCrash, agents.mail.autoStart], [true, true]);
  });
  await press(card, 'Start');
  await page.getByRole('link', { name: 'Processes' }).click();
  await press(page, 'Restart mail');
  await page.getByText('Restarted mail').waitFor();
  await press(page, 'Stop mail');
  await page.getByRole('link', { name: 'Agents' }).click();
  await expectStatus('Stopped');
  await press(card, 'Start');
  await press(card, 'Stop');
  await expectStatus('Stopped');
  assert.equal((await status()).running, false);
  await card.getByRole('link', { name: 'Log' }).click();
  await page.getByRole('log').getByText('agent is up').first().waitFor();
});

test('permission requests are allowed, denied and remembered', async (t) => {
  const tend = await startTend(t);
  await writeManifest(tend, mailAgent);
  const page = await openDashboard(t, browser, tend);
  const request = page.getByRole('group', { name: 'Permission request from mail' });
  const ask = (id, tool) =>
    askPermission(tend, id, {
      title: '<b>May I?</b>',
      tool,
      tool_args: { to: 'a\u202e@example.com' },
      timeout_seconds: 600,
    });
  const expectAnswer = async (id, action, remember) => {
    await eventually(async () =>
      assert.deepEqual((await call(tend, 'answers')).at(-1), { notification_id: id, action, remember }),
    );
    await request.waitFor({ state: 'detached' });
  };

  await ask('a', 'delete');
  await expectTexts(request.locator('.title strong, pre'), ['<b>May I?</b>', 'delete {"to":"a\\u{202e}@example.com"}']);
  await request.getByText(/Denied in (9m|10m)/).waitFor();
  await expectAccessible(page);
  await press(request, 'Deny');
  await expectAnswer('a', 'deny', false);

  await ask('b', 'send');
  await request.getByLabel('Remember for this tool').check();
  await press(request, 'Allow');
  await expectAnswer('b', 'allow', true);
  await ask('c', 'send');
  await expectAnswer('c', 'allow', true);

  await call(tend, 'notify', { type: 'error', title: 'Mailbox full', message: 'Delete something.' });
  await page.getByRole('link', { name: 'Notifications' }).click();
  await page.getByText('Mailbox full').waitFor();
  await expectAccessible(page);
  await press(page, 'Mark all read');
  await page.getByText('0 unread').waitFor();
  await press(page, 'Forget');
  await page.getByText('Remembered answers').waitFor({ state: 'detached' });
  await ask('d', 'send');
  await request.waitFor();
});

test('a request shows its numbers exactly, also beside a detail view in a narrow window', async (t) => {
  const tend = await startTend(t);
  const request =
    '{"method":"notification/send","params":{"type":"permission_request","tool_args":[1234567890123456789]}}';
  await writeManifest(tend, { id: 'ids', command: 'sh', args: ['-c', `echo '${request}'; cat >/dev/null`] });
  await tend.start('job', 'sleep 300');
  const page = await openDashboard(t, browser, tend, { viewport: { width: 700, height: 700 } });
  await page.getByRole('link', { name: 'job' }).click();
  await tend.run('agent', 'start', 'ids');
  await page.getByRole('group').getByText('[1234567890123456789]').waitFor();
  await page.getByRole('log').waitFor();
});

test('an install shows its progress and its failure, can be cancelled, and outlasts a reload', async (t) => {
  const program = Buffer.from(`#!/bin/sh\n#${'x'.repeat(2 << 20)}\n`);
  let finish;
  const server = http.createServer((request, response) => {
    if (request.url === '/missing') return response.writeHead(404).end();
    response.writeHead(200, { 'Content-Length': program.length }).write(program.subarray(0, 1 << 20));
    finish = () => response.end(program.subarray(1 << 20));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const entry = (id) => ({
    id,
    version: '1.0.0',
    binaries: { [process.platform]: id },
    download_urls: { [process.platform]: `http://127.0.0.1:${server.address().port}/${id}` },
    sha256: { [process.platform]: createHash('sha256').update(program).digest('hex') },
  });
  const tend = await startTend(t);
  await writeManifest(tend, entry('good'), entry('missing'));
  const page = await openDashboard(t, browser, tend);
  await page.getByRole('link', { name: 'Agents' }).click();
  const [good, missing] = ['good', 'missing'].map((name) => page.getByRole('region', { name }));

  await press(missing, 'Install');
  await missing.getByRole('alert').getByText('404').waitFor();
  await press(good, 'Install');
  await good.getByText(/downloading .* of 2\.0 MiB/).waitFor();
  await press(good, 'Cancel');
  await good.getByRole('alert').getByText('cancelled').waitFor();
  await press(good, 'Install');
  await good.getByText(/downloading .* of 2\.0 MiB/).waitFor();
  await page.reload();
  await good.getByText(/downloading .* of 2\.0 MiB/).waitFor();
  await expectAccessible(page);
  finish();
  await expectTexts(good.locator('.status'), ['Not started']);
  assert.deepEqual(await fs.readFile(path.join(tend.home, 'agents/good/good')), program);
});

test('a fault in the manifest or the crash log is shown beside the agents', async (t) => {
  const tend = await startTend(t);
  await writeManifest(tend, mailAgent, { id: 'typo', command: 'cat', protocol: 'mpc' });
  await tend.run('agent', 'start', 'mail');
  const page = await openDashboard(t, browser, tend);
  await page.getByRole('link', { name: 'Agents' }).click();
  const expectProblem = async (pattern) => {
    await page.reload();
    await page.getByRole('alert').getByText(pattern).waitFor();
    await expectTexts(page.locator('.agent .status'), ['Healthy']);
  };
  await expectProblem(/"protocol" must be/);
  await fs.writeFile(path.join(tend.home, 'crash-log.json'), '[{');
  await expectProblem(/crash-log\.json/);
  await fs.writeFile(path.join(tend.home, 'agent-manifest.json'), '{"agents": [');
  await expectProblem(/agent-manifest\.json/);
  await expectAccessible(page);
});

test("on a phone, a long request's buttons are in view and big enough to tap", async (t) => {
  const tend = await startTend(t);
  await writeManifest(tend, mailAgent);
  const page = await openDashboard(t, browser, tend, { viewport: { width: 360, height: 640 }, hasTouch: true });
  await askPermission(tend, 'a', {
    message: 'line\n'.repeat(50),
    tool: 'send',
    tool_args: { body: 'word '.repeat(500) },
  });
  const requests = page.locator('.requests');
  for (const name of ['Deny', 'Allow']) {
    const box = await page.getByRole('button', { name }).boundingBox();
    const frame = await requests.boundingBox();
    assert.ok(box.height >= 44 && box.y + box.height <= frame.y + frame.height, JSON.stringify([box, frame]));
  }
  await expectAccessible(page);
  await page.getByRole('button', { name: 'Allow' }).tap();
  await eventually(async () => assert.equal((await call(tend, 'answers'))[0].action, 'allow'));
});

test('notifications keep their history until cleared, and every open page follows', async (t) => {
  const tend = await startTend(t);
  await writeManifest(tend, mailAgent);
  await askPermission(tend, 'a', { title: 'asked', tool: 'send', tool_args: { to: 'ann' } });
  await tend.run('notifications', 'respond', 'a', 'allow', '--remember');
  for (const title of ['one', 'two', 'three']) await call(tend, 'notify', { title, message: 'first\nsecond' });
  await askPermission(tend, 'b', { title: 'waiting', tool: 'wipe' });
  const [page, other] = [await openDashboard(t, browser, tend), await openDashboard(t, browser, tend)];
  for (const each of [page, other]) await each.getByRole('link', { name: 'Notifications' }).click();
  const titles = other.locator('.notification .name');
  await row(other, 'asked').getByText('send {"to":"ann"}').waitFor();
  await row(other, 'asked').getByText('allowed').waitFor();
  assert.equal(await row(other, 'one').locator('.message').innerText(), 'first\nsecond');

  await press(page, 'Mark all read');
  await other.getByText('0 unread').waitFor();
  await press(page, 'Forget');
  await other.getByText('Remembered answers').waitFor({ state: 'detached' });
  await press(page, 'Clear two');
  await expectTexts(titles, ['waiting', 'three', 'one', 'asked']);
  assert.deepEqual(await tend.json('notifications', 'clear', 'n2'), { cleared: ['n2'] });
  await expectTexts(titles, ['waiting', 'three', 'asked']);
  await press(page, 'Clear all');
  await expectTexts(titles, ['waiting']);
  await assert.rejects(tend.run('notifications', 'clear', 'n5'), /allow or deny it first/);
});
