// A click or a key acts on what the person saw.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { eventually, expectTexts, launch, openDashboard, press, row, startTend } from './harness.mjs';
import { askPermission, call, mailAgent, writeManifest } from './mail.mjs';

const browser = await launch();
after(() => browser.close());

/** Rests the pointer on a button, as a person does who is about to click it. */
async function aimAt(scope, name) {
  const button = scope.getByRole('button', { name, exact: true });
  await button.click({ trial: true });
  await button.hover();
}

/** Makes a change, and clicks where the pointer is once that has been drawn. The page's clock stands still meanwhile. */
async function clickJustAfter(page, change, drawn) {
  await page.evaluate(() => {
    const { setTimeout } = globalThis;
    const held = [];
    globalThis.setTimeout = (...args) => -held.push(args);
    globalThis.thaw = () => held.forEach((args) => (globalThis.setTimeout = setTimeout)(...args));
  });
  await change();
  await eventually(drawn);
  await page.mouse.down();
  await page.mouse.up();
  await page.getByText('The page changed as you clicked').waitFor();
  await page.evaluate(() => globalThis.thaw());
}

test('a request that slides under the pointer does not take the Allow', async (t) => {
  const tend = await startTend(t);
  await writeManifest(tend, mailAgent);
  const page = await openDashboard(t, browser, tend);
  await askPermission(tend, 'harmless', { tool: 'read' });
  await askPermission(tend, 'harmful', { tool: 'wipe' });
  const requests = page.locator('.request');
  await expectTexts(requests.locator('pre'), ['read', 'wipe']);
  await aimAt(requests.first(), 'Allow');
  await clickJustAfter(
    page,
    () => tend.run('notifications', 'respond', 'harmless', 'deny'),
    async () => assert.equal(await requests.count(), 1),
  );

  await requests.getByLabel('Remember for this tool').focus();
  for (const key of ['Space', 'Enter']) await page.keyboard.press(key);
  await press(requests, 'Allow');
  await eventually(async () =>
    assert.deepEqual((await call(tend, 'answers')).slice(1), [
      { notification_id: 'harmful', action: 'allow', remember: true },
    ]),
  );
});

test("a new row's Stop does not take the click that was meant for a Dismiss", async (t) => {
  const tend = await startTend(t);
  await tend.start('done', 'true');
  const page = await openDashboard(t, browser, tend);
  await aimAt(page, 'Dismiss done');
  await clickJustAfter(
    page,
    () => tend.start('new', 'sleep 300'),
    async () => assert.deepEqual(await page.locator('.row .name').allTextContents(), ['new', 'done']),
  );
  assert.equal((await tend.json('show', 'new')).state, 'running');
});

test('the second half of a slow double click does nothing', async (t) => {
  const tend = await startTend(t);
  await writeManifest(tend, mailAgent);
  const page = await openDashboard(t, browser, tend);
  for (const tool of ['one', 'two']) {
    await askPermission(tend, tool, { tool });
    await tend.run('notifications', 'respond', tool, 'allow', '--remember');
  }
  const clickAgain = async (scope, name) => {
    await aimAt(scope, name);
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
  };
  await page.getByRole('link', { name: 'Notifications' }).click();
  await press(row(page, 'one'), 'Forget');
  await row(page, 'one').waitFor({ state: 'detached' });
  await clickAgain(page, 'Forget');
  // The page hears of this after it would have heard of a second Forget.
  await call(tend, 'notify', { title: 'marker' });
  await row(page, 'marker').waitFor();
  assert.equal(await row(page, 'two').count(), 1);

  await page.getByRole('link', { name: 'Agents' }).click();
  await press(page, 'Stop');
  await clickAgain(page, 'Start');
  await tend.start('later', 'sleep 300');
  await page.getByRole('link', { name: 'Processes 1' }).waitFor();
  assert.equal((await tend.json('agent', 'status', 'mail')).running, false);
});

test('Restart keeps its place while the old run stops', async (t) => {
  const tend = await startTend(t);
  await tend.start('slow', 'trap "" TERM; echo set; sleep 300', '--stop-grace', '1h', '--ready-pattern', 'set');
  const page = await openDashboard(t, browser, tend);
  const restart = page.getByRole('button', { name: 'Restart slow' });
  const [place, stopPlace] = [
    await restart.boundingBox(),
    await page.getByRole('button', { name: 'Stop slow' }).boundingBox(),
  ];
  await restart.click();
  const kill = page.getByRole('button', { name: 'Kill slow now' });
  assert.deepEqual([await kill.boundingBox(), await restart.boundingBox()], [stopPlace, place]);
  await kill.click();
  await row(page, 'slow').waitFor({ state: 'detached' });
});

test('a search matches only what a row shows, and survives a reload', async (t) => {
  const tend = await startTend(t);
  const server = `${process.execPath} -e "require('http').createServer().listen(0, '127.0.0.1')"`;
  const { ports } = await tend.start('web', server, '--ready-port', '0');
  const { id } = await tend.start('other', 'sleep 300');
  const page = await openDashboard(t, browser, tend);
  await page.getByRole('searchbox').fill(id.slice(-8));
  await page.getByText('No matches').waitFor();
  await page.getByRole('searchbox').fill(`http://localhost:${ports[0]}/`);
  await page.getByLabel('Show history').check();
  await page.reload();
  await expectTexts(page.locator('.row .name'), ['web']);
  assert.ok(await page.getByLabel('Show history').isChecked());
  await press(page, 'Stop all');
  await page.getByRole('dialog').getByText(`filtered by the search “http://localhost:${ports[0]}/”`).waitFor();
});

test('the focus follows a row that moves, and passes to the next when its row goes', async (t) => {
  const tend = await startTend(t);
  for (const name of ['first', 'second', 'third']) await tend.start(name, 'read _');
  const page = await openDashboard(t, browser, tend);
  const expectFocus = (text) => expectTexts(page.locator(':focus'), [text]);
  await page.getByRole('link', { name: 'third' }).focus();
  await tend.run('send', 'first', 'go');
  await expectTexts(page.locator('.row .name'), ['second', 'third', 'first']);
  await expectFocus('third');
  await page.getByRole('button', { name: 'Stop second' }).press('Enter');
  await expectFocus('third');
});
