import { remaining } from '../../../../page/view/clock.js';
import { h } from '../../../../page/view/dom.js';
import { closeIcon } from '../../../../page/view/icons.js';
import { badge, emptyState, tool } from '../../../../page/view/parts.js';
import { formatTime, reveal } from './format.js';
import { icons } from './icons.js';
import { button, errorState } from './widgets.js';

/** @import { Answer, Notification, Remembered } from './api.js' */
/** @import { App } from './app.js' */
/** @import { Calls } from './link.js' */

const LOOKS = new Map([
  ['error', { icon: icons.alert, tone: 'bad' }],
  ['security_alert', { icon: icons.shield, tone: 'bad' }],
  ['permission_request', { icon: icons.shield, tone: '' }],
]);

/**
 * The requests that wait for an answer. They stand above every page.
 * @param {App} app
 */
export function permissionRequests(app) {
  const pending = app.agents.notifications?.filter((notification) => notification.pending) ?? [];
  return h(
    'div',
    { class: 'requests', 'aria-live': 'polite' },
    pending.map((request) => requestCard(app, request)),
  );
}

/**
 * What agents have said, and the answers that tend gives by itself.
 * @param {App} app
 */
export function notificationsPage(app) {
  const { notifications, notificationsError, remembered, refreshNotifications } = app.agents;
  const unread = notifications?.filter((notification) => !notification.read) ?? [];
  const onclick = () => change(app, 'notifications/read', { ids: unread.map(({ id }) => id) });
  // By id, so that one that has only just come is not cleared unseen.
  const settled = notifications?.filter(({ pending }) => !pending).map(({ id }) => id) ?? [];
  const clearAll = () => change(app, 'notifications/clear', { ids: settled });
  const rows = notifications?.toReversed().map((notification) => notificationRow(app, notification)) ?? [];
  const heading = h(
    'div',
    { class: 'heading' },
    h(
      'div',
      {},
      h('h1', {}, 'Notifications'),
      h('p', { class: 'muted summary' }, notifications && `${unread.length} unread`),
    ),
    h(
      'div',
      { class: 'buttons' },
      h('button', { class: 'button', disabled: unread.length === 0, onclick }, 'Mark all read'),
      h('button', { class: 'button', disabled: settled.length === 0, onclick: clearAll }, 'Clear all'),
    ),
  );
  if (notificationsError)
    return [heading, errorState('Cannot list the notifications', notificationsError, refreshNotifications)];
  const cards = [
    remembered.length > 0 &&
      card(
        'Remembered answers',
        remembered.map((answer) => rememberedRow(app, answer)),
      ),
    rows.length > 0 && card('From agents', rows),
  ];
  const quiet = h('p', {}, 'Messages and permission requests from supervised agents appear here.');
  return [
    heading,
    h('div', { class: 'groups' }, cards),
    notifications?.length === 0 && emptyState(icons.bell, 'All quiet', quiet),
  ];
}

/**
 * @template {keyof Calls} Route
 * @param {App} app
 * @param {Route} route
 * @param {Calls[Route]['request']} request
 */
async function change(app, route, request) {
  await app.act(route, request);
  await app.agents.refreshNotifications();
}

/**
 * @param {App} app
 * @param {Notification} request
 */
function requestCard(app, request) {
  const { id, agent, title, message, tool, expires_at: expiresAt } = request;
  /** @param {Answer} answer */
  const respond =
    (answer) =>
    (/** @type {{target: HTMLElement}} */ { target }) => {
      const remember = Boolean(target.closest('.request')?.querySelector(':checked'));
      return change(app, 'notifications/respond', { id, answer, remember });
    };
  // Not a form, in which Enter on the checkbox would press the first button.
  return h(
    'div',
    { key: id, class: 'card request warn', role: 'group', 'aria-label': `Permission request from ${agent}` },
    h('span', { class: 'tile' }, icons.shield),
    h(
      'div',
      { class: 'about' },
      h(
        'div',
        { class: 'question', tabindex: 0 },
        h(
          'div',
          { class: 'title' },
          h('strong', {}, title || 'Permission request'),
          h('span', { class: 'muted' }, `from ${agent}`),
        ),
        message && h('p', { class: 'message' }, message),
        toolCall(request),
      ),
      h(
        'div',
        { class: 'buttons' },
        h('button', { class: 'button', onclick: respond('deny') }, 'Deny'),
        h('button', { class: 'button primary', onclick: respond('allow') }, 'Allow'),
        tool && h('label', { class: 'check' }, h('input', { type: 'checkbox' }), 'Remember for this tool'),
        expiresAt &&
          h('span', { class: 'muted deadline', 'aria-live': 'off' }, 'Denied in ', remaining(Date.parse(expiresAt))),
      ),
    ),
  );
}

/** @param {Notification} notification */
function toolCall({ tool = '', tool_args: args }) {
  if (!tool && args == null) return null;
  return h('pre', { class: 'call' }, h('strong', {}, reveal(tool)), args != null && ` ${reveal(JSON.stringify(args))}`);
}

/**
 * @param {string} title
 * @param {import('../../../../page/view/dom.js').Child[]} rows
 */
function card(title, rows) {
  const header = h('header', {}, h('h2', {}, title), h('span', { class: 'count' }, rows.length));
  return h('section', { key: title, class: 'card', 'aria-label': title }, header, h('ul', {}, rows));
}

/** @param {string} answer */
function answerBadge(answer, note = '') {
  return answer === 'allow' ? badge(`allowed${note}`, 'good') : badge(`denied${note}`, 'bad');
}

/**
 * @param {App} app
 * @param {Notification} notification
 */
function notificationRow(app, notification) {
  const { id, agent, time, type, title, message, read, pending, answer, answered_by: by } = notification;
  const { icon, tone } = LOOKS.get(type) ?? { icon: icons.bell, tone: '' };
  return h(
    'li',
    { key: id, class: 'row notification' },
    h('span', { class: `tile ${tone}`, role: 'img', 'aria-label': type }, icon),
    h(
      'div',
      { class: 'about' },
      h(
        'div',
        { class: 'title' },
        h('span', { class: 'name' }, title || type),
        badge(agent),
        !read && badge('new', 'info'),
        pending && badge('waiting', 'warn'),
        answer && answerBadge(answer, by ? ` · ${by}` : ''),
        type === 'permission_request' && !pending && !answer && badge('not answered: its agent ended first'),
      ),
      h('div', { class: 'description message' }, message),
      toolCall(notification),
    ),
    h('span', { class: 'muted when' }, formatTime(time)),
    tool(`Clear ${title || type}`, closeIcon, () => change(app, 'notifications/clear', { ids: [id] }), {
      disabled: pending,
    }),
  );
}

/**
 * @param {App} app
 * @param {Remembered} remembered
 */
function rememberedRow(app, { agent, tool, answer }) {
  return h(
    'li',
    { key: `${agent} ${tool}`, class: 'row' },
    h('span', { class: 'tile' }, icons.keep),
    h(
      'div',
      { class: 'about' },
      h('div', { class: 'title' }, h('span', { class: 'name clip' }, tool), badge(agent), answerBadge(answer)),
    ),
    button('Forget', () => change(app, 'notifications/forget', { agent, tool })),
  );
}
