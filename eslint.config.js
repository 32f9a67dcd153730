import js from '@eslint/js';
import globals from 'globals';

const browserCode = ['page/**', 'internal/front/dashboard/**', 'examples/extension/**'];

export default [
  { ignores: ['dist/', '.tools/', 'page/types/', 'examples/extension/page/'] },
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: 'error' },
    rules: {
      eqeqeq: ['error', 'always', { null: 'ignore' }],
      'no-eval': 'error',
      'no-implied-eval': 'error',
      'no-new-func': 'error',
      'no-var': 'error',
      'prefer-const': 'error',
    },
  },
  { ignores: browserCode, languageOptions: { globals: globals.node } },
  {
    files: browserCode.map((folder) => `${folder}/*.js`),
    languageOptions: { globals: { ...globals.browser, chrome: 'readonly' } },
    rules: {
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'setHTMLUnsafe'].map((property) => ({
          property,
          message: 'Logs and metadata must stay text: build nodes instead.',
        })),
      ],
    },
  },
  // Browser tests hand functions to the page.
  { files: ['test/web/**/*.mjs'], languageOptions: { globals: { ...globals.browser, chrome: 'readonly' } } },
];
