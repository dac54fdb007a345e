import { useMemo } from 'react';
import { CodeEditor } from './CodeEditor';
import { guessLanguage, pretty } from './pretty';

export function BodyView({
  label,
  text,
  raw,
  maxHeight,
}: {
  label: string;
  text: string;
  raw?: boolean;
  maxHeight?: string;
}) {
  const shown = useMemo(() => (raw ? text : pretty(text)), [text, raw]);
  return (
    <CodeEditor
      label={label}
      value={shown}
      language={guessLanguage(text)}
      lines={1}
      maxHeight={maxHeight}
      placeholder="The body is empty."
    />
  );
}
