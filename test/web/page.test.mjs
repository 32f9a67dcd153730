import assert from 'node:assert/strict';
import fs from 'node:fs/promises';
import path from 'node:path';
import { after, test } from 'node:test';
import { ICONS, TYPES, expectFiring } from './eight.mjs';
import {
  eventually,
  expectAccessible,
  expectTexts,
  launch,
  newPage,
  openDashboard,
  press,
  root,
  row,
  startSite,
  startTend,
} from './harness.mjs';

const browser = await launch();
after(() => browser.close());

/** Opens a site with the package, as the site itself serves it, at `lib`. */
async function openAlone(t) {
  const site = await startSite(t);
  const page = await newPage(t, browser);
  await page.goto(site.origin);
  await page.evaluate(async () => void (globalThis.lib = await import('/page/index.js')));
  return { site, page };
}

/** Opens a site with the package, as tend serves it, at `lib`, and connects it. */
async function openConnected(t, tend, site) {
  const access = await tend.json('ui', '--page-token', site.origin);
  const page = await newPage(t, browser);
  await page.goto(site.origin);
  await page.evaluate(async ({ module, url, token }) => {
    globalThis.lib = await import(module);
    globalThis.connection = globalThis.lib.connect(url, token);
  }, access);
  await page.waitForFunction(() => globalThis.connection.connected);
  return { page, access };
}

async function startReader(page, module) {
  const source = await fs.readFile(path.join(root, 'examples/extension/reader.js'), 'utf8');
  await page.evaluate(
    async (text) => {
      const { Reader } = await import(URL.createObjectURL(new Blob([text], { type: 'text/javascript' })));
      const reader = new Reader();
      for (const { name } of reader.getCapabilities()) await reader.executeCapability(name);
    },
    source.replace('./page/index.js', module),
  );
}

const register = (page, name) =>
  page.evaluate((name) => globalThis.lib.track('agent', name).interval(() => {}, 1000), name);

const expectListed = (tend, field, expected) =>
  eventually(async () => assert.deepEqual((await tend.live()).map((process) => process[field]).sort(), expected));

test('with no daemon, the view lists, stops and reports', async (t) => {
  const { page } = await openAlone(t);
  await page.evaluate(() => {
    const agent = {
      getMetadata: () => ({ id: 'constructor' }),
      getCapabilities: () => [{ name: 'watch', isLongRunning: true }],
    };
    globalThis.lib.mountActiveProcesses(document.querySelector('main'), { agents: [agent] });
  });
  await page.getByText('No active processes').waitFor();
  await expectTexts(page.locator('.capabilities li'), ['watchlong-running']);
  await page.evaluate(() => {
    const add = (agent, name, spec) => globalThis.lib.registry.register(agent, name, { cleanup() {}, ...spec });
    const loop = {};
    loop.loop = loop;
    add('constructor', 'watch', {
      metadata: { description: '<img src=x>', target: document.body, loop, startTime: Date.now() - 3_720_000 },
    });
    add('constructor', 'poll');
    add('constructor', 'poll');
    add('__proto__', 'stuck', { cleanup: () => Promise.reject(new Error('it is jammed')) });
    add('other', 'one');
  });
  await expectTexts(page.locator('.group header'), ['__proto__1Stop…', 'constructor3Stop…', 'other1Stop…']);
  await expectTexts(row(page, 'watch').locator('.description, .fact, .time'), [
    '<img src=x>',
    'target body',
    'loop {"loop":"[circular]"}',
    '1h 2m',
  ]);
  await expectAccessible(page);

  await press(page, 'Stop stuck');
  await page.getByText('The clean-up of stuck failed, so it may still run: it is jammed').waitFor();
  await press(page, 'Stop processes of constructor');
  await page.getByRole('radio', { name: 'poll' }).check();
  await press(page, 'Stop');
  await expectTexts(page.locator('.name'), ['watch', 'one']);
  await press(page, 'Stop all');
  await press(page.getByRole('dialog'), 'Stop all');
  await page.getByText('No active processes').waitFor();
  await page.getByText('Stopped 2 processes').last().waitFor();

  await page.evaluate(() =>
    Array.from({ length: 30 }, (_, i) => globalThis.lib.registry.register(`agent ${i}`, 'idle', { cleanup() {} })),
  );
  await press(page, 'Show more groups (10 hidden)');
  await eventually(async () => assert.equal(await page.locator('.group').count(), 30));
});

