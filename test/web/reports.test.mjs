// The dashboard reports only what happened.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { expectAccessible, expectTexts, launch, openDashboard, press, startTend } from './harness.mjs';

const browser = await launch();
after(() => browser.close());

test('a stop command that fails is not reported as a stop', async (t) => {
  const tend = await startTend(t);
  await tend.start('db', 'sleep 300', '--stop-command', 'echo no such container; exit 4', '--stop-grace', '10ms');
  const page = await openDashboard(t, browser, tend);
  await press(page, 'Stop db');
  await page.getByText(/^db may still be running: .*no such container/).waitFor();
  assert.equal(await page.locator('.toast').count(), 1);
});

test('a Stop all that the daemon dies in is finished by the next, and reported as it went', async (t) => {
  const tend = await startTend(t);
  const command = 'trap "echo asked; until [ -e go ]; do sleep 0.1; done; exit" TERM; echo set; sleep 300 & wait';
  for (const name of ['a', 'b']) await tend.start(name, command, '--stop-grace', '1h', '--ready-pattern', 'set');
  const page = await openDashboard(t, browser, tend);
  await press(page, 'Stop all');
  await press(page.getByRole('dialog'), 'Stop all');
  await expectTexts(page.locator('.row .status'), ['Stopping', 'Stopping']);
  process.kill((await tend.json('daemon', 'status')).daemon_pid, 'SIGKILL');
  await tend.run('run', '--', 'touch go');
  await expectTexts(page.locator('.toast'), ['Stopped 2 processes']);
});

test('a daemon that hangs does not read as live', async (t) => {
  const tend = await startTend(t);
  const page = await openDashboard(t, browser, tend);
  const { daemon_pid: pid } = await tend.json('daemon', 'status');
  process.kill(pid, 'SIGSTOP');
  try {
    await expectTexts(page.getByRole('banner').locator('.status'), ['Not responding']);
    await expectAccessible(page);
  } finally {
    process.kill(pid, 'SIGCONT');
  }
  await expectTexts(page.getByRole('banner').locator('.status'), ['Live']);
});

test('a restart whose run dies at once is reported as a failure', async (t) => {
  const tend = await startTend(t);
  const command = '[ -e ran ] && exit 3; touch ran; echo up; sleep 300';
  await tend.start('web', command, '--ready-pattern', 'up');
  const page = await openDashboard(t, browser, tend);
  await press(page, 'Restart web');
  await expectTexts(page.locator('.toast'), ['The new run of web failed: Exited 3']);
});
