import { icon } from '../../../../page/view/icons.js';

const frame = 'M3.5 2.5h9A1.5 1.5 0 0 1 14 4v8a1.5 1.5 0 0 1-1.5 1.5h-9A1.5 1.5 0 0 1 2 12V4a1.5 1.5 0 0 1 1.5-1.5Z';

export const icons = {
  agent: icon(
    'M4 5h8a1.5 1.5 0 0 1 1.5 1.5v5A1.5 1.5 0 0 1 12 13H4a1.5 1.5 0 0 1-1.5-1.5v-5A1.5 1.5 0 0 1 4 5Zm4 0V2.5M6 8.3v1.4m4-1.4v1.4',
  ),
  alert: icon('M8 2.2 14.3 13H1.7Zm0 4.3V9m0 2v.1'),
  background: icon('M8.5 3h5v10.5H3v-5m-.5-6 6.5 6.5m0-3.5V9H5.5'),
  bell: icon('M3 11.5h10l-1-2v-3a4 4 0 0 0-8 0v3Zm3.7 2.2h2.6'),
  command: icon('m3 4.5 3.5 3.5L3 11.5m5.5.5H13'),
  download: icon('M8 2.5V10M5 7.3l3 3 3-3M3 13.5h10'),
  folder: icon('M2 4.5a1 1 0 0 1 1-1h3.2L7.7 5H13a1 1 0 0 1 1 1v5.5a1 1 0 0 1-1 1H3a1 1 0 0 1-1-1Z'),
  force: icon('M9 2 3.5 9H8l-1 5 5.5-7H8Z'),
  keep: icon('M5.5 2.5h5m-4.3 0v4L4 9.5h8l-2.2-3v-4M8 9.5V14'),
  lock: icon('M3.5 7.5h9v6h-9Zm2 0V5a2.5 2.5 0 0 1 5 0v2.5'),
  pause: icon('M5.5 3.5v9m5-9v9'),
  play: icon('M5 3.2v9.6L12.5 8Z'),
  restart: icon('M13 8.5a5 5 0 1 1-1.6-4.2L13 5.8m0-3.3v3.3H9.7'),
  search: icon('M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9Zm3.3 7.8 3.2 3.2'),
  shield: icon('M8 2 3 3.8V8c0 3 2.2 5 5 6 2.8-1 5-3 5-6V3.8Zm0 3.3v3m0 2.2v.1'),
  terminal: icon(`${frame}M5 6l2 2-2 2m3.8.3H11`),
  theme: icon('M8 2.5a5.5 5.5 0 0 0 0 11', 'M8 2.5a5.5 5.5 0 0 1 0 11Z'),
};
