import { h } from '../../../../page/view/dom.js';
import { sproutIcon } from '../../../../page/view/icons.js';
import { tool } from '../../../../page/view/parts.js';
import { isStoppable } from './process-state.js';
import { icons } from './icons.js';
import { statusMark } from './widgets.js';

/** @import { App } from './app.js' */

const CONNECTION = {
  connecting: { label: 'Connecting', tone: '' },
  open: { label: 'Live', tone: 'good' },
  stalled: { label: 'Not responding', tone: 'bad' },
  down: { label: 'Reconnecting', tone: 'warn' },
  refused: { label: 'Signed out', tone: 'bad' },
};

/** @param {App} app */
export function topBar(app) {
  /**
   * @param {string} page
   * @param {string} label
   * @param {number | undefined} n
   */
  const link = (page, label, n, tone = '') =>
    h(
      'a',
      { href: `#/${page}`, 'aria-current': app.place.page === page && 'page' },
      label,
      n ? h('span', { class: `count ${tone}` }, n) : null,
    );
  return h(
    'header',
    { class: 'top' },
    h('span', { class: 'brand' }, h('span', { class: 'logo' }, sproutIcon), h('span', { class: 'word' }, 'tend')),
    h(
      'nav',
      { class: 'tabs' },
      link('processes', 'Processes', [...app.processes.all.values()].filter(isStoppable).length),
      link('agents', 'Agents', app.agents.agents?.length),
      link('notifications', 'Notifications', app.agents.notifications?.filter(({ read }) => !read).length, 'info'),
    ),
    statusMark(CONNECTION[app.link.stalled ? 'stalled' : app.link.state]),
    tool('Switch between light and dark', icons.theme, switchTheme),
  );
}

/** @param {App} app */
export function connectionBanner({ link }) {
  if (link.stalled) {
    const text = [
      'tend is not responding, so this may be out of date. If that lasts, run ',
      h('code', {}, 'tend doctor'),
      '.',
    ];
    return h('div', { class: 'banner bad', role: 'alert' }, icons.alert, h('p', {}, text));
  }
  if (link.state === 'down') {
    const text = [
      'Lost contact with tend, so this may be out of date. Reconnecting; if tend was shut down, run ',
      h('code', {}, 'tend ui'),
      '.',
    ];
    return h('div', { class: 'banner warn', role: 'alert' }, icons.alert, h('p', {}, text));
  }
  if (link.state === 'refused') {
    const text = ['This address is no longer valid. Run ', h('code', {}, 'tend ui'), ' for a new one.'];
    return h('div', { class: 'banner bad', role: 'alert' }, icons.lock, h('p', {}, text));
  }
  return null;
}

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem('tend-theme') ?? '';
}

/** Leaves the system's theme for the other one, or goes back to following it. */
function switchTheme() {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  if ((localStorage.getItem('tend-theme') ?? system) === system) {
    localStorage.setItem('tend-theme', system === 'dark' ? 'light' : 'dark');
  } else {
    localStorage.removeItem('tend-theme');
  }
  applyTheme();
}
