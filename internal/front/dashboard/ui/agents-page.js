import { elapsed } from '../../../../page/view/clock.js';
import { h } from '../../../../page/view/dom.js';
import { count } from '../../../../page/view/format.js';
import { stopIcon } from '../../../../page/view/icons.js';
import { badge, capabilityList, emptyState } from '../../../../page/view/parts.js';
import { isLive } from './process-state.js';
import { formatSize, formatTime } from './format.js';
import { icons } from './icons.js';
import { statusOf } from './process-status.js';
import { button, checkbox, statusMark } from './widgets.js';

/** @import { Agent, Crash, InstallProgress } from './api.js' */
/** @import { App } from './app.js' */
/** @import { Calls } from './link.js' */

/**
 * The supervised agents of the manifest.
 * @param {App} app
 */
export function agentsPage(app) {
  const { agents, problems, manifest } = app.agents;
  const reload = () => change(app, 'agents/reload', {});
  const summary = agents && `${agents.filter((agent) => agent.running).length} of ${agents.length} running`;
  const heading = h(
    'div',
    { class: 'heading' },
    h('div', {}, h('h1', {}, 'Agents'), h('p', { class: 'muted summary' }, summary)),
    button([icons.restart, 'Reload manifest'], reload),
  );
  if (agents?.length === 0 && problems.length === 0) {
    const text = h(
      'p',
      {},
      'tend supervises the JSON-RPC agents and MCP servers in ',
      h('code', {}, manifest),
      '. To add those of a host:',
    );
    return [heading, emptyState(icons.agent, 'No agents yet', text, h('pre', {}, 'tend agent import .mcp.json'))];
  }
  return [
    heading,
    h(
      'div',
      { class: 'problems', role: 'alert' },
      problems.map((problem) => h('p', { class: 'notice bad' }, problem)),
    ),
    h(
      'div',
      { class: 'agents' },
      agents?.map((agent) => agentCard(app, agent)),
    ),
  ];
}

/**
 * @template {keyof Calls} Route
 * @param {App} app
 * @param {Route} route
 * @param {Calls[Route]['request']} request
 */
async function change(app, route, request) {
  const result = await app.act(route, request);
  await app.agents.refreshAgents();
  return result !== undefined;
}

/**
 * @param {App} app
 * @param {Agent} agent
 */
function agentCard(app, agent) {
  const { id, icon = '', capabilities = [] } = agent;
  const name = agent.name || id;
  const install = app.agents.installs.get(id);
  const installing = install !== undefined && install.stage !== 'done' && install.stage !== 'failed';
  const crashes = app.agents.crashes.filter((crash) => crash.agentId === id).reverse();
  const cancel = button('Cancel', () => app.act('installs/cancel', { id }));
  const configure = (/** @type {object} */ setting) => change(app, 'agents/configure', { id, ...setting });
  return h(
    'section',
    { key: id, class: 'card agent', 'aria-label': name },
    h(
      'header',
      {},
      // An icon may also be a name or an address, which the page has no way to draw.
      h(
        'span',
        { class: 'tile', 'aria-hidden': true },
        /^\p{Extended_Pictographic}.{0,8}$/u.test(icon) ? icon : icons.agent,
      ),
      h(
        'div',
        { class: 'about' },
        h(
          'div',
          { class: 'title' },
          h('h2', { class: 'clip' }, name),
          agent.version && badge(agent.installed_version ?? agent.version),
          agent.protocol === 'mcp' && badge('MCP'),
          agent.unlisted && badge('left the manifest', 'warn'),
        ),
        h('div', { class: 'description clip' }, vitals(app, agent)),
      ),
      statusMark(installing ? { label: 'Installing', tone: 'info' } : healthOf(app, agent)),
    ),
    h(
      'div',
      { class: 'body' },
      agent.description && h('p', {}, agent.description),
      capabilities.length > 0 && capabilityList(capabilities.map((it) => ({ ...it, isLongRunning: it.long_running }))),
      install && installProgress(install),
      agent.exit?.error && !agent.running && h('p', { class: 'notice bad' }, agent.exit.error),
      crashes.length > 0 && crashHistory(crashes),
    ),
    h(
      'footer',
      {},
      checkbox('Start with tend', agent.auto_start, (on) => configure({ auto_start: on })),
      checkbox('Restart on crash', agent.restart_on_crash, (on) => configure({ restart_on_crash: on })),
      h('div', { class: 'buttons' }, installing ? install.stage !== 'installing' && cancel : controls(app, agent)),
    ),
  );
}

/**
 * @param {App} app
 * @param {Agent} agent
 */
function healthOf(app, { installed, running, healthy, state, process = '' }) {
  if (running && state !== 'stopping')
    return healthy ? { label: 'Healthy', tone: 'good' } : { label: 'Unhealthy', tone: 'bad' };
  if (!installed) return { label: 'Not installed', tone: '' };
  const listed = app.processes.all.get(process);
  if (listed) return statusOf(listed);
  return { label: state === 'stopped' ? 'Stopped' : state ? 'Not running' : 'Not started', tone: '' };
}

/**
 * @param {App} app
 * @param {Agent} agent
 */
function vitals(app, { id, running, pid, restarts, process = '' }) {
  const entry = app.processes.all.get(process);
  if (!running || !entry) return [id];
  // What an agent says of itself comes with no event, so it would go stale.
  const memory = entry.usage?.memory_bytes;
  const facts = [id, `pid ${pid}`, memory && formatSize(memory), restarts > 0 && count(restarts, 'restart')];
  return [`${facts.filter(Boolean).join(' · ')} · up `, elapsed(Date.parse(entry.started_at))];
}

/**
 * @param {App} app
 * @param {Agent} agent
 */
function controls(app, agent) {
  const { id, installed, installable, installed_version: have, version } = agent;
  const live = isLive(agent);
  const install = () => app.act('installs/begin', { id });
  return [
    agent.process && h('a', { class: 'button quiet', href: `#/processes/${agent.process}` }, 'Log'),
    installable && !installed && button([icons.download, 'Install'], install),
    installable && installed && have && have !== version && button([icons.download, `Update to ${version}`], install),
    installed && !live && button([icons.play, 'Start'], () => change(app, 'agents/start', { id })),
    live && button([icons.restart, 'Restart'], () => change(app, 'agents/restart', { id })),
    live && button([stopIcon, 'Stop'], () => change(app, 'agents/stop', { ids: [id] }), 'danger'),
  ];
}

/** @param {InstallProgress} progress */
function installProgress({ stage, bytes, total, error }) {
  if (stage === 'done') return null;
  if (stage === 'failed') return h('p', { class: 'notice bad', role: 'alert' }, error);
  const amount = total > 0 ? `${formatSize(bytes)} of ${formatSize(total)}` : formatSize(bytes);
  return h(
    'div',
    { class: 'install' },
    h('progress', { key: total, 'aria-label': 'Install', ...(total > 0 && { max: total, value: bytes }) }),
    h('span', { class: 'muted' }, stage === 'downloading' ? `downloading ${amount}` : stage),
  );
}

/** @param {Crash[]} crashes Newest first. */
function crashHistory(crashes) {
  const rows = crashes.map(({ timestamp, exitCode, signal }) =>
    h('li', {}, h('span', { class: 'muted' }, formatTime(timestamp)), signal ?? `code ${exitCode}`),
  );
  const summary = `${count(crashes.length, 'crash', 'crashes')} · latest ${formatTime(crashes[0].timestamp)}`;
  return h('details', { class: 'crashes' }, h('summary', {}, summary), h('ul', {}, rows));
}
