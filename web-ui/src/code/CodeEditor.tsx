import './code.css';
import { acceptCompletion, autocompletion, type CompletionSource } from '@codemirror/autocomplete';
import { Annotation, Compartment, EditorState } from '@codemirror/state';
import { EditorView, keymap, placeholder as placeholderText } from '@codemirror/view';
import { useEffectEvent, useLayoutEffect, useRef, useState } from 'react';
import { common, language as languageOf, manyLines, oneLine, tokenMarks, type Language } from './extensions';

interface Props {
  label: string;
  value: string;
  /** Left out, the text can only be read. */
  onChange?: (text: string) => void;
  language?: Language;
  /** The least height. Left out, it looks like an ordinary input. */
  lines?: number;
  maxHeight?: string;
  placeholder?: string;
  complete?: CompletionSource;
  invalid?: boolean;
  describedBy?: string;
}

const fromOutside = Annotation.define<boolean>();

export function CodeEditor(props: Props) {
  const { label, value, language = 'text', lines, placeholder = '', invalid, describedBy } = props;
  const [readOnly, completes] = [!props.onChange, !!props.complete];
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const [settings] = useState(() => new Compartment());
  const onChange = useEffectEvent((text: string) => props.onChange?.(text));
  const complete = useEffectEvent<CompletionSource>((context) => props.complete?.(context) ?? null);
  // An edit must not change the other lines' ends.
  const [lineEnd] = useState(/\r\n/.test(value) && !/(?<!\r)\n/.test(value) ? '\r\n' : '\n');

  useLayoutEffect(() => {
    const listener = EditorView.updateListener.of(({ docChanged, transactions, state }) => {
      if (docChanged && !transactions.some((one) => one.annotation(fromOutside)))
        onChange(state.doc.sliceString(0, undefined, lineEnd));
    });
    const editor = new EditorView({ parent: parent.current!, extensions: [settings.of([]), common, listener] });
    view.current = editor;
    return () => editor.destroy();
  }, [settings, lineEnd]);

  useLayoutEffect(() => {
    const attributes = {
      'aria-label': label,
      'aria-invalid': String(!!invalid),
      tabindex: '0',
      ...(describedBy && { 'aria-describedby': describedBy }),
    };
    view.current?.dispatch({
      effects: settings.reconfigure([
        completes ? [autocompletion({ override: [source], icons: false }), completionKeys, tokenMarks] : [],
        lines ? manyLines : oneLine,
        languageOf(language),
        placeholder ? placeholderText(placeholder) : [],
        EditorState.readOnly.of(readOnly),
        EditorView.contentAttributes.of(attributes),
      ]),
    });
    function source(context: Parameters<CompletionSource>[0]) {
      return complete(context);
    }
  }, [settings, label, language, lines, placeholder, readOnly, completes, invalid, describedBy]);

  useLayoutEffect(() => {
    const { state } = view.current!;
    if (state.doc.eq(state.toText(value))) return;
    view.current?.dispatch({
      changes: { from: 0, to: state.doc.length, insert: value },
      annotations: fromOutside.of(true),
    });
  }, [value]);

  const size = { '--code-least': `${(lines ?? 1) * 19 + 11}px`, '--code-most': props.maxHeight } as React.CSSProperties;
  return (
    <div
      ref={parent}
      className="code"
      style={size}
      data-invalid={invalid || undefined}
      data-readonly={readOnly || undefined}
    />
  );
}

const completionKeys = keymap.of([{ key: 'Tab', run: acceptCompletion }]);
