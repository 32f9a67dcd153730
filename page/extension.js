// Joins the parts of a browser extension. Its service worker gathers every
// tab's processes, so that one connection to tend, with one token that no site
// can read, serves them all; and its settings page lists them with no daemon.

import { holder, supervisor } from './protocol.js';
import { redial } from './redial.js';
import { Registry, registry } from './registry.js';

/** @import { Role } from './protocol.js' */

const FROM_TAB = 'tend:tab';
const FROM_VIEW = 'tend:view';

/** In a content script: lists this tab's processes in the service worker's registry. */
export function shareTab() {
  return redial((opened, closed) => {
    // The extension was removed or reloaded, so nobody could stop this script's work any more.
    if (!chrome.runtime?.id) registry.stopAll();
    // A tab with nothing to list lets the worker sleep.
    if (registry.list().length === 0) return registry.subscribe(closed);
    return dialWorker(FROM_TAB, holder(registry), opened, closed);
  });
}

/** In the service worker, at its top level: fills its registry with the processes of every tab. */
export function gatherTabs() {
  chrome.runtime.onConnect.addListener((port) => {
    if (port.name === FROM_TAB) speak(port, supervisor(registry, { tab: port.sender?.origin }));
    if (port.name === FROM_VIEW) speak(port, holder(registry));
  });
}

/**
 * In a settings page or popup: returns a registry of what the service worker has gathered, for a view to show.
 * It is not the page's own, whose processes would be stopped when the page closes.
 */
export function watchTabs() {
  const gathered = new Registry();
  redial((opened, closed) => dialWorker(FROM_VIEW, supervisor(gathered), opened, closed));
  return gathered;
}

/**
 * @param {string} name
 * @param {Role} role
 * @param {() => void} opened
 * @param {() => void} closed
 */
function dialWorker(name, role, opened, closed) {
  const port = chrome.runtime.connect({ name });
  const session = speak(port, role);
  port.onDisconnect.addListener(closed);
  opened();
  return () => {
    session.close();
    if (chrome.runtime?.id) port.disconnect();
  };
}

/**
 * @param {chrome.runtime.Port} port
 * @param {Role} role
 */
function speak(port, role) {
  const session = role((message) => port.postMessage(message));
  port.onMessage.addListener(session.receive);
  port.onDisconnect.addListener(() => {
    // Reading it keeps the browser from logging a departed tab as an error.
    void chrome.runtime?.lastError;
    session.close();
  });
  return session;
}
