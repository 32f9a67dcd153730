// A stand-in for the hosts' models, on loopback. It is a script, not a model:
// the test answers each request, with a tool call or with plain text.
import { on, once } from 'node:events';
import http from 'node:http';

const event = (data) => `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;

// Each dialect turns a call, or null for plain text, into a stream of events. A call's `server` is its MCP server, if it has one,
// and `tokens` is how full the context is said to be.
const dialects = {
  '/v1/messages': (call, id) =>
    [
      {
        type: 'message_start',
        message: { id: `msg_${id}`, type: 'message', role: 'assistant', model: 'script', content: [], usage: { input_tokens: call?.tokens ?? 1, output_tokens: 1 } },
      },
      {
        type: 'content_block_start',
        index: 0,
        content_block: call
          ? { type: 'tool_use', id: `toolu_${id}`, name: call.server ? `mcp__${call.server}__${call.tool}` : call.tool, input: {} }
          : { type: 'text', text: '' },
      },
      {
        type: 'content_block_delta',
        index: 0,
        delta: call ? { type: 'input_json_delta', partial_json: JSON.stringify(call.args) } : { type: 'text_delta', text: 'done' },
      },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage: { output_tokens: 1 } },
      { type: 'message_stop' },
    ].map(event),

  '/v1/responses': (call, id) =>
    [
      { type: 'response.created', response: { id: `resp_${id}` } },
      // This dialect also takes a list of calls to be made together.
      ...[call].flat().map((one, i) => ({
        type: 'response.output_item.done',
        item: one
          ? { type: 'function_call', call_id: `call_${id}_${i}`, namespace: one.server && `mcp__${one.server}`, name: one.tool, arguments: JSON.stringify(one.args) }
          : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: 'done' }] },
      })),
      { type: 'response.completed', response: { id: `resp_${id}`, usage: { input_tokens: call?.tokens ?? 1, output_tokens: 0, total_tokens: call?.tokens ?? 1 } } },
    ].map(event),

  ':streamGenerateContent': (call) => {
    const part = call ? { functionCall: { name: call.server ? `mcp_${call.server}_${call.tool}` : call.tool, args: call.args } } : { text: 'done' };
    return [`data: ${JSON.stringify({ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] })}\n\n`];
  },

  '/v1/chat/completions': (call, id) => {
    const called = call && { name: call.server ? `${call.server}_${call.tool}` : call.tool, arguments: JSON.stringify(call.args) };
    const delta = call ? { role: 'assistant', tool_calls: [{ index: 0, id: `call_${id}`, type: 'function', function: called }] } : { role: 'assistant', content: 'done' };
    const chunk = { id: `chat_${id}`, choices: [{ index: 0, delta, finish_reason: call ? 'tool_calls' : 'stop' }] };
    return [`data: ${JSON.stringify(chunk)}\n\n`, 'data: [DONE]\n\n'];
  },
};

/** Returns the text of what a request has after the model's last word: results, and what hooks have added. */
function latest(body) {
  const turns = body.messages ?? body.input ?? body.contents;
  const own = turns.findLastIndex((turn) => turn.role === 'assistant' || turn.role === 'model' || turn.type === 'function_call');
  const texts = [];
  JSON.stringify(turns.slice(own + 1), (_, value) => (typeof value === 'string' && texts.push(value), value));
  return texts.join('\n');
}

/**
 * Serves until the test ends. The host waits for each answer, so a test can look around meanwhile.
 * `asked` waits for the host's next request and returns what is new in it; `call` and `finish` answer it.
 */
export async function scriptedModel(t, patience) {
  let id = 0;
  let open = null;
  let answered = 'its start';
  const server = http.createServer(async (request, response) => {
    const text = Buffer.concat(await request.toArray()).toString();
    const path = request.url.split('?')[0];
    const dialect = Object.entries(dialects).find(([ending]) => path.endsWith(ending))?.[1];
    if (!dialect) return response.writeHead(404).end();
    const answer = (call) => response.writeHead(200, { 'content-type': 'text/event-stream' }).end(dialect(call, ++id).join(''));
    // Hosts also ask for titles and the like, with no tools.
    const body = JSON.parse(text);
    if (body.tools?.length) server.emit('asked', { body, answer });
    else answer(null);
  });
  const requests = on(server, 'asked');
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());

  const model = {
    url: `http://127.0.0.1:${server.address().port}`,
    /** The whole of the request that waits for an answer. */
    request: () => open.body,
    async asked() {
      const late = setTimeout(() => server.emit('error', new Error(`the host has not asked its model since ${JSON.stringify(answered)}`)), patience).unref();
      open ??= (await requests.next()).value[0];
      clearTimeout(late);
      return latest(open.body);
    },
    async answer(call) {
      await model.asked();
      open.answer(call);
      [open, answered] = [null, call];
    },
    /** Has the host make a call, and returns what the model is then shown. */
    async call(call) {
      await model.answer(call);
      return model.asked();
    },
    finish: () => model.answer(null),
  };
  return model;
}
