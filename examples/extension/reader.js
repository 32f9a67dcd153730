import { Agent } from './page/index.js';

/** Follows a person's reading, with one process of each of the eight types. It keeps its counts on the page's root element. */
export class Reader extends Agent {
  getMetadata() {
    return { id: 'reader', name: 'Reader' };
  }

  getCapabilities() {
    return [
      { name: 'watchPage', description: 'Notices changes, clicks and what is in view', isLongRunning: true },
      { name: 'keepTime', description: 'Times the visit, and suggests a break', isLongRunning: true },
      { name: 'followUpdates', description: 'Listens for news from the site', isLongRunning: true },
    ];
  }

  watchPage() {
    const track = this.track('watchPage');
    track.mutationObserver(
      document.body,
      counter('changes'),
      { childList: true },
      { description: 'Notices new content' },
    );
    track.intersectionObserver(
      document.body,
      counter('views'),
      {},
      { description: 'Notices the page coming into view' },
    );
    track.eventListener(document, 'click', counter('clicks'), {}, { description: 'Counts clicks' });
  }

  keepTime() {
    const track = this.track('keepTime');
    track.interval(counter('ticks'), 100, { description: 'Times the visit' });
    track.animationFrame(counter('frames'), { description: 'Counts frames' });
    track.timeout(counter('breaks'), 25 * 60_000, { description: 'Suggests a break' });
  }

  followUpdates() {
    const track = this.track('followUpdates');
    const { socket } = track.websocket(`ws://${location.host}/updates`, [], { description: 'Listens for updates' });
    socket.onmessage = counter('updates');
    track.custom((signal) => addEventListener('message', counter('messages'), { signal }), {
      description: 'Listens to frames',
    });
  }
}

/** @param {string} name */
function counter(name) {
  const { dataset } = document.documentElement;
  return () => {
    dataset[name] = String(Number(dataset[name] ?? 0) + 1);
  };
}
