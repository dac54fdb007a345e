import { Input, SegmentedControl } from '@mantine/core';
import { useState } from 'react';
import { CodeEditor } from '../code/CodeEditor';
import { asText, parseExactly } from '../document/json';
import type { Json } from '../document/types';
import { useForm, useHold } from './form';
import { useLabels, type FieldProps } from './Labelled';

/** A value of any shape: text, or else JSON for a number, a list or a mapping. */
export function AnyField(props: FieldProps) {
  const form = useForm();
  const value = form.get(props.path) ?? undefined;
  const [typed, setTyped] = useState<{ text: string; isJson: boolean; over: string }>();
  // What was typed stands until the value is changed from elsewhere.
  const { text, isJson } =
    typed?.over === asText(value)
      ? typed
      : { text: asText(value), isJson: value !== undefined && typeof value !== 'string' };
  const unreadable = isJson && text !== '' && read(text) === undefined;
  useHold(props.path, unreadable ? 'this is not JSON; mend it, or choose Text' : undefined);
  const write = (text: string, isJson: boolean) => {
    const next = text === '' ? (props.bare || props.required ? '' : undefined) : isJson ? (read(text) ?? value) : text;
    setTyped({ text, isJson, over: asText(next) });
    form.set(props.path, next);
  };
  const { 'aria-label': label, ...labels } = useLabels(props);
  return (
    <Input.Wrapper {...labels} labelElement="div">
      <div className="inline-fields">
        <CodeEditor
          label={label}
          value={text}
          lines={text.includes('\n') || (isJson && /^[[{]/.test(text)) ? 1 : undefined}
          language={isJson ? 'json' : 'text'}
          invalid={!!labels.error}
          onChange={form.readOnly ? undefined : (text) => write(text, isJson)}
        />
        <SegmentedControl
          aria-label={`Kind of ${label}`}
          data={['Text', 'JSON']}
          value={isJson ? 'JSON' : 'Text'}
          disabled={form.readOnly}
          onChange={(kind) => write(text, kind === 'JSON')}
        />
      </div>
    </Input.Wrapper>
  );
}

function read(text: string): Json | undefined {
  try {
    return parseExactly(text);
  } catch {
    return undefined;
  }
}
