import assert from 'node:assert/strict';
import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { chromium } from 'playwright-core';
import { TYPES, expectFiring } from './eight.mjs';
import {
  PATIENCE,
  eventually,
  expectAccessible,
  launchOptions,
  press,
  root,
  startSite,
  startTend,
} from './harness.mjs';

/** Loads the example as its README says to, and opens its options page. */
async function loadExtension(t) {
  const dir = await fs.mkdtemp(path.join(os.tmpdir(), 'tend-extension-'));
  const folder = path.join(dir, 'extension');
  await fs.cp(path.join(root, 'examples/extension'), folder, { recursive: true });
  await fs.cp(path.join(root, 'page'), path.join(folder, 'page'), { recursive: true });
  const args = [`--disable-extensions-except=${folder}`, `--load-extension=${folder}`];
  const context = await chromium.launchPersistentContext(path.join(dir, 'profile'), { ...launchOptions, args });
  t.after(async () => {
    await context.close();
    await fs.rm(dir, { recursive: true, maxRetries: 5 });
  });
  context.setDefaultTimeout(PATIENCE);
  const worker = context.serviceWorkers()[0] ?? (await context.waitForEvent('serviceworker'));
  const origin = `chrome-extension://${new URL(worker.url()).host}`;
  const options = await context.newPage();
  await options.goto(`${origin}/options.html`);
  const site = await startSite(t);
  const visit = async () => {
    const page = await context.newPage();
    await page.goto(`${site.origin}/?reader`);
    return page;
  };
  return { context, origin, options, site, visit };
}

test("with no daemon, the options page lists and stops every tab's work", async (t) => {
  const { options, site, visit } = await loadExtension(t);
  const expectRows = (n) => eventually(async () => assert.equal(await options.locator('.row').count(), n));
  const [page, other] = [await visit(), await visit()];
  await expectRows(16);
  await other.close();
  await expectRows(8);
  // Leaving the view stops nothing.
  await options.reload();
  await expectRows(8);
  await expectFiring(page, site, TYPES);
  await options.bringToFront();
  await expectAccessible(options);
  await press(options, 'Stop all');
  await press(options.getByRole('dialog'), 'Stop all');
  await options.getByText('Stopped 8 processes').waitFor();
  await expectFiring(page, site, []);
});

test("a content script's eight types are listed in tend, and stopped from there", async (t) => {
  const { context, origin, options, site, visit } = await loadExtension(t);
  const tend = await startTend(t);
  const { url, token } = await tend.json('ui', '--page-token', origin);
  await options.getByLabel('URL').fill(url);
  await options.getByLabel('Token').fill('wrong');
  await press(options, 'Connect');
  await options.getByText('Not connected: check the URL and the token').waitFor();
  await options.getByLabel('Token').fill(token);
  await press(options, 'Connect');
  await options.getByText('Connected', { exact: true }).waitFor();
  const expectKinds = (kinds) =>
    eventually(async () => assert.deepEqual((await tend.live()).map(({ kind }) => kind).sort(), kinds));
  const page = await visit();
  await expectKinds(TYPES);
  await expectFiring(page, site, TYPES);

  // The browser may end a service worker at any time.
  const ids = (await tend.live()).map(({ id }) => id);
  const session = await context.newCDPSession(options);
  await session.send('ServiceWorker.enable');
  await session.send('ServiceWorker.stopAllWorkers');
  await eventually(async () => assert.equal((await tend.live()).filter(({ id }) => !ids.includes(id)).length, 8));

  const dashboard = await context.newPage();
  await dashboard.goto((await tend.run('ui', '--no-open')).trim());
  await eventually(async () => assert.equal(await dashboard.locator('.row').count(), 8));
  await tend.run('stop', (await tend.live()).find(({ kind }) => kind === 'interval').id);
  await expectFiring(
    page,
    site,
    TYPES.filter((type) => type !== 'interval'),
  );
  await dashboard.bringToFront();
  await press(dashboard, 'Stop processes of reader');
  await press(dashboard, 'Stop');
  await expectKinds([]);
  await expectFiring(page, site, []);

  await page.reload();
  await expectKinds(TYPES);
  await page.goto(site.origin);
  await expectKinds([]);
  const closed = await visit();
  await expectKinds(TYPES);
  await closed.close();
  await expectKinds([]);
  const crashed = await visit();
  await expectKinds(TYPES);
  (await context.newCDPSession(crashed)).send('Page.crash').catch(() => {});
  await expectKinds([]);
});
