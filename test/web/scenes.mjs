// Heavy loads, for the tests to work under and the benchmark to time.

import { once } from 'node:events';
import http from 'node:http';
import path from 'node:path';
import { text } from 'node:stream/consumers';

/** Starts commands over the API's socket, which is far quicker than a CLI call for each. */
export async function startMany(tend, count, owners) {
  await tend.run('ps');
  for (let i = 0; i < count; i++) {
    const query = new URLSearchParams({ workspace: tend.dir, owner: `agent-${i % owners}` });
    const request = http.request({
      socketPath: path.join(tend.home, 'api.sock'),
      method: 'POST',
      path: `/v1/processes/start?${query}`,
    });
    const [response] = await once(
      request.end(JSON.stringify({ name: `job-${i}`, args: ['sleep', '3000'] })),
      'response',
    );
    const body = await text(response);
    if (response.statusCode !== 200) throw new Error(body);
  }
}

/** Writes 10 MB of coloured lines a second, until it reads a line; then it writes END. */
export const FLOOD = `${process.execPath} -e '
  const block = "\\x1b[32mINFO\\x1b[0m GET /api/items?page=12 \\x1b[1m200\\x1b[0m in 14 ms, from the cache of worker 7, for user 1234\\n".repeat(1000);
  const began = Date.now();
  let written = 0;
  const timer = setInterval(() => {
    for (const due = (Date.now() - began) * 10000; written < due; written += block.length) process.stdout.write(block);
  }, 10);
  process.stdin.once("data", () => { clearInterval(timer); console.log("END"); });'`;
