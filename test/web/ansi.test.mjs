import assert from 'node:assert/strict';
import { test } from 'node:test';
import { AnsiLines, LONGEST_LINE } from '../../internal/front/dashboard/ui/ansi.js';

function parse(...chunks) {
  const parser = new AnsiLines();
  const lines = [...chunks.flatMap((chunk) => parser.feed(chunk)), parser.partial];
  return JSON.parse(JSON.stringify(lines));
}

const texts = (lines) => lines.map((spans) => spans.map((span) => span.text).join(''));

test('colours and styles hold across lines until reset', () => {
  assert.deepEqual(parse('a\x1b[1;31mb\nc\x1b[22;104md\x1b[me'), [
    [{ text: 'a' }, { text: 'b', fg: '1', bold: true }],
    [{ text: 'c', fg: '1', bold: true }, { text: 'd', fg: '1', bg: '12' }, { text: 'e' }],
  ]);
});

test('indexed and direct colours', () => {
  const colours = {
    '38;5;9': '9',
    '38;5;208': '#ff8700',
    '38;5;244': '#808080',
    '38;2;1;2;3': '#010203',
    '38:2::1:2:3': '#010203',
    '38;5;999': undefined,
  };
  for (const [code, colour] of Object.entries(colours)) assert.equal(parse(`\x1b[${code}mx`)[0][0].fg, colour, code);
});

test('a redrawn line shows its last state', () => {
  assert.deepEqual(texts(parse('10%\r\x1b[K20%\r\x1b[2K\x1b[1G30%\r\nab\bc\r\n')), ['30%', 'ac', '']);
});

test('titles, link targets and other codes are dropped', () => {
  const log = '\x1b]0;title\x07\x1b]8;;javascript:alert(1)\x1b\\click\x1b]8;;\x1b\\\x1b[?25l\x1b(B\x1b[>4;1m\0!';
  assert.deepEqual(parse(log), [[{ text: 'click!' }]]);
});

test('a string that never ends hides no later line', () => {
  assert.equal(texts(parse('\x1b]0;oops', '\nerror: here\n'))[1], 'error: here');
});

test('an endless line is broken between characters', () => {
  const text = `x${'😀'.repeat(3 * LONGEST_LINE)}`;
  const lines = texts(parse(text));
  assert.equal(lines.join(''), text);
  assert.ok(lines.every((line) => line.length <= LONGEST_LINE + 1 && line.isWellFormed()));
});

test('random logs read the same wherever they are cut, and leave no control character', () => {
  let seed = 1;
  const random = (n) => (seed = (seed * 48271) % 2147483647) % n;
  const pieces = [
    '\x1b',
    '[',
    ']',
    ';',
    ':',
    '38',
    '5',
    '2',
    '1',
    'm',
    'K',
    'G',
    '\x07',
    '\\',
    '\r',
    '\n',
    '\b',
    'é',
    ' ',
    '\x1b[31m',
    '\x1b]8;;',
  ];
  for (let i = 0; i < 20_000; i++) {
    const log = Array.from({ length: 1 + random(20) }, () => pieces[random(pieces.length)]).join('');
    const cut = random(log.length);
    const whole = parse(log);
    assert.deepEqual(parse(log.slice(0, cut), log.slice(cut)), whole, JSON.stringify([log, cut]));
    assert.doesNotMatch(texts(whole).join(''), /\p{Cc}/u);
  }
});
