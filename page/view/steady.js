// A live page changes under the person's hand. This keeps a click from landing
// on what they did not see, and the keyboard's focus from being lost.

/** @import { Feedback } from './feedback.js' */

/** The controls that act on something in particular. */
const CONTROLS = ':is(.card, .buttons) :is(button, .check)';
/** What takes the focus when a control inside it has gone. */
const HOLDERS = '.row, .card, aside, main';
/** About how long a person takes to notice a change, and hold back a click. */
const NOTICE_MS = 500;

/** Watches each drawing of a root. A control that has just appeared, moved or changed takes no click. */
export class Steady {
  #root;
  /** @type {Map<Element, ReturnType<typeof setTimeout>>} */
  #unsettled = new Map();
  /** @type {Element | null | undefined} The control that was pressed before it had settled. */
  #pressedEarly;

  /**
   * @param {Document | ShadowRoot} root
   * @param {Feedback} feedback
   */
  constructor(root, feedback) {
    this.#root = root;
    const controlOf = (/** @type {Event} */ { target }) => /** @type {Element} */ (target).closest?.(CONTROLS);
    /** @param {Event} event */
    const pressed = (event) => {
      const control = controlOf(event);
      this.#pressedEarly = control && this.#unsettled.has(control) ? control : undefined;
    };
    /** @param {Event} event */
    const clicked = (event) => {
      const control = controlOf(event);
      // The keyboard, which makes no count of clicks, acts on what has the focus, wherever that has moved.
      const { detail: clicks } = /** @type {MouseEvent} */ (event);
      if (!control || clicks === 0 || (clicks === 1 && control !== this.#pressedEarly)) return;
      event.preventDefault();
      event.stopPropagation();
      if (clicks === 1) feedback.say('The page changed as you clicked, so nothing was done.');
    };
    root.addEventListener('pointerdown', pressed, true);
    root.addEventListener('click', clicked, true);
  }

  /** @param {() => void} draw */
  around(draw) {
    const before = this.#survey();
    const focused = this.#root.activeElement;
    const heirs = focused ? heirsOf(focused) : [];
    draw();
    for (const [control, now] of this.#survey()) {
      const was = before.get(control);
      if (was?.label !== now.label || (was.box && now.box && hasMoved(was.box, now.box))) this.#unsettle(control);
    }
    const active = this.#root.activeElement;
    if (focused && focused !== document.body && (!active || active === document.body || active.matches(':disabled'))) {
      refocus(focused, heirs);
    }
  }

  #survey() {
    const entries = [...this.#root.querySelectorAll(CONTROLS)].map((control) => {
      // Measuring a row that is out of sight would make the browser lay it out.
      const box = control.checkVisibility({ contentVisibilityAuto: true }) && control.getBoundingClientRect();
      return /** @type {const} */ ([control, { box, label: control.ariaLabel ?? control.textContent }]);
    });
    return new Map(entries);
  }

  /** @param {Element} control */
  #unsettle(control) {
    clearTimeout(this.#unsettled.get(control));
    control.ariaDisabled = 'true';
    const settle = () => {
      this.#unsettled.delete(control);
      control.ariaDisabled = null;
    };
    this.#unsettled.set(control, setTimeout(settle, NOTICE_MS));
  }
}

/**
 * Whether a box now covers a place where its neighbour could have been aimed at.
 * @param {DOMRect} was
 * @param {DOMRect} now
 */
function hasMoved(was, now) {
  return Math.abs(now.x - was.x) > now.height / 3 || Math.abs(now.y - was.y) > now.height / 3;
}

/**
 * Where the focus may go if an element leaves: what holds it, that one's neighbours, and so on outwards.
 * @param {Element} element
 * @returns {Element[]}
 */
function heirsOf(element) {
  const holder = element.matches(HOLDERS) ? element : element.closest(HOLDERS);
  if (!holder) return [];
  const near = [holder, holder.nextElementSibling, holder.previousElementSibling].filter((other) => other !== null);
  return [...near.filter((other) => other.matches(HOLDERS)), ...heirsOf(holder.parentElement ?? document.body)];
}

/**
 * Never hands the focus to another button, which a second Enter would press.
 * @param {Element} focused
 * @param {Element[]} heirs
 */
function refocus(focused, heirs) {
  const heir = heirs.find((other) => other.isConnected);
  const usable = focused.isConnected && !focused.matches(':disabled');
  const next = /** @type {HTMLElement | undefined} */ (
    usable ? focused : (heir?.matches('.row, .group') && heir.querySelector('a.name')) || heir
  );
  if (next && next.tabIndex < 0) next.tabIndex = -1;
  next?.focus({ preventScroll: true });
}
