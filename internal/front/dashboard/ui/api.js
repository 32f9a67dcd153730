// The parts of package api that the dashboard reads. Its Go types have the comments.

/** @typedef {{code: number | null, signal: string, reason: string, by: string, error?: string}} Exit */
/** @typedef {{cpu_percent: number, memory_bytes: number}} Usage */
/** @typedef {{pid: number, parent: number, command: string, memory_bytes: number, cpu_seconds: number}} Member */

/**
 * @typedef {object} Monitor
 * @property {string} filter
 * @property {boolean} [filter_exclude]
 * @property {string} owner
 * @property {boolean} [retired]
 * @property {number} total
 * @property {number} dropped
 * @property {string[]} [recent]
 */

/**
 * @typedef {object} Process
 * @property {string} id
 * @property {string} name
 * @property {string} kind
 * @property {string} workspace
 * @property {string} owner
 * @property {string} capability
 * @property {string} description
 * @property {Record<string, unknown> | null} metadata
 * @property {string} command
 * @property {string} cwd
 * @property {number} pid
 * @property {string} state
 * @property {boolean} ready
 * @property {boolean} [healthy]
 * @property {boolean | 'maybe'} waiting_for_input
 * @property {boolean} [hidden_input]
 * @property {number[] | null} ports
 * @property {number[] | null} leftovers
 * @property {'lease' | 'keep'} lifetime
 * @property {string} [ends_at]
 * @property {boolean} [foreground]
 * @property {Monitor[]} [monitors]
 * @property {number} restarts
 * @property {string} started_at
 * @property {string | null} ended_at
 * @property {string} log_path
 * @property {Exit} [exit]
 * @property {Usage} [usage]
 */

/** @typedef {Process & {tree: Member[] | null}} Detail */
/** @typedef {Process & {gone: boolean, survivors?: number[]}} Outcome */

/**
 * @typedef {object} Style
 * @property {string} [fg] "0" to "15" for a palette colour, else "#rrggbb".
 * @property {string} [bg]
 * @property {boolean} [bold]
 * @property {boolean} [faint]
 * @property {boolean} [italic]
 * @property {boolean} [underline]
 * @property {boolean} [reverse]
 */

/** @typedef {Style & {text: string}} Span */

/**
 * @typedef {object} Screen
 * @property {{cols: number, rows: number}} size
 * @property {(Span[] | null)[]} rows
 * @property {number} cursor_col
 * @property {number} cursor_row
 * @property {boolean} [cursor_hidden]
 */

/**
 * @typedef {object} Agent
 * @property {string} id
 * @property {string} name
 * @property {string} description
 * @property {string} version
 * @property {string} [icon]
 * @property {{name: string, description?: string, long_running?: boolean}[]} [capabilities]
 * @property {string} protocol
 * @property {boolean} installable
 * @property {string} [installed_version]
 * @property {boolean} [unlisted]
 * @property {boolean} auto_start
 * @property {boolean} restart_on_crash
 * @property {boolean} installed
 * @property {boolean} running
 * @property {number | null} pid
 * @property {number | null} memoryMB
 * @property {boolean} healthy
 * @property {string} [process]
 * @property {string} [state]
 * @property {number} restarts
 * @property {Exit} [exit]
 */

/** @typedef {{agentId: string, exitCode: number | null, signal: string | null, timestamp: string}} Crash */
/** @typedef {{stage: string, bytes: number, total: number, error?: string}} InstallProgress */
/** @typedef {{agent: string, tool: string, answer: string}} Remembered */

/**
 * @typedef {object} Notification
 * @property {string} id
 * @property {string} agent
 * @property {string} time
 * @property {string} type
 * @property {string} title
 * @property {string} message
 * @property {string} [tool]
 * @property {unknown} [tool_args]
 * @property {boolean} read
 * @property {boolean} pending
 * @property {string} [expires_at]
 * @property {string} [answer]
 * @property {string} [answered_by]
 */

/** @param {Process} process */
export function isResource({ kind }) {
  return kind !== 'command' && kind !== 'terminal' && kind !== 'agent';
}

/** @param {{state?: string}} process */
export function isLive({ state = '' }) {
  return ['pending', 'running', 'stopping', 'backoff'].includes(state);
}

/** @param {Process} process */
export function isStoppable(process) {
  return isLive(process) || Boolean(process.leftovers?.length);
}
