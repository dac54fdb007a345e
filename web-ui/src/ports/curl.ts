import { asText, getIn } from '../document/json';
import { withConstants } from '../document/ports';
import type { Application, Port } from '../document/types';

const BODIES: Record<string, [contentType: string, example: string]> = {
  json: ['application/json', '{"id": "1"}'],
  xml: ['application/xml', '<Message/>'],
  csv: ['text/csv', 'id\n1'],
};
const LONGEST_SAMPLE = 600;

/** The names in it were chosen by others, so the shell must read none of it as its own. */
const quoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

/** A command that calls an HTTP receive port, or nothing while its path is not one. */
export function curlLine(document: Application, port: Port, origin: string, sample: string): string {
  const setting = (key: string) => port.adapter?.[key];
  const method = asText([setting('methods') ?? 'POST'].flat(1)[0]).toUpperCase();
  const path = withConstants(asText(setting('path')), document.constants).replace(/\{(\w+)\}/g, (_, name: string) =>
    name.toUpperCase(),
  );
  if (!path.startsWith('/')) return '';
  const lines = [
    ['curl', ...(method === 'POST' || method === 'GET' ? [] : ['-X', quoted(method)]), quoted(origin + path)],
  ];
  const authentication = (key: string) =>
    asText(getIn(document, ['authentications', asText(setting('authentication')), key]));
  const credentials: Record<string, string[]> = {
    api_key: ['-H', quoted(`${authentication('header') || 'X-Api-Key'}: KEY`)],
    bearer: ['-H', quoted('Authorization: Bearer TOKEN')],
    basic: ['-u', quoted(authentication('username'))],
    hmac: ['-H', quoted(`${authentication('header') || 'X-Signature'}: ${authentication('prefix')}SIGNATURE`)],
  };
  lines.push(credentials[authentication('type')] ?? []);
  if (method !== 'GET' && method !== 'HEAD') {
    const format = document.message_types?.[port.adapter_message_type ?? '']?.format ?? '';
    const [contentType, example] = BODIES[format] ?? ['text/plain', 'Hello'];
    lines.push(
      ['-H', quoted(`Content-Type: ${contentType}`)],
      ['--data-raw', quoted(sample && sample.length <= LONGEST_SAMPLE ? sample : example)],
    );
  }
  return lines
    .filter((words) => words.length > 0)
    .map((words) => words.join(' '))
    .join(' \\\n  ');
}