test('work that ends by itself leaves the list', async (t) => {
  const { page, site } = await openAlone(t);
  const count = await page.evaluate(() => {
    const track = globalThis.lib.track('agent', 'brief');
    track.timeout(() => {}, 0);
    track.animationFrame(() => false);
    track.mutationObserver(document.body, (_, observer) => observer.disconnect());
    track.intersectionObserver(document.body, (_, observer) => observer.disconnect());
    track.websocket(`ws://${location.host}/?secret`);
    document.body.append('.');
    return globalThis.lib.registry.list().length;
  });
  assert.equal(count, 5);
  const targets = () => page.evaluate(() => globalThis.lib.registry.list().map(({ metadata }) => metadata.target));
  await eventually(async () =>
    assert.deepEqual([await targets(), site.sockets.size], [[`${site.origin.replace('http', 'ws')}/`], 1]),
  );
  site.sockets.forEach((socket) => socket.destroy());
  await eventually(async () => assert.deepEqual(await targets(), []));
});

test('all eight types are listed, and a stop from the dashboard or the CLI silences each', async (t) => {
  const [tend, site] = [await startTend(t), await startSite(t)];
  const { page, access } = await openConnected(t, tend, site);
  const dashboard = await openDashboard(t, browser, tend);
  await startReader(page, access.module);
  await expectListed(tend, 'kind', TYPES);
  assert.deepEqual(await tend.json('ps'), []);
  await expectFiring(page, site, TYPES);

  for (const [i, type] of TYPES.entries()) {
    const { id, owner, metadata } = (await tend.live()).find(({ kind }) => kind === type);
    assert.deepEqual([owner, metadata.origin], ['reader', site.origin]);
    const listed = dashboard.locator(`[data-id="${id}"]`);
    await expectTexts(listed.getByRole('img', { name: type }), [ICONS[type]]);
    if (i % 2 === 0) await listed.getByRole('button', { name: 'Stop' }).click();
    else await tend.run('stop', id);
    await listed.waitFor({ state: 'detached' });
    await expectFiring(page, site, TYPES.slice(i + 1));
  }
  assert.deepEqual(await page.evaluate(() => globalThis.lib.registry.list()), []);
  await eventually(() => assert.equal(site.sockets.size, 0));
});

test('closing, reloading or crashing a tab removes its resources, and no others', async (t) => {
  const [tend, site] = [await startTend(t), await startSite(t)];
  const tabs = {};
  for (const name of ['closed', 'crashed', 'reloaded', 'stays']) {
    tabs[name] = (await openConnected(t, tend, site)).page;
    await register(tabs[name], name);
  }
  await expectListed(tend, 'capability', ['closed', 'crashed', 'reloaded', 'stays']);
  await tabs.closed.close();
  await expectListed(tend, 'capability', ['crashed', 'reloaded', 'stays']);

  const session = await tabs.crashed.context().newCDPSession(tabs.crashed);
  const crashed = tabs.crashed.waitForEvent('crash');
  session.send('Page.crash').catch(() => {});
  await crashed;
  await expectListed(tend, 'capability', ['reloaded', 'stays']);

  await tabs.reloaded.evaluate(() =>
    globalThis.lib.registry.register('agent', 'reloaded', { cleanup: () => (sessionStorage.cleaned = 'yes') }),
  );
  await tabs.reloaded.reload();
  await expectListed(tend, 'capability', ['stays']);
  assert.equal(await tabs.reloaded.evaluate(() => sessionStorage.cleaned), 'yes');
});

test('a page in the back/forward cache is unlisted until it is back', async (t) => {
  const [tend, site] = [await startTend(t), await startSite(t)];
  const { page } = await openConnected(t, tend, site);
  await register(page, 'frozen');
  await expectListed(tend, 'capability', ['frozen']);
  await page.goto(`${site.origin}/elsewhere`);
  await expectListed(tend, 'capability', []);
  // Nothing registers it again, so only the cached page itself can bring it back.
  await page.evaluate(() => history.back());
  await expectListed(tend, 'capability', ['frozen']);
});

