// Listens on a free port, and writes "PID PORT" to the file that its argument names.
// With --mcp it is also an MCP server with no tools.
import { renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { createInterface } from 'node:readline';

const file = process.argv[2];
const server = createServer().listen(0, '127.0.0.1', () => {
  writeFileSync(`${file}.new`, `${process.pid} ${server.address().port}`);
  renameSync(`${file}.new`, file);
});

if (process.argv[3] === '--mcp') {
  for await (const line of createInterface(process.stdin)) {
    const { id, method, params } = JSON.parse(line);
    const answer =
      method === 'initialize'
        ? { result: { protocolVersion: params.protocolVersion, capabilities: {}, serverInfo: { name: file, version: '1' } } }
        : { error: { code: -32601, message: 'no such method' } };
    if (id !== undefined) console.log(JSON.stringify({ jsonrpc: '2.0', id, ...answer }));
  }
}
