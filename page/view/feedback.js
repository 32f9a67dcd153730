import { build, h } from './dom.js';
import { closeIcon } from './icons.js';

const TOAST_MS = 5000;
const MOST_TOASTS = 4;

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} text
 * @property {string} action The label of the button that agrees.
 * @property {{label: string, note: string}[]} [choices] The first is preselected.
 */

/** Asks the person before an action, and tells them how it went. */
export class Feedback {
  #toasts = build(h('div', { class: 'toasts', role: 'status' }));
  element = build(h('div', {}, this.#toasts));

  /** @param {string} text */
  say(text) {
    const toast = this.#show(text, 'toast');
    setTimeout(() => toast.remove(), TOAST_MS);
  }

  /**
   * Shows an error until it is dismissed.
   * @param {string} text
   */
  complain(text) {
    if (this.#toasts.lastElementChild?.textContent !== text) this.#show(text, 'toast bad');
  }

  /**
   * @param {Question} question
   * @returns {Promise<number | undefined>} The index of the choice, 0 if there were none; undefined if declined.
   */
  ask({ title, text, action, choices = [] }) {
    let chosen = 0;
    const options = choices.map(({ label, note }, index) =>
      h(
        'label',
        { class: 'choice' },
        h('input', { type: 'radio', name: 'choice', checked: index === 0, onchange: () => (chosen = index) }),
        h('span', { class: 'clip' }, label),
        h('span', { class: 'muted' }, note),
      ),
    );
    const markup = h(
      'dialog',
      { 'aria-labelledby': 'question', 'aria-describedby': 'consequence' },
      h('h2', { id: 'question' }, title),
      h('p', { id: 'consequence', class: 'muted' }, text),
      options.length > 1 && h('div', { class: 'choices', role: 'radiogroup', 'aria-labelledby': 'question' }, options),
      h(
        'div',
        { class: 'buttons' },
        h('button', { class: 'button', autofocus: true, onclick: () => dialog.close() }, 'Cancel'),
        h('button', { class: 'button destructive', onclick: () => dialog.close('yes') }, action),
      ),
    );
    const dialog = /** @type {HTMLDialogElement} */ (build(markup));
    this.element.append(dialog);
    dialog.showModal();
    return new Promise((resolve) => {
      dialog.onclose = () => {
        dialog.remove();
        resolve(dialog.returnValue === 'yes' ? chosen : undefined);
      };
    });
  }

  /**
   * @param {string} text
   * @param {string} className
   */
  #show(text, className) {
    const dismiss = h('button', { class: 'tool', 'aria-label': 'Dismiss', onclick: () => toast.remove() }, closeIcon);
    const toast = build(h('div', { class: className }, h('span', {}, text), dismiss));
    this.#toasts.append(toast);
    if (this.#toasts.children.length > MOST_TOASTS) {
      (this.#toasts.querySelector('.toast:not(.bad)') ?? this.#toasts.children[0]).remove();
    }
    return toast;
  }
}