test('a page lists its work again after the daemon is killed', async (t) => {
  const [tend, site] = [await startTend(t), await startSite(t)];
  const { page } = await openConnected(t, tend, site);
  const ended = await register(page, 'ended');
  await register(page, 'lasting');
  await expectListed(tend, 'capability', ['ended', 'lasting']);
  process.kill((await tend.json('daemon', 'status')).daemon_pid, 'SIGKILL');
  await page.evaluate((id) => globalThis.lib.registry.stop(id), ended);
  await register(page, 'new');
  await expectListed(tend, 'capability', ['lasting', 'new']);
  await tend.run('stop', '--all', '--everywhere');
  assert.deepEqual(await page.evaluate(() => globalThis.lib.registry.list()), []);
});

test('a clean-up that fails is reported to whoever asked for the stop', async (t) => {
  const [tend, site] = [await startTend(t), await startSite(t)];
  const { page } = await openConnected(t, tend, site);
  await page.evaluate(() => {
    for (const name of ['one', 'two']) {
      globalThis.lib.registry.register('agent', name, {
        cleanup: () => new Promise((_, reject) => setTimeout(reject, 0, new Error('it is jammed'))),
      });
    }
  });
  await expectListed(tend, 'capability', ['one', 'two']);
  await assert.rejects(tend.run('stop', (await tend.live())[0].id), /it is jammed/);
  const dashboard = await openDashboard(t, browser, tend);
  await press(dashboard, 'Stop two');
  await dashboard
    .getByRole('status')
    .getByText(/two may still be running.*it is jammed/)
    .waitFor();
});

test("a page of another origin is refused with this page's token, and with the dashboard's", async (t) => {
  const [tend, site] = [await startTend(t), await startSite(t)];
  const { page: own, access } = await openConnected(t, tend, site);
  const { page: foreign } = await openAlone(t);
  const { token } = await tend.json('ui');
  const opens = (page, route, token) =>
    page.evaluate(
      (url) =>
        new Promise((resolve) =>
          Object.assign(new WebSocket(url), { onopen: () => resolve(true), onerror: () => resolve(false) }),
        ),
      `${access.url}${route}?token=${token}`,
    );
  assert.equal(await opens(own, '/v1/resources', access.token), true);
  assert.equal(await opens(own, '/socket', access.token), false);
  assert.equal(await opens(own, '/socket', token), false);
  assert.equal(await opens(foreign, '/v1/resources', access.token), false);
  assert.equal(await opens(foreign, '/socket', token), false);
});

test('a timeout that re-arms itself is one row, which a stop ends', async (t) => {
  const [tend, site] = [await startTend(t), await startSite(t)];
  const { page } = await openConnected(t, tend, site);
  const dashboard = await openDashboard(t, browser, tend);
  await page.evaluate(() => globalThis.lib.mountActiveProcesses(document.querySelector('main')));
  for (const view of [dashboard, page]) {
    await page.evaluate(function again() {
      globalThis.lib.track('agent', 'poll').timeout(again, 5);
    });
    await press(view, 'Stop poll');
    await view.getByText('Stopped poll').waitFor();
    assert.deepEqual(await page.evaluate(() => globalThis.lib.registry.list()), []);
  }
});

test('a stop of 900 timers counts those that it stopped, and those that had gone', async (t) => {
  const [tend, site] = [await startTend(t), await startSite(t)];
  const { page } = await openConnected(t, tend, site);
  const dashboard = await openDashboard(t, browser, tend);
  const ids = await page.evaluate(() =>
    Array.from({ length: 901 }, () => globalThis.lib.track('agent', 'tick').interval(() => {}, 60_000)),
  );
  await expectTexts(dashboard.locator('.group .count'), ['901']);
  await press(dashboard, 'Stop all');
  await page.evaluate((id) => globalThis.lib.registry.stop(id), ids[500]);
  await expectTexts(dashboard.locator('.group .count'), ['900']);
  await press(dashboard.getByRole('dialog'), 'Stop all');
  await expectTexts(dashboard.locator('.toast'), [
    'Stopped 900 processes',
    'Did not stop 1 process, which had already left the list',
  ]);
  assert.deepEqual(await page.evaluate(() => globalThis.lib.registry.list()), []);
});
