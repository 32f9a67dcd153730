// What the browser tests share: a tend of their own, Chromium, and a site to visit.

import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs/promises';
import http from 'node:http';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { needForFile } from '../needs/need.mjs';

export const root = fileURLToPath(new URL('../..', import.meta.url));

/** Bounds every wait. Only a failing test reaches it. */
export const PATIENCE = Number(process.env.TEND_TEST_PATIENCE_MS ?? 60_000);

export const launchOptions = {
  executablePath: process.env.TEND_TEST_CHROMIUM ?? needForFile('chromium'),
  ignoreDefaultArgs: ['--disable-back-forward-cache'],
};

export function launch() {
  return chromium.launch(launchOptions);
}

/** Retries a check until it stops throwing, and returns its result. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE; ; await pause(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** A daemon with a state folder of its own, which ends with the test. */
export async function startTend(t, env = {}) {
  const binary = process.env.TEND_TEST_BINARY;
  assert.ok(binary, 'set TEND_TEST_BINARY to a built tend, or run scripts/test');
  const dir = await fs.realpath(await fs.mkdtemp(path.join(os.tmpdir(), 'tend-web-')));
  const home = path.join(dir, 'home');
  await fs.mkdir(home, { mode: 0o700 });
  const options = { cwd: dir, env: { ...process.env, ...env, TEND_HOME: home } };
  const run = async (...args) => (await promisify(execFile)(binary, args, { ...options, maxBuffer: Infinity })).stdout;
  const json = async (verb, ...args) => JSON.parse(await run(verb, '--json', ...args));
  t.after(async () => {
    await run('daemon', 'stop', '--yes');
    await fs.rm(dir, { recursive: true });
  });
  return {
    dir,
    home,
    run,
    json,
    spawn: (...args) => spawn(binary, args, options),
    spawnOther: (program, ...args) => spawn(program, args, { ...options, detached: true }),
    start: (name, command, ...flags) => json('start', '--name', name, ...flags, '--', command),
    live: async () => (await json('ps', '--everywhere')).filter(({ state }) => state === 'running'),
  };
}

/** A page in a context of its own. An uncaught error, or a breach of its content policy, fails the test. */
export async function newPage(t, browser, options = {}) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 860 }, ...options });
  context.setDefaultTimeout(PATIENCE);
  const problems = [];
  context.on('weberror', (error) => problems.push(error.error().stack));
  context.on(
    'console',
    (message) => /Content Security Policy|TrustedHTML/.test(message.text()) && problems.push(message.text()),
  );
  t.after(() => context.close());
  t.after(() => assert.deepEqual(problems, []));
  return Object.assign(await context.newPage(), { problems });
}

export async function openDashboard(t, browser, tend, options) {
  const page = await newPage(t, browser, options);
  await page.goto((await tend.run('ui', '--no-open')).trim());
  await page.getByRole('banner').getByText('Live').waitFor({ state: 'attached' });
  return page;
}

export function row(page, name) {
  return page.locator('.row').filter({ has: page.locator('.name').getByText(name, { exact: true }) });
}

export function expectTexts(locator, expected) {
  return eventually(async () => assert.deepEqual(await locator.allTextContents(), expected));
}

export function press(scope, name) {
  return scope.getByRole('button', { name, exact: true }).click();
}

/** Fails on any violation that axe-core finds. */
export async function expectAccessible(page) {
  await page.evaluate(axe.source);
  const { violations, passes } = await page.evaluate(() => globalThis.axe.run({ preload: false }));
  assert.ok(passes.length > 10, 'axe-core found next to nothing to check');
  assert.deepEqual(
    violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`),
    [],
  );
}

/** Somebody's dev server: a blank page, the package's files, and a WebSocket that sends a message on request. */
export async function startSite(t) {
  const sockets = new Set();
  const server = http.createServer(async (request, response) => {
    const { pathname } = new URL(request.url, 'http://site');
    if (!pathname.startsWith('/page/')) {
      response.setHeader('Content-Type', 'text/html');
      return response.end('<!doctype html><html lang="en"><title>Site</title><main><h1>Site</h1></main>');
    }
    response.setHeader('Content-Type', pathname.endsWith('.css') ? 'text/css' : 'text/javascript');
    response.end(await fs.readFile(path.join(root, pathname)));
  });
  server.on('upgrade', (request, socket) => {
    const accept = createHash('sha1')
      .update(`${request.headers['sec-websocket-key']}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`)
      .digest('base64');
    socket.write(
      `HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`,
    );
    sockets.add(socket);
    // The only frame that these pages send is the one that closes.
    socket.on('data', () => socket.end(Buffer.from([0x88, 0])));
    socket
      .on('end', () => socket.end())
      .on('error', () => {})
      .on('close', () => sockets.delete(socket));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => {
    sockets.forEach((socket) => socket.destroy());
    server.close().closeAllConnections();
  });
  return {
    origin: `http://127.0.0.1:${server.address().port}`,
    sockets,
    broadcast: () => sockets.forEach((socket) => socket.writable && socket.write(Buffer.from([0x81, 1, 0x21]))),
  };
}
