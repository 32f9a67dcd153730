// GET /api/orders lists the orders, and POST adds its body as one.

import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { sql } from './sql.mjs';

createServer(async (request, response) => {
  try {
    if (request.method === 'POST') {
      const [id] = sql(`insert into orders (item) values (:'item') returning id`, { item: await text(request) });
      console.log(`took order ${id}`);
    }
    const orders = sql('select row_to_json(orders) from orders order by id').map((row) => JSON.parse(row));
    response.setHeader('Content-Type', 'application/json');
    response.end(JSON.stringify({ shop: process.env.SHOP_NAME, orders }));
  } catch (error) {
    console.error(error);
    response.writeHead(500).end();
  }
}).listen(Number(process.env.PORT), '127.0.0.1', () => console.log(`serving the shop at ${process.env.TEND_URL_WEB}`));
