// Listens on a free port, and writes "PID PORT" to the file that its argument names.
import { renameSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';

const file = process.argv[2];
const server = createServer().listen(0, '127.0.0.1', () => {
  writeFileSync(`${file}.new`, `${process.pid} ${server.address().port}`);
  renameSync(`${file}.new`, file);
});
