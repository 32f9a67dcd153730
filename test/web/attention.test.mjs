// The dashboard shows what the person came for.

import assert from 'node:assert/strict';
import fs from 'node:fs/promises';
import path from 'node:path';
import { after, test } from 'node:test';
import { expectAccessible, expectTexts, launch, openDashboard, press, row, startTend } from './harness.mjs';
import { startHost } from './host.mjs';

const browser = await launch();
after(() => browser.close());

test('a failed command comes first, with its cause, until it passes', async (t) => {
  const tend = await startTend(t);
  await tend.start('calm', 'sleep 300', '--owner', 'alice');
  const host = await startHost(t, tend, 'zed');
  await host('process_start', { name: 'server', command: 'sleep 300' });
  await fs.writeFile(path.join(tend.dir, 'check'), '[ -e fixed ] || { echo "a.c:7: error: <b>no</b>"; exit 2; }');
  await host('shell_exec', { command: 'sh check' });
  await tend.start('asker', 'printf "Go on? "; read _', '--terminal', '--owner', 'alice');
  const page = await openDashboard(t, browser, tend);
  const attention = page.getByRole('region', { name: 'Needs attention' });
  await expectTexts(attention.locator('.status, strong'), ['Needs input', 'asker', 'Exited 2', 'sh-check']);
  await expectTexts(attention.locator('.cause'), ['a.c:7: error: <b>no</b>']);
  await expectTexts(page.locator('.group h2, .group > header .badge'), ['zed', '1 failed', 'alice']);
  await expectTexts(page.locator('.row .name'), ['sh-check', 'server', 'calm', 'asker']);
  await expectAccessible(page);

  await page.getByRole('searchbox').fill('failed');
  await expectTexts(page.locator('.row .name'), ['sh-check']);
  await fs.writeFile(path.join(tend.dir, 'fixed'), '');
  await host('shell_exec', { command: 'sh check' });
  await press(page, 'Clear filters');
  await expectTexts(attention.locator('strong'), ['asker']);
  await attention.getByRole('link', { name: 'Answer' }).click();
  await page.locator('.keyboard:focus').press('Enter');
  await attention.waitFor({ state: 'detached' });
});

test('rows are grouped by agent, with its sessions apart, or by worktree', async (t) => {
  const tend = await startTend(t);
  for (const name of ['one', 'two']) {
    const host = await startHost(t, tend, 'codex');
    await host('process_start', { name, command: 'sleep 300' });
  }
  await fs.mkdir(path.join(tend.dir, 'zoo'));
  await tend.start('three', 'sleep 300', '--owner', 'me', '--workspace', path.join(tend.dir, 'zoo'));
  const page = await openDashboard(t, browser, tend);
  const cards = page.locator('.group h2, .row .name');
  await expectTexts(cards, ['codex, session 1', 'one', 'codex, session 2', 'two', 'me', 'three']);
  await expectTexts(page.locator('.row', { hasText: 'kept' }).locator('.name'), ['three']);
  await page.getByRole('link', { name: 'two' }).focus();
  await tend.run('stop', 'one');
  await expectTexts(cards, ['codex, session 2', 'two', 'me', 'three']);
  await expectTexts(page.locator(':focus'), ['two']);
  await page.getByLabel('Group by').selectOption('By worktree');
  await page.reload();
  await expectTexts(cards, [path.basename(tend.dir), 'two', 'zoo', 'three']);
  await row(page, 'two').getByText('codex').waitFor();
  await expectAccessible(page);
});

test('a row says who or what stopped it', async (t) => {
  const tend = await startTend(t);
  const host = await startHost(t, tend, 'codex');
  await tend.start('asked', 'sleep 300');
  await host('process_kill', { name: 'asked' });
  await tend.start('late', 'sleep 300', '--timeout', '10ms');
  process.kill((await tend.start('shot', 'exec sleep 300')).pid, 'SIGKILL');
  const page = await openDashboard(t, browser, tend);
  await page.getByLabel('Show history').check();
  await expectTexts(row(page, 'asked').locator('.reason'), ['Stopped by codex']);
  await expectTexts(row(page, 'late').locator('.reason'), ['Stopped at its time limit']);
  await expectTexts(row(page, 'shot').locator('.reason'), ['Ended by a SIGKILL that tend did not send']);
});

test('a finished row with a stop command says so, and Stop all takes it', async (t) => {
  const tend = await startTend(t);
  await tend.start('compose', 'true', '--stop-command', 'touch down');
  await tend.start('parent', 'setsid sleep 300 & exit 0');
  const page = await openDashboard(t, browser, tend);
  await expectTexts(page.locator('.row .status'), ['Finished', 'Finished']);
  await row(page, 'compose').getByText('Stop runs touch down').waitFor();
  await page.getByText(/^2 running/).waitFor();
  assert.equal(await page.getByRole('button', { name: /^Dismiss/ }).count(), 0);
  await press(page, 'Stop all');
  await page.getByRole('dialog').getByText('“touch down”').waitFor();
  await press(page.getByRole('dialog'), 'Stop all');
  await page.getByText('Stopped 2 processes').waitFor();
  await fs.access(path.join(tend.dir, 'down'));
});

test("a worktree's merged log has its processes' lines in order, and no others", async (t) => {
  const tend = await startTend(t);
  await fs.mkdir(path.join(tend.dir, 'zoo'));
  await tend.start('other', 'echo elsewhere; sleep 300', '--workspace', path.join(tend.dir, 'zoo'));
  await tend.start('api', 'echo one; cat', '--ready-pattern', 'one');
  await tend.start('web', 'echo two; cat', '--ready-pattern', 'two');
  const page = await openDashboard(t, browser, tend);
  await page.getByLabel('Group by').selectOption('By worktree');
  await page.getByRole('link', { name: 'Merged log' }).first().click();
  const expectLines = (...lines) =>
    expectTexts(
      page.locator('.log > div > div'),
      lines.map(([name, text]) => `${name.padEnd(12)} | ${text}`),
    );
  await expectLines(['api', 'one'], ['web', 'two']);
  await tend.run('send', 'api', 'three');
  await tend.start('late', 'echo four');
  await expectLines(['api', 'one'], ['web', 'two'], ['api', 'three'], ['late', 'four']);
  await expectAccessible(page);
});
