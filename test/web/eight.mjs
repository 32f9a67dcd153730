// Checks on a page that runs the example's Reader, which has one process of each type.

import assert from 'node:assert/strict';
import { eventually } from './harness.mjs';

export const ICONS = {
  'animation-frame': '🎬',
  custom: '⚙️',
  'event-listener': '👂',
  'intersection-observer': '🔍',
  interval: '⏱️',
  'mutation-observer': '👁️',
  timeout: '⏰',
  websocket: '🔌',
};

export const TYPES = Object.keys(ICONS);

/** What the Reader counts for each type. Its timeout is too long to wait for. */
const COUNTERS = {
  'animation-frame': 'frames',
  custom: 'messages',
  'event-listener': 'clicks',
  'intersection-observer': 'views',
  interval: 'ticks',
  'mutation-observer': 'changes',
  websocket: 'updates',
};

/** Gives every type cause to fire, and returns those that did. */
async function firing(page, site) {
  const counts = () => page.evaluate(() => ({ ...document.documentElement.dataset }));
  const before = await counts();
  site.broadcast();
  await page.evaluate(async () => {
    const frames = async () => {
      for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame);
    };
    document.body.append('.');
    document.body.click();
    postMessage('hello');
    document.body.hidden = true;
    await frames();
    document.body.hidden = false;
    await frames();
    // Timers fire in order, so this one comes after a tick of any live interval.
    await new Promise((resolve) => setTimeout(resolve, 150));
  });
  const after = await counts();
  return Object.keys(COUNTERS).filter((type) => after[COUNTERS[type]] !== before[COUNTERS[type]]);
}

export async function expectFiring(page, site, types) {
  await page.bringToFront();
  await eventually(async () =>
    assert.deepEqual(
      await firing(page, site),
      types.filter((type) => type in COUNTERS),
    ),
  );
}
