// Ships each order, which takes half a second.

import { setTimeout } from 'node:timers/promises';
import { sql } from './sql.mjs';

console.log('waiting for orders');
for (;;) {
  const waiting = sql('select id from orders where not shipped');
  await setTimeout(500);
  for (const id of waiting) {
    sql(`update orders set shipped = true where id = :'id'`, { id });
    console.log(`shipped order ${id}`);
  }
}
