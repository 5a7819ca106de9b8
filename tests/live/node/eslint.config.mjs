import js from '@eslint/js'

export default [
  js.configs.recommended,
  { rules: { 'max-len': ['error', 120], 'prefer-const': 'error', eqeqeq: 'error' } },
  { languageOptions: { globals: { fetch: 'readonly', URLSearchParams: 'readonly' } } },
  // The type check knows the browser's names.
  { files: ['connectors/console/**'], rules: { 'no-undef': 'off' } },
]
