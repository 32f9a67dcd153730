import { h } from '../../../../page/view/dom.js';
import { baseName } from './format.js';
import { stopProcesses } from './process-actions.js';
import { reasonLine, titleOf } from './process-parts.js';
import { isStoppable } from './process-state.js';
import { isAsking, isFailing, statusOf } from './process-status.js';
import { button, statusMark } from './widgets.js';

/** @import { Process } from './api.js' */
/** @import { App } from './app.js' */

const SHOWN_AT_FIRST = 4;

/** The prompts and failures among the listed processes, above everything else. */
export class Attention {
  #app;
  #most = SHOWN_AT_FIRST;

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
  }

  /** @param {Process[]} processes Oldest first. */
  view(processes) {
    const failures = processes.filter(isFailing).reverse();
    const entries = [...processes.filter(isAsking), ...failures];
    if (entries.length === 0) return null;
    const ended = failures.filter((process) => !isStoppable(process)).map(({ id }) => id);
    const hidden = entries.length - this.#most;
    const showMore = () => {
      this.#most += 50;
      this.#app.changed();
    };
    return h(
      'section',
      { key: 'attention', class: 'card digest attention', 'aria-label': 'Needs attention' },
      h(
        'header',
        {},
        h('h2', {}, 'Needs attention'),
        h('span', { class: 'count' }, entries.length),
        ended.length > 1 &&
          button(`Dismiss ${ended.length} failures`, () => stopProcesses(this.#app, ended), 'quiet'),
      ),
      h('ul', {}, entries.slice(0, this.#most).map(entry)),
      hidden > 0 && h('button', { class: 'more', onclick: showMore }, `Show ${hidden.toLocaleString('en')} more`),
    );
  }
}

/** @param {Process} process */
function entry(process) {
  const { id, owner, workspace } = process;
  const about = `about-${id}`;
  return h(
    'li',
    { key: id },
    statusMark(statusOf(process)),
    h(
      'div',
      { class: 'about', id: about },
      h(
        'div',
        { class: 'clip' },
        h('strong', {}, titleOf(process)),
        h('span', { class: 'muted' }, ` ${[owner, baseName(workspace)].filter(Boolean).join(' · ')}`),
      ),
      reasonLine(process),
    ),
    h(
      'a',
      { class: 'button', href: `#/processes/${id}`, 'aria-describedby': about },
      isAsking(process) ? 'Answer' : 'Open',
    ),
  );
}
