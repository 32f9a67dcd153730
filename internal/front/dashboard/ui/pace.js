/**
 * Wraps an async function so that calls made while it runs become one more run.
 * @param {() => Promise<void>} task It must not reject.
 */
export function coalesce(task) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      await task();
    }
    running = false;
  };
}

/**
 * Waits for the page to be painted, then rests for as long as that and the
 * caller's work took, so that no flood can have more than half of the page's time.
 * @param {number} began When the work began, by performance.now().
 */
export async function breathe(began) {
  await new Promise(requestAnimationFrame);
  await pause(0);
  await pause(Math.min(performance.now() - began, 500));
}

/** @param {number} ms */
export function pause(ms) {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
