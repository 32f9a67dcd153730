/** @import { Span } from './api.js' */
/** @typedef {Omit<Span, 'text'>} Style */

/** Longer lines are broken, since a browser lays each one out whole. */
export const LONGEST_LINE = 2000;
const LONGEST_ESCAPE = 4096;

/* eslint-disable no-control-regex -- escape codes are the subject */
const TOKEN = new RegExp(
  [
    /([^\x00-\x08\x0a-\x1f\x7f]+)/, // text
    /\x1b\[([0-?]*)[ -/]*([@-~])/, // a control sequence: its parameters and its letter
    /\x1b[\]P_^X][^\x07\x1b\n]*(?:\x07|\x1b\\)/, // a string, such as a title or a link's target
    /(\x1b(?:\[[0-?]*[ -/]*|[\]P_^X][^\x07\x1b\n]*\x1b?|[ -/]*)$)/, // either, cut short by the end of the chunk
    /\x1b[ -/]*[0-~]/,
    /[^]/,
  ]
    .map((part) => part.source)
    .join('|'),
  'g',
);
/* eslint-enable no-control-regex */

/** Turns a log's text, in chunks cut anywhere, into lines of styled spans. It drops every code but colour and style. */
export class AnsiLines {
  /** @type {Span[]} The line that has not ended yet. */
  partial = [];
  #length = 0;
  #returned = false;
  #held = '';
  /** @type {Style} */
  #style = {};

  /**
   * @param {string} chunk
   * @returns {Span[][]} The lines that it completed.
   */
  feed(chunk) {
    /** @type {Span[][]} */
    const lines = [];
    const input = this.#held + chunk;
    this.#held = '';
    for (const [token, text, parameters, letter, cut] of input.matchAll(TOKEN)) {
      if (text) this.#write(text, lines);
      else if (token === '\n') lines.push(this.#take());
      else if (token === '\r' || (letter === 'G' && Number(parameters) <= 1)) this.#returned = true;
      else if (token === '\b') this.#erase();
      else if (letter === 'm' && !/^[<=>?]/.test(parameters)) this.#style = restyle(this.#style, parameters);
      else if (letter === 'K' && (this.#returned || parameters === '2')) this.#take();
      else if (cut && cut.length <= LONGEST_ESCAPE) this.#held = cut;
    }
    return lines;
  }

  /**
   * @param {string} text
   * @param {Span[][]} lines
   */
  #write(text, lines) {
    // What follows a carriage return replaces the line, as a progress bar means it to.
    if (this.#returned) this.#take();
    for (let rest = text; rest !== '';) {
      if (this.#length >= LONGEST_LINE) lines.push(this.#take());
      let end = LONGEST_LINE - this.#length;
      if ((rest.codePointAt(end - 1) ?? 0) > 0xffff) end++;
      const piece = rest.slice(0, end);
      rest = rest.slice(end);
      this.#length += piece.length;
      const last = this.partial.at(-1);
      if (last && sameStyle(last, this.#style)) last.text += piece;
      else this.partial.push({ ...this.#style, text: piece });
    }
  }

  #erase() {
    const last = this.partial.at(-1);
    if (!last || this.#returned) return;
    const kept = last.text.replace(/.$/su, '');
    this.#length -= last.text.length - kept.length;
    last.text = kept;
    if (kept === '') this.partial.pop();
  }

  #take() {
    const line = this.partial;
    this.partial = [];
    this.#length = 0;
    this.#returned = false;
    return line;
  }
}

const STYLE_KEYS = /** @type {const} */ (['fg', 'bg', 'bold', 'faint', 'italic', 'underline', 'reverse']);

/**
 * @param {Style} a
 * @param {Style} b
 */
function sameStyle(a, b) {
  return STYLE_KEYS.every((key) => a[key] === b[key]);
}

/** @type {Record<number, Style>} */
const SWITCHES = {
  1: { bold: true },
  2: { faint: true },
  3: { italic: true },
  4: { underline: true },
  7: { reverse: true },
  22: { bold: undefined, faint: undefined },
  23: { italic: undefined },
  24: { underline: undefined },
  27: { reverse: undefined },
  39: { fg: undefined },
  49: { bg: undefined },
};

/**
 * @param {Style} old
 * @param {string} parameters
 */
function restyle(old, parameters) {
  let style = { ...old };
  const queue = parameters.split(';');
  while (queue.length > 0) {
    const [code, ...details] = String(queue.shift()).split(':').map(Number);
    if (code === 0) style = {};
    else if (code === 38 || code === 48 || code === 58) {
      const colour = extendedColour(
        details.length > 0 ? details : queue.splice(0, queue[0] === '5' ? 2 : 4).map(Number),
      );
      if (code !== 58) style[code === 38 ? 'fg' : 'bg'] = colour;
    } else if (code >= 30 && code <= 37) style.fg = String(code - 30);
    else if (code >= 40 && code <= 47) style.bg = String(code - 40);
    else if (code >= 90 && code <= 97) style.fg = String(code - 82);
    else if (code >= 100 && code <= 107) style.bg = String(code - 92);
    else Object.assign(style, SWITCHES[code === 4 && details[0] === 0 ? 24 : code]);
  }
  return style;
}

/** @param {number[]} values 5 and an index, or 2 and three channels. */
function extendedColour([mode, ...values]) {
  if (!values.every((value) => value >= 0 && value <= 255)) return undefined;
  if (mode === 2 && values.length >= 3) return hex(values.slice(-3));
  if (mode !== 5 || values.length === 0) return undefined;
  const [index] = values;
  if (index < 16) return String(index);
  if (index >= 232) return hex(Array(3).fill(8 + 10 * (index - 232)));
  return hex([36, 6, 1].map((place) => Math.floor((index - 16) / place) % 6).map((level) => level && 55 + 40 * level));
}

/** @param {number[]} channels */
function hex(channels) {
  return `#${channels.map((channel) => channel.toString(16).padStart(2, '0')).join('')}`;
}
