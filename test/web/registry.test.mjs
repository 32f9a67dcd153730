import assert from 'node:assert/strict';
import { afterEach, test } from 'node:test';
import { setImmediate as settle } from 'node:timers/promises';
import { Agent, Registry, registry, track } from '../../page/index.js';
import { plain, summarise } from '../../page/plain.js';
import { holder, supervisor } from '../../page/protocol.js';
import { formatDuration } from '../../page/view/format.js';

afterEach(() => void registry.stopAll());

const idle = { cleanup() {} };
const throwing = {
  cleanup() {
    throw new Error('stuck');
  },
};

test('a record has its documented fields, and is found by id, agent and capability', () => {
  const id = registry.register('a', 'watch', {
    type: 'interval',
    ...idle,
    metadata: { description: 'd', target: '#x', extra: 1 },
  });
  const other = registry.register('a', 'other', idle);
  registry.register('b', 'watch', idle);
  const { registeredAt } = registry.get(id);
  assert.match(id, new RegExp(`^proc-${registeredAt}-\\d+$`));
  assert.deepEqual(registry.get(id), {
    id,
    agentId: 'a',
    capabilityName: 'watch',
    type: 'interval',
    metadata: { description: 'd', target: '#x', extra: 1, startTime: registeredAt },
    registeredAt,
  });
  assert.deepEqual(
    registry.getByAgent('a').map((record) => record.id),
    [id, other],
  );
  assert.deepEqual(
    registry.getByCapability('a', 'watch').map((record) => record.id),
    [id],
  );
  assert.equal(registry.list().length, 3);
});

test('a second copy of the module shares the registry', async () => {
  assert.equal((await import('../../page/registry.js?again')).registry, registry);
  assert.equal(globalThis.__agentProcessRegistry, registry);
});

test('two registries give different ids in the same millisecond', (t) => {
  t.mock.method(Date, 'now', () => 1);
  assert.notEqual(new Registry().register('a', 'c', idle), new Registry().register('a', 'c', idle));
});

test('a registration that could not be stopped is refused', () => {
  assert.throws(() => registry.register('a', 'c', {}), /pass cleanup/);
  assert.throws(() => registry.register('a', 'c'), /pass cleanup/);
  assert.throws(() => registry.register(undefined, 'c', idle), /agentId must be a string/);
  assert.deepEqual(registry.list(), []);
});

test('a clean-up runs once, even if it calls stop', () => {
  let runs = 0;
  const id = registry.register('a', 'c', {
    cleanup() {
      runs++;
      registry.stop(id);
      registry.stopAll();
    },
  });
  assert.deepEqual([registry.stop(id), registry.stop(id), registry.has(id), runs], [true, false, false, 1]);
});

test('bulk stops go in order, past failures, and report them', async (t) => {
  const logged = t.mock.method(console, 'error', () => {});
  const order = [];
  const failures = [];
  t.after(registry.subscribe((news) => failures.push(...news.map(({ error }) => error.message))));
  registry.register('a', 'one', { cleanup: () => order.push(1) });
  registry.register('a', 'one', throwing);
  registry.register('a', 'one', { cleanup: () => order.push(2) });
  registry.register('a', 'two', { cleanup: () => order.push(3) });
  registry.register('b', 'one', { cleanup: () => Promise.reject(new Error('later')) });
  assert.deepEqual([registry.stopCapability('a', 'one'), registry.stopAgent('a'), registry.stopAll()], [2, 1, 1]);
  await settle();
  assert.deepEqual(order, [1, 2, 3]);
  assert.deepEqual(failures, ['stuck', 'later']);
  assert.equal(logged.mock.callCount(), 2);
});

test('a timeout leaves the list when it fires, and never fires once stopped', (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const fired = [];
  const kept = track('a', 'c').timeout(() => fired.push('kept'), 1000);
  registry.stop(track('a', 'c').timeout(() => fired.push('stopped'), 1000));
  assert.ok(registry.has(kept));
  t.mock.timers.tick(1000);
  assert.deepEqual([fired, registry.list()], [['kept'], []]);
});

test('a listener leaves the list with its once or signal option', () => {
  const target = new EventTarget();
  const controller = new AbortController();
  let heard = 0;
  track('a', 'c').eventListener(target, 'x', () => heard++, { once: true });
  track('a', 'c').eventListener(target, 'x', () => heard++, { signal: controller.signal });
  track('a', 'c').eventListener(target, 'x', () => heard++, { signal: AbortSignal.abort() });
  assert.equal(registry.list().length, 2);
  target.dispatchEvent(new Event('x'));
  controller.abort();
  target.dispatchEvent(new Event('x'));
  assert.deepEqual([heard, registry.list()], [2, []]);
});

test('a task is listed until it settles, and a stop aborts it quietly', async () => {
  track('a', 'c').custom(async () => {});
  let aborted = false;
  const id = track('a', 'c').custom(async (signal) => {
    await new Promise((resolve) => signal.addEventListener('abort', resolve));
    aborted = true;
    signal.throwIfAborted();
  });
  assert.throws(() => track('a', 'c').custom(throwing.cleanup), /stuck/);
  await settle();
  assert.deepEqual(
    registry.list().map((record) => record.id),
    [id],
  );
  registry.stop(id);
  await settle();
  assert.ok(aborted);
});

