// Plots, the budget and the queues.

import { after, test } from 'node:test';
import { expectAccessible, expectTexts, launch, openDashboard, press, row, startTend } from './harness.mjs';

const browser = await launch();
after(() => browser.close());

test('a plot has the peak from before the page was opened, and stays after the run', async (t) => {
  const tend = await startTend(t);
  const hog = `${process.execPath} -e 'Buffer.alloc(200 << 20, 1)'`;
  await tend.start('job', `${hog}; echo calm; read _`, '--ready-pattern', 'calm');
  const page = await openDashboard(t, browser, tend);
  await page.getByRole('link', { name: 'job' }).click();
  const memory = page.getByRole('figure', { name: /^Memory/ });
  await memory.getByText('now').waitFor();
  await tend.run('send', 'job', 'go');
  await memory.getByText('now').waitFor({ state: 'detached' });
  await page.reload();
  await memory.getByText(/^peak 2\d\d MiB$/).waitFor();
  await expectAccessible(page);
});

test('usage stands against the budget, and a queued job can be moved to the front', async (t) => {
  const tend = await startTend(t);
  for (const name of ['first', 'second', 'third']) await tend.start(name, 'read _', '--queue', 'db');
  const page = await openDashboard(t, browser, tend);
  const budget = page.getByRole('region', { name: 'Budget' });
  await budget.getByText(/^[\d.]+ [KM]iB of [\d.]+ [MGT]iB$/).waitFor();
  await expectTexts(budget.locator('.status, strong'), ['1 in db', 'second', '2 in db', 'third']);
  await expectAccessible(page);
  await press(budget, 'Move to front: third');
  await expectTexts(budget.locator('strong'), ['third', 'second']);
  await press(page, 'Stop first');
  await expectTexts(budget.locator('strong'), ['second']);
  await expectTexts(row(page, 'second').locator('.status'), ['Queued']);
});
