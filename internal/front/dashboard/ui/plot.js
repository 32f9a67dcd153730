import { h } from '../../../../page/view/dom.js';
import { formatDuration } from '../../../../page/view/format.js';
import { formatPercent, formatSize, formatTime } from './format.js';

/** @import { Process, UsagePoint } from './api.js' */

const WIDTH = 200;
const HEIGHT = 36;
const BASELINE = 34;
/** The least that the top of a plot of CPU stands for, so that noise looks flat. */
const LEAST_PERCENT = 10;

/**
 * The CPU and memory of a run, from its start to its end or to now.
 * @param {Process} process
 * @param {UsagePoint[]} history
 */
export function plots({ usage, started_at: startedAt, ended_at: endedAt }, history) {
  if (!usage) return null;
  const began = Date.parse(startedAt);
  const points = history.filter(({ time }) => Date.parse(time) >= began);
  // Leftovers are measured after the run has ended.
  const last = Math.max(endedAt ? Date.parse(endedAt) : Date.now(), ...points.map(({ time }) => Date.parse(time)));
  const span = Math.max(last - began, 1);
  const axis = h(
    'div',
    { class: 'axis muted' },
    h('span', {}, formatTime(startedAt)),
    h('span', {}, span < 1000 ? `${span} ms` : formatDuration(span)),
    h('span', {}, endedAt ? formatTime(new Date(last).toISOString()) : 'now'),
  );
  /**
   * @param {string} label
   * @param {'cpu_percent' | 'memory_bytes'} key
   * @param {(value: number) => string} format
   * @param {number} peak
   * @param {number} top
   */
  const plot = (label, key, format, peak, top) => {
    const y = (/** @type {number} */ value) => BASELINE * (1 - value / (top * 1.1));
    // A point covers the time since the one before it.
    const steps = points.map((point) => `V${y(point[key])}H${((Date.parse(point.time) - began) / span) * WIDTH}`);
    const line = points.length > 0 ? `M0 ${y(points[0][key])}${steps.join('')}H${WIDTH}` : `M0 ${BASELINE}`;
    return h(
      'figure',
      { class: 'plot' },
      h(
        'figcaption',
        {},
        h('span', { class: 'muted' }, label),
        !endedAt && h('strong', {}, format(usage[key])),
        h('span', { class: 'muted peak' }, `peak ${format(peak)}`),
      ),
      h(
        'svg',
        { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: 'none', 'aria-hidden': true },
        h('path', { class: 'area', d: `${line}V${HEIGHT}H0Z` }),
        h('path', { class: 'line', d: line }),
      ),
      axis,
    );
  };
  const cpu = Math.max(usage.peak_cpu_percent ?? 0, ...points.map((point) => point.cpu_percent));
  const memory = Math.max(usage.peak_memory_bytes ?? 0, ...points.map((point) => point.memory_bytes));
  return h(
    'div',
    { class: 'plots' },
    plot('CPU', 'cpu_percent', formatPercent, cpu, Math.max(cpu, LEAST_PERCENT)),
    plot('Memory', 'memory_bytes', formatSize, memory, Math.max(memory, 1)),
  );
}
