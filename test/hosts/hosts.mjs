// How each real host is installed, configured and driven.

const bash = (tool, extra) => (command) => ({ tool, args: { command, description: 'test', ...extra } });
const platform = `linux-${process.arch}`;

/**
 * - `program` is its path in node_modules, and `files` is what a person's home holds before the set-up. Those deny `rm`.
 * - `shell` is a call of its own shell, and `background` one that leaves a server running in the way that it offers.
 */
export const claude = {
  name: 'claude-code',
  program: `@anthropic-ai/claude-code-${platform}/claude`,
  files: (project) => ({
    '.claude.json': { hasCompletedOnboarding: true, projects: { [project]: { hasTrustDialogAccepted: true } } },
    '.claude/settings.json': { permissions: { defaultMode: 'default', allow: ['Bash', 'mcp__tend'], deny: ['Bash(rm:*)'] } },
  }),
  listed: /tend: .* mcp.* - . Connected/,
  // Behind another address it stops deferring tools, which is its default with Anthropic's own.
  env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_AUTH_TOKEN: 'none', ENABLE_TOOL_SEARCH: 'true' }),
  ask: () => ['--print', 'start it'],
  shell: bash('Bash'),
  background: bash('Bash', { run_in_background: true }),
  // With --print it doesn't exit while a background command of its own runs.
  beforeExit: (started) => ({ tool: 'TaskStop', args: { task_id: /ID: (\w+)/.exec(started)[1] } }),
  denied: /denied/,
  takesDigests: true,
};

export const codex = {
  name: 'codex',
  program: '.bin/codex',
  files: () => ({
    '.codex/config.toml': '# mine\nmodel = "script"\nsandbox_mode = "danger-full-access"\n',
    '.codex/rules/default.rules': 'prefix_rule(pattern = ["rm"], decision = "forbidden")\n',
  }),
  listed: /tend .* mcp .* enabled/,
  env: () => ({}),
  ask: (url) => [
    'exec',
    '--dangerously-bypass-hook-trust', // the hooks are all ours; a person trusts them with /hooks
    ...['-c', 'mcp_servers.tend.default_tools_approval_mode="approve"', '-c', 'model_provider="script"'],
    ...['-c', `model_providers.script={name="script",base_url="${url}/v1",wire_api="responses"}`],
    'start it',
  ],
  shell: (cmd) => ({ tool: 'exec_command', args: { cmd, login: false, yield_time_ms: 30_000 } }),
  background: (cmd) => ({ tool: 'exec_command', args: { cmd, login: false, yield_time_ms: 250 } }),
  denied: /rejected/,
  endsGroups: true,
};

export const gemini = {
  name: 'gemini',
  program: '.bin/gemini',
  files: (project) => ({
    '.gemini/settings.json': '{\n  // mine\n  "security": {"auth": {"selectedType": "gemini-api-key"}}\n}\n',
    '.gemini/trustedFolders.json': { [project]: 'TRUST_FOLDER' },
    '.gemini/policies/mine.toml': '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "rm"\ndecision = "deny"\npriority = 900\n',
  }),
  listed: /tend: .* mcp.* \(stdio\) - Connected/,
  env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: 'none' }),
  ask: () => ['--model', 'gemini-2.5-pro', '--yolo', '--prompt', 'start it'],
  shell: bash('run_shell_command'),
  background: bash('run_shell_command', { is_background: true }),
  denied: /denied/,
};

export const opencode = {
  name: 'opencode',
  program: `opencode-${platform}/bin/opencode`,
  files: () => ({
    '.config/opencode/opencode.jsonc': '{\n  // mine\n  "autoupdate": false,\n  "permission": {"bash": {"*": "allow", "rm *": "deny"}},\n}\n',
  }),
  listed: /tend connected/,
  env: (url) => ({
    OPENCODE_CONFIG_CONTENT: JSON.stringify({
      provider: { script: { npm: '@ai-sdk/openai-compatible', options: { baseURL: `${url}/v1` }, models: { script: {} } } },
    }),
  }),
  ask: () => ['run', '--model', 'script/script', 'start it'],
  shell: bash('bash'),
  background: (command) => bash('bash')(`${command} >/dev/null 2>&1 &`),
  denied: /rule which prevents/,
  takesDigests: true,
};
