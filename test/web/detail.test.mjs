import assert from 'node:assert/strict';
import fs from 'node:fs/promises';
import path from 'node:path';
import { after, test } from 'node:test';
import {
  eventually,
  expectAccessible,
  expectTexts,
  launch,
  newPage,
  openDashboard,
  press,
  startTend,
} from './harness.mjs';

const browser = await launch();
after(() => browser.close());

async function openDetail(t, command, ...flags) {
  const tend = await startTend(t);
  await tend.start('job', command, ...flags);
  const page = await openDashboard(t, browser, tend);
  await page.getByRole('link', { name: 'job' }).click();
  return { tend, page, lines: page.locator('.log > div > div'), screen: page.locator('.screen') };
}

async function download(page) {
  const started = page.waitForEvent('download');
  await page.getByRole('link', { name: 'Download the log' }).click();
  assert.equal((await started).suggestedFilename(), 'job.log');
  return fs.readFile(await (await started).path(), 'utf8');
}

test('the log is live and coloured, pauses, takes input, and goes on after a restart', async (t) => {
  const { tend, page, lines } = await openDetail(t, String.raw`printf '\033[31mred\033[0m é\n'; cat`);
  await expectTexts(lines, ['red é']);
  assert.equal(
    await lines.getByText('red', { exact: true }).evaluate((span) => getComputedStyle(span).color),
    'rgb(255, 123, 114)',
  );
  await page.getByLabel('Line of input').fill('typed');
  await press(page, 'Send');
  await expectTexts(lines, ['red é', 'typed']);
  await expectAccessible(page);

  await press(page, 'Pause');
  await tend.run('send', 'job', 'while paused');
  await eventually(async () => assert.match(await tend.run('logs', 'job'), /while paused/));
  // The page hears of this after it would have heard of that line.
  await tend.start('marker', 'sleep 300');
  await page.getByRole('link', { name: 'marker' }).waitFor();
  assert.deepEqual(await lines.allTextContents(), ['red é', 'typed']);
  await press(page, 'Resume');
  await expectTexts(lines, ['red é', 'typed', 'while paused']);

  const panel = page.getByRole('complementary');
  await press(panel, 'Stop');
  await panel.getByText('requested by dashboard').waitFor();
  await press(panel, 'Restart');
  await expectTexts(lines, ['red é', 'typed', 'while paused', 'red é']);
  await press(panel, 'Close');
  await panel.waitFor({ state: 'detached' });
});

test('a log opens with 2,000 lines, and scrolls back to its start and on to its end', async (t) => {
  const { page, lines } = await openDetail(t, 'seq -f %080g 9000; sleep 300', '--ready-pattern', '09000$');
  const numbers = async () => (await lines.allTextContents()).map(Number);
  const scrollUntil = (top, check) =>
    eventually(async () => {
      await page.getByRole('log').evaluate((log, top) => (log.scrollTop = top), top);
      await check();
    });
  const expectRun = async (first, length) =>
    assert.deepEqual(
      await numbers(),
      Array.from({ length }, (_, i) => first + i),
    );
  await eventually(() => expectRun(7001, 2000));
  assert.equal(await page.getByText('No output.').count(), 0);

  await page.getByRole('log').evaluate((log) => (log.scrollTop = 0));
  await eventually(() => expectRun(6001, 3000));
  const [held, frame] = [await lines.nth(1000).boundingBox(), await page.getByRole('log').boundingBox()];
  assert.ok(held.y >= frame.y && held.y < frame.y + 100, 'the line that was at the top stays there');
  await page.getByRole('button', { name: 'Resume' }).waitFor();
  await scrollUntil(0, () => expectRun(1, 6000));
  await scrollUntil(1e9, () => expectRun(7001, 2000));
  await page.getByRole('button', { name: 'Pause' }).waitFor();
});

test('a search starts at the newest match, and opens one in its context', async (t) => {
  const command = 'seq 10000; echo "a Needle (1.0)"; echo "needle 1x0"; seq 10001 20000; printf "NEEDLE (1..."; read _';
  const { page, lines } = await openDetail(t, command, '--ready-pattern', 'NEEDLE');
  const search = page.getByLabel('Search the whole log');
  await search.fill('needle (1.');
  await expectTexts(lines, ['NEEDLE (1...', 'a Needle (1.0)']);
  await expectTexts(page.locator('mark'), ['NEEDLE (1.', 'Needle (1.']);
  await expectAccessible(page);
  await press(page, 'a Needle (1.0)');
  const found = lines.filter({ has: page.locator('.found') });
  await expectTexts(found.locator('xpath=preceding-sibling::*[1] | following-sibling::*[position()<3]'), [
    '10000',
    'needle 1x0',
    '10001',
  ]);
  await eventually(async () => {
    const [box, frame] = [await found.boundingBox(), await page.getByRole('log').boundingBox()];
    assert.ok(box.y > frame.y && box.y < frame.y + frame.height);
  });
  await press(page, 'Back to matches');
  await expectTexts(page.locator(':focus'), ['a Needle (1.0)']);

  await search.fill('9');
  await page.getByText(/^200 matches, newest first. Searched \d+% of the log$/).waitFor();
  await expectTexts(lines.first(), ['19999']);
  await press(page, 'Show earlier matches');
  await page.getByText(/^400 matches/).waitFor();
  await search.fill('no such thing');
  await page.getByText('No line matches.').waitFor();
  await search.fill('');
  await expectTexts(lines.last(), ['NEEDLE (1...']);
});