class Poller extends Agent {
  getMetadata() {
    return { id: 'poller' };
  }
  getCapabilities() {
    return [{ name: 'poll', isLongRunning: true }, { name: 'fail' }];
  }
  poll({ ms }) {
    return this.track('poll').interval(() => {}, ms);
  }
  async fail() {
    throw new Error('no luck');
  }
}

test('an agent runs only declared capabilities, and never rejects', async () => {
  const agent = new Poller();
  const { success, data: id } = await agent.executeCapability('poll', { ms: 1000 });
  assert.ok(success && agent.isProcessActive(id) && registry.get(id).metadata.isLongRunning);
  assert.deepEqual(await agent.executeCapability('fail'), { success: false, error: 'no luck' });
  assert.match((await agent.executeCapability('deactivate')).error, /no capability "deactivate"; it has poll, fail/);
  assert.ok(agent.stopProcess(id));
});

test("an agent's helpers and its deactivation reach only its own processes", () => {
  const agent = new Poller();
  const foreign = registry.register('other', 'poll', idle);
  for (const name of ['poll', 'poll', 'fail']) agent.registerProcess(name, idle);
  assert.deepEqual([agent.getActiveProcesses().length, agent.getCapabilityProcesses('poll').length], [3, 2]);
  assert.equal(agent.stopCapabilityProcesses('poll'), 2);
  agent.deactivate();
  assert.deepEqual(
    registry.list().map((record) => record.id),
    [foreign],
  );
});

test('any metadata becomes JSON', () => {
  const loop = { name: 'loop' };
  loop.self = loop;
  const revoked = Proxy.revocable({}, {});
  revoked.revoke();
  const copy = plain({
    loop,
    big: 1n,
    nan: NaN,
    f() {},
    when: new Date(0),
    set: new Set([1]),
    none: undefined,
    revoked: revoked.proxy,
  });
  assert.deepEqual(copy, {
    loop: { name: 'loop', self: '[circular]' },
    big: '1',
    nan: 'NaN',
    f: '[function]',
    when: '1970-01-01T00:00:00.000Z',
    set: [1],
    revoked: '[unreadable]',
  });
});

test("huge metadata stays within the daemon's limit", () => {
  for (const value of ['\0'.repeat(1e6), 1.2345678901234567e300, {}, Array(1000).fill('')]) {
    const metadata = Object.fromEntries(Array.from({ length: 5000 }, (_, i) => [i, value]));
    assert.ok(JSON.stringify(plain(metadata)).length < 16_000);
  }
});

test('a start time that makes no sense gives way to the time of registration', () => {
  for (const startTime of ['noon', NaN, -1, 1e30]) {
    assert.equal(summarise({ registeredAt: 5, metadata: { startTime } }).startedAt, 5);
  }
});

test('a supervisor lists, stops and forgets the work of a holder', async (t) => {
  t.mock.method(console, 'error', () => {});
  const [tab, hub] = [new Registry(), new Registry()];
  tab.register('a', 'fails', { cleanup: () => settle().then(throwing.cleanup) });
  tab.register('a', 'stays', idle);
  const ends = tab.register('a', 'ends', idle);
  const hubEnd = supervisor(hub)((message) => tabEnd.receive(message));
  const tabEnd = holder(tab)(hubEnd.receive);
  const names = () => hub.list().map((record) => record.capabilityName);
  assert.deepEqual(names(), ['fails', 'stays', 'ends']);
  await assert.rejects(hub.stopAndWait(hub.list()[0].id), /stuck/);
  tab.unregister(ends);
  await settle();
  assert.deepEqual(names(), ['stays']);
  hubEnd.close();
  assert.deepEqual([names(), tab.list().length], [[], 1]);
});

test('running times', () => {
  assert.deepEqual([-5, 5999, 125_000, 3_720_000, 97_200_000].map(formatDuration), [
    '0s',
    '5s',
    '2m 5s',
    '1h 2m',
    '1d 3h',
  ]);
});

test('what the other end had no room for is offered again once there is', async (t) => {
  t.mock.method(console, 'warn', () => {});
  const sent = [];
  const session = holder(registry)(({ op, id }) => sent.push([op, id]));
  t.after(session.close);
  const [first, second] = [registry.register('a', 'c', idle), registry.register('a', 'c', idle)];
  await settle();
  session.receive({ op: 'refused', id: second, error: { kind: 'limit', message: 'too many' } });
  session.receive({ op: 'stop', id: first });
  await settle();
  assert.deepEqual(sent.slice(2), [
    ['remove', first],
    ['add', second],
  ]);
});

test('the first timeout that a timeout arms for its capability continues it', (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const idle = () => {};
  const first = track('a', 'c').timeout(() => {
    track('a', 'other').timeout(idle, 5000);
    track('a', 'c').timeout(() => track('a', 'c').timeout(idle, 5000), 1000);
    track('a', 'c').timeout(idle, 5000);
  }, 1000);
  t.mock.timers.tick(1000);
  t.mock.timers.tick(1000);
  assert.deepEqual(
    registry.list().map(({ series }) => series),
    [undefined, undefined, first],
  );
  registry.stopAll();
});
