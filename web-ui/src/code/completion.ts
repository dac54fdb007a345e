import type { CompletionContext, CompletionSource } from '@codemirror/autocomplete';
import type { Api } from '../api/client';
import { namesIn, promotionNames, type Application, type MessageType } from '../document/types';

const FIXED = {
  Message: ['MessageType', 'Id', 'FlowId', 'Body'],
  Config: ['PortName'],
  Split: ['Index', 'Count'],
  Error: ['Message', 'Port', 'Stage', 'MessageType', 'RunId', 'StatusCode', 'ResponseBody'],
};

/** A value of the sample message, with the expression that reads it. */
export interface SampleToken {
  path: string;
  text: string;
  expression: string;
}

/** In a template, tokens are offered only between braces. */
export function tokenCompletion(
  document: Application,
  catalogue: Api['Catalogue'],
  isExpression: boolean,
  sample: SampleToken[] = [],
): CompletionSource {
  return (context) => {
    const before = context.state.sliceDoc(Math.max(0, context.pos - 500), context.pos);
    const typeName = /MessageType(?:\}\})?\s*[=!]=\s*"([^"]*)$/.exec(before)?.[1];
    if (typeName !== undefined) {
      const close = context.state.sliceDoc(context.pos, context.pos + 1) === '"' ? '' : '"';
      const options = namesIn(document, 'message_types').map((label) => ({ label, apply: label + close }));
      return { from: context.pos - typeName.length, options };
    }
    const word = /[\w.-]*$/.exec(before)![0];
    const inBraces = before.lastIndexOf('{{') > before.lastIndexOf('}}');
    const justOpened = /\{\{\s*$/.test(before.slice(0, before.length - word.length));
    const inText = (inBraces ? before.slice(before.lastIndexOf('{{')) : before).split('"').length % 2 === 0;
    if (!context.explicit && (inText || !(justOpened || (/^[a-z]/i.test(word) && (inBraces || isExpression)))))
      return null;
    const closed = /^[^{]*\}\}/.test(context.state.sliceDoc(context.pos, context.pos + 200));
    const [open, close] = inBraces ? ['', justOpened && !closed ? '}}' : ''] : ['{{', '}}'];
    const tokens = tokensOf(document, catalogue).map((label) => ({
      label,
      apply: label.endsWith('*') ? open + label.slice(0, -1) : open + label + close,
      boost: /^(Message|Promoted)\.\w+$/.test(label) ? 2 : label.startsWith('Request') ? -1 : 1,
    }));
    const functions = [...catalogue.functions, ...namesIn(document, 'functions')].map((name) => ({
      label: name,
      detail: '(…)',
      apply: `${inBraces || isExpression ? '' : '{{'}${name}(`,
    }));
    const values = sample.map(({ path, text, expression }) => ({
      label: path,
      detail: text.slice(0, 30),
      apply: open + expression + close,
    }));
    return { from: context.pos - word.length, options: [...tokens, ...values, ...functions], validFor: /^[\w.-]*$/ };
  };
}

/** For a setting whose whole text is the name of a Message Type. */
export const typeCompletion = (document: Application, context: CompletionContext) => ({
  from: 0,
  to: context.state.doc.length,
  options: namesIn(document, 'message_types').map((label) => ({ label })),
});

function tokensOf(document: Application, catalogue: Api['Catalogue']): string[] {
  const under = (prefix: string, names: string[]) => names.map((name) => `${prefix}.${name}`);
  const own = [...under('Promoted', promotionNames(document)), ...under('Variable', namesIn(document, 'variables'))];
  const types = Object.entries<MessageType>(document.message_types ?? {});
  const context = [...catalogue.receive_adapters, ...catalogue.send_adapters].flatMap((adapter) => adapter.context);
  return [
    ...own,
    ...Object.entries(FIXED).flatMap(([prefix, names]) => under(prefix, names)),
    ...types.flatMap(([name, type]) => under(`Promoted.${name}`, Object.keys(type.promotions ?? {}))),
    ...under('Constant', namesIn(document, 'constants')),
    ...under('Context', [...new Set(context)]),
    ...under('Request', own),
  ];
}
