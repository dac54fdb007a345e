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

/** Left to type over coloured text, Chromium copies its look into an inline style, which the policy refuses. */
const typingOver = EditorView.domEventHandlers({
  beforeinput(event, view) {
    const [range] = event.getTargetRanges();
    if (event.inputType !== 'insertText' || !event.data || !range || range.collapsed || view.state.readOnly)
      return false;
    const [from, to] = [
      view.posAtDOM(range.startContainer, range.startOffset),
      view.posAtDOM(range.endContainer, range.endOffset),
    ];
    // A long text is only partly in the page, so the editor's own selection can reach further.
    const { main } = view.state.selection;
    const replaced = main.from <= from && main.to >= to ? { from: main.from, to: main.to } : { from, to };
    const insert = view.state.toText(event.data);
    view.dispatch({
      changes: { ...replaced, insert },
      selection: { anchor: replaced.from + insert.length },
      userEvent: 'input.type',
    });
    return true;
  },
});

export const common: Extension = [
  typingOver,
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