test('the log and its download agree with tend logs on redraws and long lines', async (t) => {
  const frames = String.raw`printf '\n\n'; for i in $(seq 3000); do printf '\033[2Aa: %d\nb: %d\n' $i $i; done`;
  const start = String.raw`printf 'rm -rf build/tmp\b\b\b\b\nName\033[20GStatus\n'`;
  const rest = String.raw`read _; printf '\033[2Aa: done\n\n'; read _; head -c 1000000 /dev/zero | tr '\0' x; echo`;
  const { tend, page, lines } = await openDetail(t, `${start}; ${frames}; ${rest}`);
  const top = ['rm -rf build/tmp', 'Name               Status'];
  await expectTexts(lines, [...top, 'a: 3000', 'b: 3000']);
  await tend.run('send', 'job', 'go');
  await expectTexts(lines, [...top, 'a: done', 'b: 3000']);
  await tend.run('send', 'job', 'go');
  await tend.run('wait', 'job');
  const whole = [...top, 'a: done', 'b: 3000', 'x'.repeat(1_000_000), ''].join('\n');
  assert.ok((await download(page)) === whole && (await tend.run('logs', 'job')) === whole);
});

test('wide characters leave the cursor in its place', async (t) => {
  const { page, screen } = await openDetail(t, String.raw`printf '日本語のテキスト😀X\b'; sleep 300`, '--terminal');
  await screen.getByText('X').waitFor();
  const left = await screen.getByText('X').evaluate((line) => {
    const range = new Range();
    range.selectNode(line.lastChild);
    return range.getBoundingClientRect().left;
  });
  assert.ok(Math.abs((await page.locator('.cursor').boundingBox()).x - left) < 1.5);
});

test('a terminal gets modified keys, and a paste as it has asked for it', async (t) => {
  const script = String.raw`stty raw -echo; printf '\033[?2004harmed '; cat -vT`;
  const { page, screen } = await openDetail(t, script, '--terminal');
  await screen.getByText('armed').click();
  for (const key of [
    'Control+ArrowLeft',
    'Shift+ArrowUp',
    'Alt+Enter',
    'Control+Space',
    'Alt+1',
    'Alt+<',
    'Control+Alt+b',
  ]) {
    await page.keyboard.press(key);
  }
  await page.getByLabel('Type into the terminal').evaluate((input) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData('text', 'a\n\tb\x1b[201~');
    input.dispatchEvent(new ClipboardEvent('paste', { clipboardData }));
  });
  await screen.getByText('armed ^[[1;5D^[[1;2A^[^M^@^[1^[<^[^B^[[200~a^M^Ib[201~^[[201~', { exact: true }).waitFor();
});

test('once a key is lost, no later one is sent until the person resumes', async (t) => {
  const tend = await startTend(t);
  await tend.start('job', 'cat', '--terminal');
  const page = await newPage(t, browser);
  let cut = false;
  await page.routeWebSocket(/socket/, (socket) => {
    const server = socket.connectToServer();
    socket.onMessage((message) => {
      if (cut || !message.includes('"text":"2"')) return server.send(message);
      cut = true;
      return socket.close();
    });
  });
  await page.goto((await tend.run('ui', '--no-open')).trim());
  await page.getByRole('link', { name: 'job' }).click();
  const screen = page.locator('.screen');
  await screen.click();
  await page.keyboard.type('1');
  await screen.getByText('1').waitFor();
  await page.keyboard.type('2');
  await page.getByRole('button', { name: 'Resume typing' }).waitFor();
  await page.getByRole('banner').getByText('Live').waitFor();
  await page.keyboard.type('3\n');
  await press(page, 'Resume typing');
  await page.keyboard.type('4');
  await screen.getByText('14', { exact: true }).waitFor();
});

test('the details have the process tree and plots', async (t) => {
  const { page } = await openDetail(t, 'sleep 301 & sleep 302 & wait');
  await page.getByRole('tab', { name: 'Log' }).press('ArrowRight');
  await expectTexts(page.locator('.tree .child'), ['sleep 301', 'sleep 302']);
  await page.getByRole('figure', { name: /^CPU/ }).waitFor();
  await page.getByRole('figure', { name: /^Memory [\d.]+ [KM]iB/ }).waitFor();
  await expectAccessible(page);
  await page.goto(page.url().replace(/proc-.*/, 'proc-1-1'));
  await page.getByText('This process has gone').waitFor();
});

