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

test('search and download reach the whole log, and scrolling back pauses it', async (t) => {
  const { page, lines } = await openDetail(
    t,
    'echo "a Needle (1.0)"; echo "needle 1x0"; seq 20000; sleep 300',
    '--ready-pattern',
    '^20000$',
  );
  await expectTexts(lines.last(), ['20000']);
  assert.equal(await lines.getByText('needle').count(), 0);
  assert.equal(await lines.count(), 2000);
  await expectTexts(page.locator('p.gap'), ['Search or download for earlier lines']);
  await page.getByRole('log').press('Home');
  await page.getByRole('button', { name: 'Resume' }).waitFor();
  await page.getByRole('log').press('End');
  await page.getByRole('button', { name: 'Pause' }).waitFor();

  const search = page.getByLabel('Search the whole log');
  await search.fill('needle (1.');
  await expectTexts(lines, ['a Needle (1.0)']);
  await expectTexts(page.locator('mark'), ['Needle (1.']);
  await expectTexts(page.locator('p.gap'), ['']);
  await search.fill('1');
  await expectTexts(page.locator('p.gap'), ['Earlier matches are left out']);
  await search.fill('no such thing');
  await page.getByText('No line matches.').waitFor();
  await search.fill('');
  await expectTexts(lines.last(), ['20000']);

  const numbers = Array.from({ length: 20_000 }, (_, i) => `${i + 1}\n`).join('');
  assert.equal(await download(page), `a Needle (1.0)\nneedle 1x0\n${numbers}`);
});

test('search finds an unfinished line, and shows it once when it ends', async (t) => {
  const { tend, page } = await openDetail(t, 'echo model one; printf "model two..."; read _; echo done; sleep 300');
  await page.getByRole('log').getByText('model two...').waitFor();
  await page.getByLabel('Search the whole log').fill('model');
  await expectTexts(page.locator('mark'), ['model', 'model']);
  await tend.run('send', 'job', 'go');
  await expectTexts(page.getByRole('log'), ['model onemodel two...done']);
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
  await page.getByRole('link', { name: 'job' }).focus();
  await page.keyboard.type('/hunter2!\n');
  await screen.getByText('hello Zoë j/k').waitFor();
  assert.equal(await fs.readFile(path.join(tend.dir, 'typed'), 'utf8'), '/hunter2!\n');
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
