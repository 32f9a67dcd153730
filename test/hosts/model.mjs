// A stand-in for the hosts' models, on loopback. It is a script, not a model: it
// calls process_start once, and answers everything after that with "done".
import { once } from 'node:events';
import http from 'node:http';

const event = (data) => `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;

// Each dialect turns a tool's arguments, or null for plain text, into a stream of events.
const dialects = {
  '/v1/messages': (args) =>
    [
      {
        type: 'message_start',
        message: { id: `msg_${Date.now()}`, type: 'message', role: 'assistant', model: 'script', content: [], usage: { input_tokens: 1, output_tokens: 1 } },
      },
      {
        type: 'content_block_start',
        index: 0,
        content_block: args ? { type: 'tool_use', id: 'toolu_1', name: 'mcp__tend__process_start', input: {} } : { type: 'text', text: '' },
      },
      {
        type: 'content_block_delta',
        index: 0,
        delta: args ? { type: 'input_json_delta', partial_json: JSON.stringify(args) } : { type: 'text_delta', text: 'done' },
      },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: args ? 'tool_use' : 'end_turn' }, usage: { output_tokens: 1 } },
      { type: 'message_stop' },
    ].map(event),

  '/v1/responses': (args) =>
    [
      { type: 'response.created', response: { id: 'resp_1' } },
      {
        type: 'response.output_item.done',
        item: args
          ? { type: 'function_call', call_id: 'call_1', namespace: 'mcp__tend', name: 'process_start', arguments: JSON.stringify(args) }
          : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'done' }] },
      },
      { type: 'response.completed', response: { id: 'resp_1' } },
    ].map(event),

  ':streamGenerateContent': (args) => {
    const part = args ? { functionCall: { name: 'mcp_tend_process_start', args } } : { text: 'done' };
    return [`data: ${JSON.stringify({ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] })}\n\n`];
  },

  '/v1/chat/completions': (args) => {
    const call = { index: 0, id: 'call_1', type: 'function', function: { name: 'tend_process_start', arguments: JSON.stringify(args) } };
    const delta = args ? { role: 'assistant', tool_calls: [call] } : { role: 'assistant', content: 'done' };
    const chunk = { id: 'chat_1', choices: [{ index: 0, delta, finish_reason: args ? 'tool_calls' : 'stop' }] };
    return [`data: ${JSON.stringify(chunk)}\n\n`, 'data: [DONE]\n\n'];
  },
};

/** Serves the script until the test ends. `requests` holds the bodies that offered tend's tools. */
export async function scriptedModel(t, args) {
  const requests = [];
  const server = http.createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    const path = request.url.split('?')[0];
    const dialect = Object.entries(dialects).find(([ending]) => path.endsWith(ending))?.[1];
    if (!dialect) return response.writeHead(404).end();
    // Hosts also ask for titles and the like, with no tools.
    const first = body.includes('process_start') && requests.push(body) === 1;
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(dialect(first ? args : null).join(''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}
