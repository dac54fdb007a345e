import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { javascript } from '@codemirror/lang-javascript';
import { json } from '@codemirror/lang-json';
import { xml } from '@codemirror/lang-xml';
import { yaml } from '@codemirror/lang-yaml';
import { bracketMatching, HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { searchKeymap } from '@codemirror/search';
import type { Extension } from '@codemirror/state';
import {
  Decoration,
  EditorView,
  keymap,
  lineNumbers,
  MatchDecorator,
  ViewPlugin,
  type ViewUpdate,
} from '@codemirror/view';
import { tags } from '@lezer/highlight';
import { nonce } from '../ui/theme';

const LANGUAGES = { json, xml, javascript, yaml, text: () => [] };
export type Language = keyof typeof LANGUAGES;
export const language = (name: Language): Extension => LANGUAGES[name]();

const colours = HighlightStyle.define([
  { tag: [tags.propertyName, tags.tagName], color: 'var(--info)' },
  { tag: [tags.string, tags.attributeValue], color: 'var(--good)' },
  { tag: [tags.number, tags.bool, tags.null, tags.attributeName], color: 'var(--warn)' },
  { tag: tags.keyword, color: 'var(--odd)' },
  { tag: [tags.comment, tags.angleBracket, tags.processingInstruction], color: 'var(--dim)' },
]);

export const common: Extension = [
  EditorView.cspNonce.of(nonce),
  EditorView.lineWrapping,
  history(),
  keymap.of([...defaultKeymap, ...historyKeymap]),
  syntaxHighlighting(colours),
];

export const manyLines: Extension = [lineNumbers(), bracketMatching(), keymap.of(searchKeymap)];

export const oneLine: Extension = keymap.of([{ key: 'Enter', run: () => true }]);

const tokens = new MatchDecorator({ regexp: /\{\{[^{}]*\}\}/g, decoration: Decoration.mark({ class: 'token' }) });

export const tokenMarks: Extension = ViewPlugin.define(
  (view) => ({
    marks: tokens.createDeco(view),
    update(update: ViewUpdate) {
      this.marks = tokens.updateDeco(update, this.marks);
    },
  }),
  { decorations: (plugin) => plugin.marks },
);
