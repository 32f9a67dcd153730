// These check that the page works under load, and that its size is bounded. bench.mjs times it.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { expectTexts, launch, openDashboard, press, startTend } from './harness.mjs';
import { FLOOD, startMany } from './scenes.mjs';

const browser = await launch();
after(() => browser.close());

test('with 1,000 processes, one can be found and stopped, and then all', async (t) => {
  const tend = await startTend(t);
  await startMany(tend, 1000, 4);
  const page = await openDashboard(t, browser, tend);
  await expectTexts(page.locator('.group .count'), ['250', '250', '250', '250']);
  assert.equal(await page.locator('.row').count(), 100);
  await page.getByRole('button', { name: 'Show more (225 hidden)' }).first().click();
  await page.locator('.row').nth(299).waitFor({ state: 'attached' });

  await page.getByRole('searchbox').fill('job-999');
  await press(page, 'Stop job-999');
  await press(page, 'Clear filters');
  await press(page, 'Stop all');
  await press(page.getByRole('dialog'), 'Stop all');
  await page.getByText('Stopped 999 processes').waitFor();
  assert.deepEqual(await tend.live(), []);
});

test('a log that grows by 10 MB a second is skimmed, obeys its controls, and shows its end', async (t) => {
  const tend = await startTend(t);
  await tend.start('flood', FLOOD);
  const page = await openDashboard(t, browser, tend);
  await page.getByRole('link', { name: 'flood' }).click();
  await page.locator('.log .gap').first().waitFor({ state: 'attached' });
  await press(page, 'Pause');
  await press(page, 'Resume');
  await page.getByLabel('Line of input').press('Enter');
  const lines = page.locator('.log > div > div');
  await expectTexts(lines.last(), ['END']);
  assert.ok((await lines.count()) <= 2000);
});
