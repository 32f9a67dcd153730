// A JSON-RPC agent that asks, tells and crashes on request.

import { createInterface } from 'node:readline';

const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const answers = [];

console.error('agent is up');
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === 'shutdown') process.exit(0);
  if (method === 'crash') process.exit(7);
  if (method === 'notify') send({ method: 'notification/send', params });
  if (method === 'notification/response') answers.push(params);
  if (id !== undefined) send({ id, result: method === 'answers' ? answers : { memoryMB: 42 } });
}
