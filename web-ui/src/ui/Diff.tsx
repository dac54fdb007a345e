import { structuredPatch } from 'diff';
import { useMemo } from 'react';
import { Notice } from './Notice';

const MOST_LINES = 2000;
const MOST_MILLISECONDS = 300;

export function Diff({ before, after, label }: { before: string; after: string; label: string }) {
  const lines = useMemo(() => {
    const ended = (text: string) => (text && !text.endsWith('\n') ? `${text}\n` : text);
    const patch = structuredPatch('', '', ended(before), ended(after), '', '', {
      context: 6,
      timeout: MOST_MILLISECONDS,
    });
    return patch?.hunks.flatMap((hunk, at) => (at > 0 ? [' ⋯', ...hunk.lines] : hunk.lines));
  }, [before, after]);
  if (!lines) return <Notice tone="plain">There are too many differences to show.</Notice>;
  if (lines.length === 0) return <Notice tone="plain">Nothing differs.</Notice>;
  return (
    <div className="diff mono" role="group" aria-label={label} tabIndex={0}>
      {lines.slice(0, MOST_LINES).map((line, at) => (
        <div key={at} data-tone={{ '+': 'good', '-': 'bad' }[line.charAt(0)]}>
          <span>{line.charAt(0)}</span>
          {line.slice(1)}
        </div>
      ))}
      {lines.length > MOST_LINES && <div className="dim">and {lines.length - MOST_LINES} more lines</div>}
    </div>
  );
}
