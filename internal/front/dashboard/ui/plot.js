import { h } from '../../../../page/view/dom.js';

/** @import { Sample } from './process-store.js' */

const WIDTH = 200;
const HEIGHT = 36;
const BASELINE = 30;
const SAMPLE_MS = 1500;

/**
 * A figure with its recent history. Only changes are pushed, so each value holds until just before the next.
 * @param {string} label
 * @param {Sample[]} samples
 * @param {(sample: Sample) => number} valueOf
 * @param {(value: number) => string} format
 * @param {number} floor The least that the top of the plot may stand for, so that noise looks flat.
 */
export function plot(label, samples, valueOf, format, floor) {
  const values = samples.map(valueOf);
  const current = values[values.length - 1];
  const peak = Math.max(...values);
  const began = samples[0].time;
  const span = Math.max(Date.now() - began, 1);
  const x = (/** @type {number} */ time) => ((time - began) / span) * WIDTH;
  const y = (/** @type {number} */ value) => BASELINE * (1 - value / Math.max(peak * 1.15, floor));
  const steps = samples
    .slice(1)
    .map(({ time }, i) => `H${x(Math.max(samples[i].time, time - SAMPLE_MS))}L${x(time)} ${y(values[i + 1])}`);
  const line = `M0 ${y(values[0])}${steps.join('')}H${WIDTH}`;
  return h(
    'figure',
    { class: 'plot' },
    h(
      'figcaption',
      {},
      h('span', { class: 'muted' }, label),
      h('strong', {}, format(current)),
      h('span', { class: 'muted peak' }, `peak ${format(peak)}`),
    ),
    h(
      'svg',
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: 'none', 'aria-hidden': true },
      h('path', { class: 'area', d: `${line}V${HEIGHT}H0Z` }),
      h('path', { class: 'line', d: line }),
    ),
  );
}
