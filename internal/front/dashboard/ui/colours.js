// The console is dark in both themes, since programs choose their colours for a dark background.

/** @import { Span } from './api.js' */
/** @typedef {number[]} Colour Red, green and blue, from 0 to 255. */

// detail.css has the first three too.
const BACKGROUND = '#0b0e0d';
const TEXT = '#d9dfdc';
const FAINT = '#8d9893';
const PALETTE = [
  ...['#2b312f', '#ff7b72', '#56d394', '#e8c062', '#79b2ff', '#d2a0ff', '#5ad0dc', '#c5ccc9'],
  ...['#8d9893', '#ffa198', '#7ee8b0', '#f5d98a', '#a5ccff', '#e2c2ff', '#8be3ec', '#ffffff'],
];
/** What WCAG's level AA asks of text. */
const LEAST_CONTRAST = 4.5;

/**
 * The colours to draw a span in. Its background is as the program asked, and its text as near as can be read on that.
 * @param {Span} span
 */
export function coloursOf({ fg, bg, faint, reverse }) {
  const asked = [fg || (faint ? FAINT : TEXT), bg || BACKGROUND].map(parse);
  const [front, back] = reverse ? asked.reverse() : asked;
  return { color: `rgb(${readable(front, back)})`, backgroundColor: bg || reverse ? `rgb(${back})` : '' };
}

/** @param {string} name A number of the palette, or `#rrggbb`. */
function parse(name) {
  const hex = PALETTE[Number(name)] ?? name;
  return [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
}

/**
 * Moves a colour towards black or white, one of which is readable on any background.
 * @param {Colour} front
 * @param {Colour} back
 */
function readable(front, back) {
  const extreme = contrast([0, 0, 0], back) > contrast([255, 255, 255], back) ? 0 : 255;
  let colour = front;
  for (let tenths = 1; tenths <= 10 && contrast(colour, back) < LEAST_CONTRAST; tenths++) {
    colour = front.map((channel) => Math.round(channel + ((extreme - channel) * tenths) / 10));
  }
  return colour;
}

/** @param {...Colour} colours Two. */
function contrast(...colours) {
  const [a, b] = colours.map((colour) => {
    const [red, green, blue] = colour.map((channel) =>
      channel <= 10 ? channel / 255 / 12.92 : ((channel / 255 + 0.055) / 1.055) ** 2.4,
    );
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
  });
  return Math.max(a / b, b / a);
}
