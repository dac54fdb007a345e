import type { Api } from '../api/client';
import { getIn, pointer } from '../document/json';
import { labelOf } from '../document/labels';
import type { Json } from '../document/types';

export const REQUIRED = 'this is required';

/** The server reports a missing setting on the object that lacks it. It belongs at its own field. */
export function atItsField(problem: Api['Mistake']): Api['Mistake'] {
  const at = (key: string, message: string) => ({
    pointer: problem.pointer + pointer([key]),
    path: [problem.path, key].filter(Boolean).join('.'),
    message,
  });
  if (problem.message.startsWith('say who may call'))
    return at('authentication', 'choose how callers prove who they are, or turn on Anonymous');
  const key = /^`(\w+)` is missing(;|$)/.exec(problem.message)?.[1];
  if (key) return at(key, REQUIRED);
  // A row that has just been added names nothing yet.
  return problem.message.startsWith('`` is not in') ? { ...problem, message: REQUIRED } : problem;
}

const keysOf = (problem: Api['Mistake']) =>
  problem.pointer
    .split('/')
    .slice(1)
    .map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));

/** Nobody wants to hear of a field that they have not come to yet. */
export function isAboutTypedText(problem: Api['Mistake'], document: Json): boolean {
  const value = getIn(document, keysOf(problem));
  return value !== undefined && value !== '' && typeof value !== 'object';
}

/** Such as `Adapter › Path`, for a problem of the artifact called `name`. One elsewhere keeps its whole path. */
export function placeInForm(problem: Api['Mistake'], name: string): string {
  const [, artifact, ...keys] = keysOf(problem);
  if (artifact !== name) return problem.path;
  const labels = keys.filter(Boolean).map((key) => (/^\d+$/.test(key) ? Number(key) + 1 : labelOf(key)));
  return labels.join(' › ');
}

/** Opens the tab of the first field that has a problem, and puts the cursor there. */
export function revealProblem() {
  const form = [...document.querySelectorAll('main, [role=dialog]')].at(-1);
  const field = form?.querySelector<HTMLElement>(':is([aria-invalid=true], .problem):not(aside *)');
  const tab = field?.closest('[role=tabpanel]')?.getAttribute('aria-labelledby');
  document.getElementById(tab ?? '')?.click();
  // The tab is drawn a moment after the click.
  setTimeout(() => {
    field?.focus({ preventScroll: true });
    field?.scrollIntoView({ block: 'center' });
  }, 50);
}
