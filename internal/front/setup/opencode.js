// Written by "tend setup opencode --hooks", which also replaces and removes this file.
// It runs tend at the moments at which other hosts run hooks, and ignores every failure.
import { execFile } from 'node:child_process';

/** @type {{command: string, flags: string[], env: Record<string, string>, longestWait: number}} */
const tend = JSON.parse('{}');

/**
 * @param {string[]} verb
 * @param {object} input
 * @param {number} [wait] how many milliseconds it may wait on purpose
 * @returns {Promise<{additionalContext?: string, updatedToolOutput?: {stdout: string}}>}
 */
function ask(verb, input, wait = 0) {
  const options = { env: { ...process.env, ...tend.env }, timeout: wait + 10_000, killSignal: /** @type {const} */ ('SIGKILL') };
  return new Promise((resolve) => {
    const child = execFile(tend.command, [...verb, ...tend.flags], options, (_, stdout) => resolve(stdout));
    child.stdin?.on('error', () => {}).end(JSON.stringify(input));
  })
    .then((stdout) => JSON.parse(stdout).hookSpecificOutput ?? {})
    .catch(() => ({}));
}

/** @param {{directory: string}} project */
export const Tend = async ({ directory }) => {
  /** The sessions that have been told what is running. */
  const briefed = new Set();
  return {
    /** @type {(input: {sessionID: string}, output: {message: {id: string}, parts: {id: string}[]}) => Promise<void>} */
    'chat.message': async ({ sessionID }, { message, parts }) => {
      const about = { session_id: sessionID, cwd: directory };
      await ask(['interrupt', '--hook'], about);
      if (briefed.has(sessionID) || parts.length === 0) return;
      briefed.add(sessionID);
      const text = (await ask(['hook'], { ...about, hook_event_name: 'SessionStart' })).additionalContext;
      const part = { id: `${parts[parts.length - 1].id}t`, sessionID, messageID: message.id, type: 'text', synthetic: true, text };
      if (text) parts.push(part);
    },

    /** @type {(input: {event: {type: string, properties: {sessionID?: string}}}) => Promise<void>} */
    event: async ({ event }) => {
      if (event.type !== 'session.compacted') return;
      await ask(['hook'], { session_id: event.properties.sessionID, cwd: directory, hook_event_name: 'PreCompress' });
    },

    /** @type {(input: {tool: string, sessionID: string, callID: string}, output: {args: {command?: string, workdir?: string}}) => Promise<void>} */
    'tool.execute.before': async ({ tool, sessionID, callID }, { args }) => {
      if (tool !== 'bash') return;
      const call = { tool_name: tool, tool_use_id: callID, tool_input: { command: args.command, dir_path: args.workdir } };
      await ask(['hook'], { hook_event_name: 'PreToolUse', session_id: sessionID, cwd: directory, ...call }, tend.longestWait);
    },

    /** @type {(input: {tool: string, sessionID: string, callID: string}, result?: {output?: string, content?: object[], metadata?: {outputPath?: string, exit?: number}}) => Promise<void>} */
    'tool.execute.after': async ({ tool, sessionID, callID }, result) => {
      if (!result) return;
      const { additionalContext: text, updatedToolOutput: digest } = await ask(['hook'], {
        hook_event_name: 'PostToolUse',
        session_id: sessionID,
        cwd: directory,
        tool_name: tool,
        tool_use_id: callID,
        tool_response: { persistedOutputPath: result.metadata?.outputPath },
      });
      if (digest) result.output = `${digest.stdout}\nexit code: ${result.metadata?.exit ?? 'none, since it was stopped'}`;
      // The result of an MCP server's tool has content in place of output.
      if (text && result.content) result.content.push({ type: 'text', text });
      else if (text) result.output += `\n\n${text}`;
    },
  };
};
