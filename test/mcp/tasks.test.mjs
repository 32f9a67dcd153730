// MCP's tasks extension, as the official TypeScript client speaks it.

import assert from 'node:assert/strict';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from 'node:test';

import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';

import { binary, eventually, newWorkspace } from './workspace.mjs';

const gated = 'while [ ! -e go ]; do sleep 0.05; done; echo through; exit 3';

async function connect(t, carrier) {
  const workspace = await newWorkspace(t);
  let transport = new StdioClientTransport({ command: binary, args: ['mcp'], cwd: workspace.cwd, env: workspace.env });
  if (carrier === 'HTTP') {
    const { url, token } = await workspace.listen();
    transport = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: { Authorization: `Bearer ${token}` } } });
  }
  const tasks = new TasksClientExtension();
  const client = new Client({ name: 'tasks-client', version: '1.0.0' }, { versionNegotiation: { mode: 'auto' }, extensions: [tasks] });
  await client.connect(transport);
  workspace.defer(() => client.close());
  return {
    workspace,
    tasks,
    call: async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text,
    async begin(name, args) {
      const outcome = await tasks.callTool({ name, arguments: args });
      assert.equal(outcome.kind, 'task');
      return outcome.task.taskId;
    },
    open: () => writeFile(join(workspace.cwd, 'go'), ''),
    finish: (id) => tasks.waitFor(id, { pollIntervalMs: 25 }),
  };
}

for (const carrier of ['stdio', 'HTTP']) {
  test(`a long command is a task over ${carrier}, and its result can be fetched twice`, async (t) => {
    const { tasks, call, begin, open, finish } = await connect(t, carrier);
    const id = await begin('shell_exec', { command: gated });
    assert.equal((await tasks.get(id)).status, 'working');
    assert.match(await call('process_list', {}), /alive/, 'a task holds up no other call');
    await open();
    const { status, result } = await finish(id);
    assert.equal(status, 'completed');
    assert.match(result.content[0].text, /^exit_code: 3\n[^]*through/);
    assert.deepEqual((await tasks.get(id)).result, result);
    await assert.rejects(tasks.get('unknown'), /there is no task "unknown"/);
  });
}

test("a wait is a task, and fetching its result moves the agent's cursor", async (t) => {
  const { call, begin, open, finish } = await connect(t, 'stdio');
  await call('process_start', { name: 'job', command: gated });
  const id = await begin('process_wait', { names: ['job'] });
  await open();
  assert.match((await finish(id)).result.content[0].text, /exit_code: 3[^]*through/);
  const again = await call('process_output', { name: 'job' });
  assert.match(again, /--- output ---\n$/);
  assert.doesNotMatch(again, /event:/);
});

test('cancelling a task stops its command', async (t) => {
  const { workspace, tasks, begin, finish } = await connect(t, 'stdio');
  const live = async () => JSON.parse(await workspace.tend('ps', '--json')).length;
  const id = await begin('shell_exec', { command: gated });
  await eventually('the command runs', async () => (await live()) === 1);
  await tasks.cancel(id);
  assert.equal((await finish(id)).status, 'cancelled');
  await eventually('the command has been stopped', async () => (await live()) === 0);
});
