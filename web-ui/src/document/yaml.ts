import { parseDocument, stringify, visit } from 'yaml';
import { isObject } from './json';
import type { Application } from './types';

export const toYaml = (value: unknown) =>
  value === undefined || value === null ? '' : stringify(value, { lineWidth: 0, aliasDuplicateObjects: false });

/** Reads a file as the server's commands do: `1.10`, `085` and `True` are text, exactly as written. */
export function readApplicationFile(text: string): Application {
  const file = parseDocument(text, { merge: true });
  if (file.errors[0]) throw new Error(file.errors[0].message);
  visit(file, {
    Scalar(_key, node) {
      const typed = typeof node.value === 'number' || typeof node.value === 'boolean';
      if (typed && JSON.stringify(node.value) !== node.source) node.value = node.source;
    },
  });
  const document: unknown = file.toJS();
  if (!isObject(document) || typeof document.application !== 'string') {
    throw new Error('This is not an Application: it needs a line such as `application: Orders`.');
  }
  // The API fills in no environment variable, so the placeholder itself would become the password.
  const unfilled = /(?<!\$)\$\{\w+\}/.exec(JSON.stringify([document.constants, document.authentications]));
  if (unfilled) {
    throw new Error(
      `${unfilled[0]} is only filled in by \`wharf apply\`. Write its value, or leave a saved secret out.`,
    );
  }
  return withDollars(document as Application, (value) => value.replaceAll('$${', () => '${'));
}

export const writeApplicationFile = (document: Application) =>
  toYaml(withDollars(document, (value) => value.replaceAll('${', () => '$${')));

/** In a file's constants and authentications, `$${` stands for `${`. */
function withDollars(document: Application, change: (json: string) => string): Application {
  const changed = (['constants', 'authentications'] as const)
    .filter((key) => document[key])
    .map((key) => [key, JSON.parse(change(JSON.stringify(document[key]))) as unknown] as const);
  return { ...document, ...Object.fromEntries(changed) };
}
