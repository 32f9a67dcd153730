// The real Gemini CLI and opencode, with a scripted model. scripts/check-hosts runs this.
import assert from 'node:assert/strict';
import { fileURLToPath } from 'node:url';

import { isolated, testHost } from '../common.mjs';
import { gemini, opencode } from '../hosts.mjs';

assert.ok(isolated, 'the hosts must not be able to dial out');

const modules = fileURLToPath(new URL('node_modules', import.meta.url));
testHost(gemini, modules);
testHost(opencode, modules);
