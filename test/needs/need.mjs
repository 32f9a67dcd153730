// Lets a Node test say what it needs. README.md describes the tables.

import { spawnSync } from 'node:child_process';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('../..', import.meta.url));
const file = path.relative(root, process.argv[1] ?? '');

function find(name, user) {
  const { status, stdout, stderr, error } = spawnSync(path.join(root, 'scripts/needs'), ['find', name, user], { encoding: 'utf8' });
  if (status !== 0 && status !== 1) throw error ?? new Error(stderr);
  return { found: status === 0, text: stdout.trim() };
}

/** Returns the path of a need. If it is missing, this marks the test as skipped and returns nothing, and the test must return. */
export function need(t, name) {
  const { found, text } = find(name, `${file}: ${t.name}`);
  if (found) return text;
  t.skip(text);
}

/** Returns the path of a need. If it is missing, the file ends here, and none of its tests run. */
export function needForFile(name) {
  const { found, text } = find(name, file);
  if (found) return text;
  console.log(`skipped: ${text}`);
  // Outside the test runner, as in a benchmark, doing nothing is no success.
  process.exit(process.env.NODE_TEST_CONTEXT ? 0 : 1);
}
