// Times how long the dashboard takes to paint a key press, under load.
//
//   TEND_TEST_BINARY=./tend scripts/isolate node test/web/bench.mjs

import { setTimeout as pause } from 'node:timers/promises';
import { launch, openDashboard, startTend } from './harness.mjs';
import { FLOOD, startMany } from './scenes.mjs';

const PRESSES = 40;
const browser = await launch();

/** Presses keys in turn, and reports the time from each press to the end of the frame that answers it. */
async function measure(name, page, keys) {
  await page.evaluate(() => {
    globalThis.delays = [];
    const record = ({ timeStamp }) => globalThis.delays.push(performance.now() - timeStamp);
    // By keyup the page has asked for its frame, so this callback comes after its drawing.
    globalThis.onkeyup = () => requestAnimationFrame(() => setTimeout(record, 0, globalThis.pressed));
    globalThis.onkeydown = (event) => void (globalThis.pressed = event);
  });
  for (let i = 0; i < PRESSES; i++) {
    await page.keyboard.press(keys[i % keys.length]);
    await page.waitForFunction((n) => globalThis.delays.length > n, i);
    await pause(50);
  }
  const delays = (await page.evaluate(() => globalThis.delays)).sort((a, b) => a - b);
  const at = (share) => `${delays[Math.ceil(share * delays.length) - 1].toFixed(0)} ms`;
  console.log(`${name}: median ${at(0.5)}, 95th percentile ${at(0.95)}, worst ${at(1)}`);
}

async function scene(play) {
  const endings = [];
  const scope = { after: (ending) => endings.push(ending) };
  try {
    const tend = await startTend(scope);
    await play(tend, () => openDashboard(scope, browser, tend));
  } finally {
    for (const ending of endings.reverse()) await ending();
  }
}

for (const [count, agents] of [
  [10, 4],
  [1000, 4],
  [1000, 100],
]) {
  await scene(async (tend, open) => {
    await startMany(tend, count, agents);
    const page = await open();
    await page.getByRole('searchbox').fill('job-');
    await measure(`searching ${count} processes of ${agents} agents`, page, ['7', 'Backspace']);
  });
}
await scene(async (tend, open) => {
  await tend.start('flood', FLOOD);
  const page = await open();
  await page.getByRole('link', { name: 'flood' }).click();
  await page.getByLabel('Line of input').focus();
  await measure('typing under a log of 10 MB a second', page, ['x', 'Backspace']);
});
await browser.close();
