const STEPS = new Map([
  ['j', 1],
  ['ArrowDown', 1],
  ['k', -1],
  ['ArrowUp', -1],
]);

/**
 * The page's keys: / searches, j and k or the arrows move between rows, Escape closes the detail view.
 * @param {KeyboardEvent} event
 */
export function handleShortcut(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest('dialog')) return;
  const leavesSearch = event.key === 'ArrowDown' && target.matches('.filters input');
  if (target.matches('input:not([type=checkbox]), select') && !leavesSearch) return;

  // Keys that were meant for a terminal, a password above all, must not end up in the search box.
  const terminal = document.querySelector(target.closest('.content') ? '.keyboard[type=password]' : '.keyboard');
  if (terminal instanceof HTMLElement && /^\S$/u.test(event.key)) return terminal.focus();

  const step = STEPS.get(event.key);
  if (event.key === '/') {
    focus(document.querySelector('.filters input'), event);
  } else if (event.key === 'Escape' && document.querySelector('.detail')) {
    location.hash = '#/processes';
  } else if (step && !target.closest('.detail')) {
    const links = [...document.querySelectorAll('.row a.name')];
    const at = links.findIndex((link) => link.closest('.row')?.contains(target));
    focus(links[at < 0 ? 0 : at + step], event);
  }
}

/**
 * @param {Element | null | undefined} element
 * @param {Event} event
 */
function focus(element, event) {
  if (!(element instanceof HTMLElement)) return;
  event.preventDefault();
  element.focus();
}
