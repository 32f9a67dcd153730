import { Clock } from '../../../../page/view/clock.js';
import { h, render } from '../../../../page/view/dom.js';
import { Steady } from '../../../../page/view/steady.js';
import { agentsPage } from './agents-page.js';
import { App } from './app.js';
import { DetailPanel } from './detail-panel.js';
import { MergedPanel } from './merged-panel.js';
import { notificationsPage, permissionRequests } from './notifications.js';
import { isAsking } from './process-status.js';
import { ProcessesPage } from './processes-page.js';
import { handleShortcut } from './shortcuts.js';
import { applyTheme, connectionBanner, topBar } from './top-bar.js';

const app = new App(new URLSearchParams(location.search).get('token') ?? '', changed);
const processesPage = new ProcessesPage(app);
const steady = new Steady(document, app.feedback);
const clock = new Clock(document.body);
/** @type {DetailPanel | MergedPanel | undefined} */
let detail;
/** @type {App['place']} What the panel was opened for. */
let opened = { page: '' };
let frame = 0;

function changed() {
  // A hidden tab draws no frames, but its title can still call for attention.
  const requests = app.agents.notifications?.filter(({ pending }) => pending).length ?? 0;
  const prompts = [...app.processes.all.values()].filter(isAsking).length;
  const title = requests + prompts > 0 ? `(${requests + prompts}) tend` : 'tend';
  if (document.title !== title) document.title = title;
  frame ||= requestAnimationFrame(() => steady.around(draw));
}

function draw() {
  frame = 0;
  const { page, id, workspace } = app.place;
  const before = opened;
  if (opened.id !== id || opened.workspace !== workspace) {
    detail?.close();
    detail = id ? new DetailPanel(app, id) : workspace ? new MergedPanel(app, workspace) : undefined;
  }
  opened = app.place;
  const content =
    page === 'agents' ? agentsPage(app) : page === 'notifications' ? notificationsPage(app) : processesPage.view();
  render(document.body, [
    topBar(app),
    connectionBanner(app),
    permissionRequests(app),
    h(
      'main',
      { class: app.link.state === 'open' && !app.link.stalled ? 'split' : 'split stale' },
      h('div', { class: 'content' }, h('div', { key: page, class: 'page' }, content)),
      detail?.view(),
    ),
    app.feedback.element,
  ]);
  clock.tick();
  if (detail) detail.drawn();
  else if (before.id)
    /** @type {HTMLElement | null} */ (document.querySelector(`[data-id="${CSS.escape(before.id)}"] a`))?.focus();
}

applyTheme();
addEventListener('hashchange', changed);
addEventListener('keydown', handleShortcut);
changed();
