import type { SampleToken } from '../code/completion';
import type { MessageType } from '../document/types';
import { jsonValues, xmlValues } from './sampleValues';

export type NamedToken = SampleToken & { name: string };

const MOST_FIELDS = 20;

const COPY = `<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:mode on-no-match="shallow-copy"/>
</xsl:stylesheet>
`;

/** How a template reads each value of a sample: by its promotion if it has one, and else by its path. */
export function sampleTokens(sample: string, type?: MessageType): NamedToken[] {
  const promoted = Object.entries(type?.promotions ?? {});
  const known = type?.namespaces ?? {};
  if (!sample) return [];
  try {
    const { values, namespaces = {} } =
      type?.format === 'xml' ? xmlValues(sample, known) : { values: jsonValues(sample), namespaces: undefined };
    return values.map((value) => {
      const name = promoted.find(([, one]) => (typeof one === 'string' ? one : one.path) === value.path)?.[0];
      // A prefix that the type does not declare would not compile.
      const path = value.path.replace(/(?<=[/@])([\w.-]+):/g, (whole, prefix: string) =>
        prefix in namespaces && !(prefix in known) ? '*:' : whole,
      );
      const read = `Message.Body.${path.startsWith('$') ? 'JPath' : 'XPath'}(${JSON.stringify(path)})`;
      return { ...value, name: name ?? value.name, expression: name ? `Promoted.${name}` : read };
    });
  } catch {
    return [];
  }
}

/** Code that runs as it is, to be changed from there. Empty if a template has no values to start from. */
export function starterCode(language: string, format: string | undefined, tokens: NamedToken[]): string {
  if (language !== 'template') return language === 'xslt' ? COPY : '.';
  const fields = tokens
    .slice(0, MOST_FIELDS)
    .map(({ name, expression }, at) => ({
      name: tokens.findIndex((one) => one.name === name) < at ? `${name}${at + 1}` : name,
      value: `{{${expression}}}`,
    }));
  if (fields.length === 0) return '';
  if (format === 'xml')
    return `<Message>\n${fields.map(({ name, value }) => `  <${name}>${value}</${name}>\n`).join('')}</Message>\n`;
  if (format === 'csv') return `${fields.map(({ name }) => name).join()}\n${fields.map(({ value }) => value).join()}\n`;
  return `{\n${fields.map(({ name, value }) => `  "${name}": ${value}`).join(',\n')}\n}\n`;
}
