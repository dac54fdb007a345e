import type { Api } from '../api/client';
import { getIn, pointer } from '../document/json';
import type { Json } from '../document/types';

/** The server reports a missing setting on the object that lacks it. It belongs at its own field. */
export function atItsField(problem: Api['Mistake']): Api['Mistake'] {
  const key = /^`(\w+)` is missing$/.exec(problem.message)?.[1];
  if (!key) return problem;
  return {
    pointer: problem.pointer + pointer([key]),
    path: [problem.path, key].filter(Boolean).join('.'),
    message: 'this is required',
  };
}

/** Nobody wants to hear of a field that they have not come to yet. */
export function isAboutTypedText(problem: Api['Mistake'], document: Json): boolean {
  const path = problem.pointer
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
  const value = getIn(document, path);
  return value !== undefined && value !== '' && typeof value !== 'object';
}
