import { messageOf, summarise } from '../plain.js';
import { registry as pageRegistry } from '../registry.js';
import { bySeries, latestOf } from '../series.js';
import { Clock } from './clock.js';
import { build, h, render } from './dom.js';
import { Feedback } from './feedback.js';
import { sproutIcon } from './icons.js';
import { ProcessList } from './list.js';
import { capabilityList, emptyState } from './parts.js';
import { Steady } from './steady.js';

/** @import { Agent } from '../agent.js' */
/** @import { ProcessRecord, Registry } from '../registry.js' */
/** @import { Item } from './list.js' */

/**
 * Shows the Active Processes view at the end of a container, in a shadow root of its own.
 * It takes its colours from the container's `color-scheme`.
 * @param {Element} container
 * @param {object} [options]
 * @param {Registry} [options.registry] The page's own by default.
 * @param {Pick<Agent, 'getMetadata' | 'getCapabilities'>[]} [options.agents] Their capabilities are listed too.
 * @returns {() => void} Removes the view.
 */
export function mountActiveProcesses(container, { registry = pageRegistry, agents = [] } = {}) {
  const host = build(h('div'));
  const root = host.attachShadow({ mode: 'open' });
  const feedback = new Feedback();
  const clock = new Clock(root);
  const steady = new Steady(root, feedback);
  const changed = () => steady.around(draw);
  const list = new ProcessList(stop, feedback, changed);
  /** @type {WeakMap<ProcessRecord, Item>} */
  const items = new WeakMap();

  /** @param {Item[]} chosen */
  async function stop(chosen) {
    const live = chosen.map(({ id }) => latestOf(registry, id)).filter((record) => record !== undefined);
    const results = await Promise.allSettled(live.map(({ id }) => registry.stopAndWait(id)));
    return {
      stopped: results.filter(({ status }) => status === 'fulfilled').length,
      missing: chosen.length - live.length,
    };
  }

  /** @param {[string, ProcessRecord]} entry */
  function itemOf([id, record]) {
    const { agentId: agent, capabilityName: name, type } = record;
    const item = items.get(record) ?? {
      id,
      name,
      agent,
      capability: name,
      type,
      stoppable: true,
      ...summarise(record),
    };
    items.set(record, item);
    return item;
  }

  function draw() {
    const records = [...bySeries(registry)];
    list.draw(records.map(itemOf));
    render(root, [
      // Literal addresses, which bundlers recognise.
      h('link', { rel: 'stylesheet', href: new URL('./base.css', import.meta.url).href }),
      h('link', { rel: 'stylesheet', href: new URL('./list.css', import.meta.url).href }),
      h('link', { rel: 'stylesheet', href: new URL('./feedback.css', import.meta.url).href }),
      h('div', { class: 'heading' }, h('h2', {}, 'Active Processes'), list.stopAllButton()),
      records.length > 0
        ? list.element
        : emptyState(sproutIcon, 'No active processes', h('p', {}, 'What agents leave running will appear here.')),
      ...agents.map(agentCard),
      feedback.element,
    ]);
    clock.tick();
  }

  const unsubscribe = registry.subscribe((failures) => {
    for (const { record, error } of failures) {
      feedback.complain(`The clean-up of ${record.capabilityName} failed, so it may still run: ${messageOf(error)}`);
    }
    changed();
  });
  changed();
  container.append(host);
  return () => {
    unsubscribe();
    clock.stop();
    host.remove();
  };
}

/** @param {Pick<Agent, 'getMetadata' | 'getCapabilities'>} agent */
function agentCard(agent) {
  const { id, name = id } = agent.getMetadata();
  return h(
    'section',
    { key: id, class: 'card abilities' },
    h('header', {}, h('h2', {}, `What ${name} can do`)),
    capabilityList(agent.getCapabilities()),
  );
}