test('a terminal takes typing, keys and a password, which is shown nowhere', async (t) => {
  const script = `printf '\\033[31mName:\\033[m '; read n; stty -echo; printf 'Password: '; read p; stty echo; echo; echo "$p" >typed; echo "hello $n"
    read _; stty size; trap 'echo interrupted' INT; echo armed; read _; sleep 300`;
  const { tend, page, screen } = await openDetail(t, script, '--terminal');
  assert.equal(await screen.getByText('Name:').evaluate((span) => getComputedStyle(span).color), 'rgb(255, 123, 114)');
  await page.keyboard.type('Zoë X');
  await page.keyboard.press('Backspace');
  await page.keyboard.type('j/k\n');
  await page.getByRole('complementary').getByText('Needs password').waitFor();
  assert.equal(await page.getByLabel('Type into the terminal').getAttribute('type'), 'password');
  assert.equal(await page.title(), '(1) tend');
  await expectAccessible(page);
  // The CLI goes first: it returns once its text has arrived, and a key press does not.
  await tend.run('send', 'job', '--no-enter', '!');
  await page.getByRole('link', { name: 'job' }).focus();
  await page.keyboard.type('/hunter2');
  assert.equal((await tend.json('show', 'job')).status, 'needs_hidden_input');
  await page.keyboard.press('Enter');
  await screen.getByText('hello Zoë j/k').waitFor();
  assert.equal(await fs.readFile(path.join(tend.dir, 'typed'), 'utf8'), '!/hunter2\n');
  assert.doesNotMatch((await page.content()) + (await tend.run('logs', 'job', '--raw')), /hunter2/);

  const rows = screen.locator('> div');
  const before = await rows.count();
  await press(page, 'Fit to window');
  await eventually(async () => assert.notEqual(await rows.count(), before));
  await screen.click();
  await page.keyboard.press('Enter');
  await screen.getByText(new RegExp(`^${await rows.count()} \\d+`)).waitFor();
  await screen.getByText('armed').waitFor();
  await page.keyboard.press('Control+c');
  await screen.getByText('interrupted').waitFor();
});

test('log text, names and commands never become markup, and only web addresses become links', async (t) => {
  const markup = '<img src=x onerror=alert(1)>';
  const output = String.raw`${markup}\n\033]8;;javascript:alert(1)\007click\033]8;;\007 javascript:alert(1)\nsee http://localhost:\033[1m5173\033[0m/a.\n`;
  const { page, screen } = await openDetail(
    t,
    `printf '${output}'; sleep 300`,
    '--terminal',
    '--owner',
    markup,
    '--capability',
    markup,
  );
  const expectOnlyText = async (where) => {
    await where.getByText(markup).waitFor();
    await where.getByText('click javascript:alert(1)').waitFor();
    await expectTexts(where.getByRole('link'), ['http://localhost:5173/a']);
    assert.equal(await where.getByRole('link').getAttribute('href'), 'http://localhost:5173/a');
    assert.equal(await page.locator('img').count(), 0);
  };
  await expectOnlyText(screen);
  await page.getByRole('tab', { name: 'Log' }).click();
  await expectOnlyText(page.getByRole('log'));
  await expectTexts(page.locator('.group h2'), [markup]);

  await assert.rejects(
    page.evaluate((text) => (document.body.innerHTML = text), markup),
    /TrustedHTML/,
  );
  await assert.rejects(page.addScriptTag({ content: 'globalThis.ran = true' }));
  assert.equal(await page.evaluate(() => globalThis.ran), undefined);
  page.problems.length = 0;
});

test('a secret of the environment is masked in every view', async (t) => {
  const secret = 'made-up-0123456789abcdef';
  const command =
    'printf "key %.9s" "$API_TOKEN"; read _ </dev/null; printf "%s end\n" "${API_TOKEN#?????????}"; sh -c "sleep 300; : $API_TOKEN"';
  const { page, screen, lines } = await openDetail(t, command, '--terminal', '-e', `API_TOKEN=${secret}`);
  const expectMasked = async (shown) => {
    await shown.first().waitFor();
    assert.doesNotMatch(await page.content(), /0123456789abcdef/);
  };
  await expectMasked(screen.getByText(/key .* end/));
  await page.getByRole('tab', { name: 'Log' }).click();
  await expectMasked(lines.getByText(/key .* end/));
  assert.match(await download(page), /^key [^0]* end\n$/);
  await page.getByRole('tab', { name: 'Details' }).click();
  await expectMasked(page.locator('.tree .child').getByText(/^sleep 300$/));
});

test('a whole terminal fits a small laptop, and text can be read on any colour', async (t) => {
  const colours = String.raw`for b in 40 41 42 43 44 45 46 47 100 107 '48;5;244' 7; do
    for f in 30 31 34 37 39 2 97 '38;5;240'; do printf '\033[%s;%sm word \033[m' "$b" "$f"; done; echo; done`;
  const { page, screen } = await openDetail(
    t,
    String.raw`${colours}; printf '\033[999Hlast row\033[H'; sleep 300`,
    '--terminal',
  );
  await page.setViewportSize({ width: 1280, height: 800 });
  await eventually(async () => {
    const [last, frame] = [
      await screen.getByText('last row').boundingBox(),
      await page.locator('.console').boundingBox(),
    ];
    assert.ok(last.y + last.height <= frame.y + frame.height);
  });
  assert.equal(await screen.getByText('word').count(), 96);
  await expectAccessible(page);
});
