import js from '@eslint/js';
import hooks from 'eslint-plugin-react-hooks';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

export default defineConfig({ ignores: ['dist', 'test-results', 'src/api/schema.d.ts'] }, js.configs.recommended, {
  files: ['**/*.{ts,tsx}'],
  extends: [ts.configs.recommendedTypeChecked],
  plugins: { 'react-hooks': hooks },
  languageOptions: { parserOptions: { projectService: true } },
  rules: {
    'react-hooks/rules-of-hooks': 'error',
    'react-hooks/exhaustive-deps': 'error',
    'no-restricted-syntax': [
      'error',
      {
        selector: 'Identifier[name=/^(innerHTML|outerHTML)$/], JSXIdentifier[name="dangerouslySetInnerHTML"]',
        message: 'Messages are written by strangers, so everything is shown as text.',
      },
    ],
  },
});
