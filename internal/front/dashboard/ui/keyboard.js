import { h } from '../../../../page/view/dom.js';
import { icons } from './icons.js';

/** @import { Process } from './api.js' */
/** @import { App } from './app.js' */

// Sent by name, since their bytes depend on modes that only the daemon knows.
const NAMED_KEYS = new Map([
  ['ArrowUp', 'Up'],
  ['ArrowDown', 'Down'],
  ['ArrowLeft', 'Left'],
  ['ArrowRight', 'Right'],
  ...['Enter', 'Tab', 'Backspace', 'Escape', 'Home', 'End', 'PageUp', 'PageDown', 'Insert', 'Delete'].map(
    (key) => /** @type {[string, string]} */ ([key, key]),
  ),
]);

/** @typedef {{keys: string[]} | {typed: string} | {text: string, paste?: boolean}} Input */

/** Types into a process, in order. */
export class Keyboard {
  /** Set once a key has failed to arrive. What follows would be half a command, so the person must clear it. */
  halted = false;
  #app;
  #id;
  /** @type {Input[]} */
  #queue = [];

  /**
   * @param {App} app
   * @param {string} id
   */
  constructor(app, id) {
    this.#app = app;
    this.#id = id;
  }

  /** The handlers that make an input element pass on everything typed or pasted into it. */
  handlers() {
    /** @param {{target: HTMLInputElement, isComposing?: boolean}} event */
    const flush = ({ target, isComposing }) => {
      if (isComposing || target.value === '') return;
      this.#send({ typed: target.value });
      target.value = '';
    };
    return {
      oninput: flush,
      onkeyup: flush, // the key that ends a composition may bring no input event
      onkeydown: (/** @type {KeyboardEvent} */ event) => {
        const key = keyName(event);
        if (!key) return;
        event.preventDefault();
        event.stopPropagation();
        flush({ target: /** @type {HTMLInputElement} */ (event.target) });
        this.#send({ keys: [key] });
      },
      onpaste: (/** @type {ClipboardEvent} */ event) => {
        event.preventDefault();
        this.#send({ text: event.clipboardData?.getData('text') ?? '', paste: true });
      },
    };
  }

  /**
   * A form that sends one line to a process that has no terminal.
   * @param {Process} process
   */
  lineForm({ waiting_for_input: waiting }) {
    /** @param {SubmitEvent & {target: HTMLFormElement}} event */
    const onsubmit = (event) => {
      event.preventDefault();
      this.halted = false; // a line is whole
      this.#send({ text: /** @type {HTMLInputElement} */ (event.target.elements[0]).value });
      event.target.reset();
    };
    const placeholder = waiting === true ? 'It is waiting for a line of input' : 'Send a line of input';
    return h(
      'form',
      { class: 'toolbar footer', onsubmit },
      h(
        'div',
        { class: 'search' },
        icons.command,
        h('input', { 'aria-label': 'Line of input', placeholder, autocomplete: 'off', spellcheck: 'false' }),
      ),
      h('button', { class: 'button' }, 'Send'),
    );
  }

  /** @param {Input} input */
  async #send(input) {
    if (this.halted) return;
    // The head of the queue is on its way. What is typed behind it can travel as one.
    const last = this.#queue.length > 1 ? this.#queue.at(-1) : undefined;
    if (last && 'typed' in last && 'typed' in input) return void (last.typed += input.typed);
    if (this.#queue.push(input) > 1) return;
    while (this.#queue.length > 0) {
      const [next] = this.#queue;
      const request = 'typed' in next ? { text: next.typed, keys: [] } : next;
      // A key is not sent again after a cut: by then it may land somewhere else.
      const sent = await this.#app.link
        .call('processes/input', { name: this.#id, ...request })
        .catch((error) => this.#app.feedback.complain(error.message));
      this.#queue.splice(0, sent ? 1 : Infinity);
      this.halted = !sent;
      if (this.halted) this.#app.changed();
    }
  }
}

/**
 * The API's name for a key press; nothing for plain text, and for what is left to the browser.
 * @param {KeyboardEvent} event
 */
function keyName(event) {
  const { key, ctrlKey, altKey, metaKey, shiftKey, isComposing } = event;
  // Shift+Tab is the keyboard's way out.
  if (isComposing || metaKey || (shiftKey && (key === 'Tab' || key === 'Insert'))) return undefined;
  // AltGr types characters. Windows reports it as Ctrl+Alt.
  if (event.getModifierState('AltGraph') || (ctrlKey && altKey && /^[^a-z]$/i.test(key))) return undefined;
  const named = NAMED_KEYS.get(key) ?? (/^F([1-9]|1[0-2])$/.test(key) ? key : undefined);
  const modifiers = (ctrlKey ? 'C-' : '') + (altKey ? 'M-' : '');
  if (named) return modifiers + (shiftKey ? 'S-' : '') + named;
  if (modifiers && key === ' ') return `${modifiers}Space`;
  // Ctrl+V pastes, and Ctrl+Shift with a letter is the browser's.
  if (ctrlKey)
    return (shiftKey ? /^[@^_]$/ : /^[a-uw-z[\\\]/]$/i).test(key) ? modifiers + key.toLowerCase() : undefined;
  // A Mac's Option key types characters too, as it does in its terminal.
  return altKey && /^[!-~]$/.test(key) && !navigator.platform.startsWith('Mac') ? `M-${key}` : undefined;
}
