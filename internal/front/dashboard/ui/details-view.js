import { processInfo } from './process-info.js';

/** @import { Detail, Event } from './api.js' */
/** @import { App } from './app.js' */

const MOST_EVENTS = 50;

/** The Details tab, which follows the events of its process. */
export class DetailsView {
  /** @type {Event[]} Newest first. */
  #events = [];

  /**
   * @param {App} app
   * @param {string} id
   */
  constructor(app, id) {
    // routes.go sends on only the events of this process.
    const request = { process: id, after: 0, follow: true, everywhere: true };
    this.close = app.link.follow(
      async (signal) => {
        for await (const event of app.link.subscribe('events', request, signal)) {
          request.after = event.seq;
          if (event.type !== 'position') this.#events = [event, ...this.#events].slice(0, MOST_EVENTS);
          app.changed();
        }
      },
      (error) => app.feedback.complain(error.message),
    );
  }

  /** Its stream outlasts a run, so a new one needs nothing. */
  open() {}

  /** @param {Detail} process */
  view(process) {
    return processInfo(process, process.tree ?? [], this.#events);
  }
}
