import type { Language } from './extensions';

/** Deeper lines are not indented further, so that the result grows no faster than the input. */
const DEEPEST = 40;

export function guessLanguage(text: string): Language {
  const first = text.trimStart().charAt(0);
  return first === '<' ? 'xml' : first === '{' || first === '[' ? 'json' : 'text';
}

/** Changes only white space. Values are never parsed, so numbers keep their digits. `cut` is for the start of a body. */
export function pretty(text: string, cut = false): string {
  const language = guessLanguage(text);
  return language === 'json' ? prettyJson(text, cut) : language === 'xml' ? prettyXml(text) : text;
}

const newLine = (depth: number) => '\n' + '  '.repeat(Math.max(0, Math.min(depth, DEEPEST)));

function prettyJson(text: string, cut: boolean): string {
  try {
    if (!cut) JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  return text.replace(/"[^"\\]*(?:\\.[^"\\]*)*(?:"|\\?$)|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === '{' || token === '[') return token + newLine(++depth);
    if (token === '}' || token === ']') return newLine(--depth) + token;
    if (token === ',') return token + newLine(depth);
    return token === ':' ? ': ' : token.trim();
  });
}

function prettyXml(text: string): string {
  const parts =
    text.trim().match(/<!\[CDATA\[[^]*?(?:\]\]>|$)|<!--[^]*?(?:-->|$)|<(?:[^<>"']|"[^"<]*"|'[^'<]*')*>|[^<]+|</g) ?? [];
  const isTag = (part = '') => part.length > 1 && part.startsWith('<') && !part.startsWith('<![');
  const opens = (part = '') => isTag(part) && !/^<[/!?]/.test(part) && !part.endsWith('/>');
  const closes = (part = '') => part.startsWith('</');
  const kept = parts.filter((part, at) => part.trim() !== '' || (opens(parts[at - 1]) && closes(parts[at + 1])));
  let depth = 0;
  const lines = kept.map((part, at) => {
    if (closes(part)) depth--;
    const breaks = isTag(part) && isTag(kept[at - 1]) && !(closes(part) && opens(kept[at - 1]));
    const line = breaks ? newLine(depth) + part : part;
    if (opens(part)) depth++;
    return line;
  });
  return lines.join('');
}
