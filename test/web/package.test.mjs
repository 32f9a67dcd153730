import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { root } from './harness.mjs';

const run = promisify(execFile);

test('the packed package has working modules, types and style sheets', async (t) => {
  const dir = await fs.mkdtemp(path.join(os.tmpdir(), 'tend-page-'));
  t.after(() => fs.rm(dir, { recursive: true }));
  const tools = path.join(root, 'node_modules');
  await fs.cp(path.join(root, 'page'), path.join(dir, 'source/page'), { recursive: true });
  await fs.symlink(tools, path.join(dir, 'source/node_modules'));
  const packed = await run('npm', ['pack', '--silent', '--offline', '--pack-destination', dir], {
    cwd: path.join(dir, 'source/page'),
  });
  const installed = path.join(dir, 'node_modules/tend-page');
  await fs.mkdir(installed, { recursive: true });
  await run('tar', ['-xzf', path.join(dir, packed.stdout.trim()), '-C', installed, '--strip-components=1']);

  const program = `
    import { mountActiveProcesses, registry, track } from 'tend-page';
    import { shareTab } from 'tend-page/extension';
    const id = track('agent', 'poll').interval(() => {}, 1000);
    console.log(registry.get(id)?.type, registry.stop(id), typeof shareTab);
    globalThis.document && mountActiveProcesses(document.body);
    // @ts-expect-error a clean-up is required
    () => registry.register('agent', 'poll', {});`;
  await fs.writeFile(path.join(dir, 'use.mjs'), program);
  const inDir = { cwd: dir };
  assert.equal((await run(process.execPath, ['use.mjs'], inDir)).stdout, 'interval true function\n');
  await run(
    path.join(tools, '.bin/tsc'),
    ['--noEmit', '--strict', '--checkJs', '--allowJs', '--module', 'nodenext', 'use.mjs'],
    inDir,
  );

  await fs.writeFile(path.join(dir, 'index.html'), '<script type="module" src="use.mjs"></script>');
  await run(path.join(tools, '.bin/vite'), ['build', '--assetsInlineLimit', '0'], inDir);
  assert.equal((await fs.readdir(path.join(dir, 'dist/assets'))).filter((name) => name.endsWith('.css')).length, 3);
});
