import { useMemo } from 'react';
import { CodeEditor } from './CodeEditor';
import { guessLanguage, pretty } from './pretty';

export function BodyView({
  label,
  text,
  raw,
  cut,
  maxHeight,
}: {
  label: string;
  text: string;
  raw?: boolean;
  cut?: boolean;
  maxHeight?: string;
}) {
  const shown = useMemo(() => (raw ? text : pretty(text, cut)), [text, raw, cut]);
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
