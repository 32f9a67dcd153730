// Joins the parts of a browser extension. Its service worker gathers every
// tab's processes, so that one connection to tend, with one token that no site
// can read, serves them all; and its settings page lists them with no daemon.

import { holder, supervisor } from './protocol.js';
import { redial } from './redial.js';
import { registry } from './registry.js';

/** @import { Role } from './protocol.js' */

const FROM_TAB = 'tend:tab';
const FROM_VIEW = 'tend:view';

/** In a content script: lists this tab's processes in the service worker's registry. */
export function shareTab() {
  return dialWorker(FROM_TAB, holder(registry));
}

/** In the service worker, at its top level: fills its registry with the processes of every tab. */
export function gatherTabs() {
  chrome.runtime.onConnect.addListener((port) => {
    if (port.name === FROM_TAB) speak(port, supervisor(registry, { tab: port.sender?.origin }));
    if (port.name === FROM_VIEW) speak(port, holder(registry));
  });
}

/** In a settings page or popup: fills its registry with what the service worker has gathered. */
export function watchTabs() {
  return dialWorker(FROM_VIEW, supervisor(registry));
}

/**
 * @param {string} name
 * @param {Role} role
 */
function dialWorker(name, role) {
  return redial((opened, closed) => {
    // The extension was removed or reloaded, so nobody could stop this script's work any more.
    if (!chrome.runtime?.id) {
      registry.stopAll();
      return () => {};
    }
    const port = chrome.runtime.connect({ name });
    const session = speak(port, role);
    port.onDisconnect.addListener(closed);
    opened();
    return () => {
      session.close();
      if (chrome.runtime?.id) port.disconnect();
    };
  });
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
