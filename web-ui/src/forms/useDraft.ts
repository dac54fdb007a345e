import { useDebouncedValue } from '@mantine/hooks';
import { keepPreviousData, useMutation, useQuery } from '@tanstack/react-query';
import { useCallback, useState } from 'react';
import { readApplication, type Stored } from '../api/applications';
import { api, data, isRefusal, Refusal } from '../api/client';
import { getIn, pointer, same, setIn } from '../document/json';
import type { Application, Json } from '../document/types';
import type { Form } from './form';
import { atItsField, isAboutTypedText, REQUIRED } from './problems';

/** The part of an Application that one form edits. */
export interface Subject {
  /** Where its problems are reported. */
  place: string[];
  readOnly: boolean;
  /** What the form starts with, if it is not saved yet. */
  fresh?: Json;
  read: (document: Application) => Json | undefined;
  write: (document: Application, value: Json) => Application;
  save: (document: Application, revision: number) => Promise<unknown>;
}

/** Someone else has changed the same part. */
export class Conflict extends Error {
  constructor(readonly theirs: Json | undefined) {
    super('Someone else has changed this since you began.');
  }
}

export type Draft = ReturnType<typeof useDraft>;

const TYPING_PAUSE = 300;
const MOST_SAVE_ATTEMPTS = 3;

/** Keeps the edits, has the server check them as they are typed, and saves them. */
export function useDraft(stored: Stored, subject: Subject) {
  const [edit, setEdit] = useState<{ base: Json | undefined; value: Json | undefined }>();
  const [held, setHeld] = useState<Record<string, string | undefined>>({});
  const [attempts, setAttempts] = useState(0);
  const attempted = attempts > 0;
  const markAttempted = () => setAttempts((count) => count + 1);
  const saved = subject.fresh === undefined ? subject.read(stored.document) : undefined;
  const untouched = { base: saved, value: saved ?? subject.fresh };
  const { base, value } = edit ?? untouched;
  const document = subject.write(stored.document, value ?? null);
  const check = useCheck(document, !subject.readOnly);

  const save = useMutation({
    mutationFn: (sent: { base: Json | undefined; value: Json }) =>
      saveOver(stored.document.application, subject, sent.base, sent.value),
    onSuccess: (_saved, sent) => {
      // What was typed while the save was under way is an edit of what it saved.
      const base = subject.read(subject.write(stored.document, sent.value));
      setEdit((last) => (last && !same(last.value, sent.value) ? { base, value: last.value } : undefined));
      setAttempts(0);
    },
    meta: { showsError: true },
  });

  const prefix = pointer(subject.place);
  const local = Object.entries(held).flatMap(([at, message]) =>
    message ? { pointer: prefix + at, path: at.slice(1).replaceAll('/', '.'), message } : [],
  );
  const reported = (
    save.error instanceof Refusal && save.error.problems.length > 0 ? save.error.problems : check.problems
  ).map(atItsField);
  const problems = [
    ...local.filter(({ message }) => attempted || message !== REQUIRED),
    ...reported.filter((problem) => attempted || isAboutTypedText(problem, document)),
  ];

  const form: Form = {
    document,
    name: subject.place.at(-1) ?? '',
    readOnly: subject.readOnly,
    valid: check.valid,
    get: (path) => getIn(value, path),
    saved: (path) => getIn(saved, path),
    set: (path, next) => {
      if (save.isError) save.reset();
      setEdit((last = untouched) => ({ base: last.base, value: setIn(last.value, path, next) }));
    },
    problems: (path, below) => {
      const at = prefix + pointer(path);
      return problems
        .filter((one) => one.pointer === at || (below && one.pointer.startsWith(`${at}/`)))
        .map((one) => one.message);
    },
    hold: useCallback((at, message) => setHeld((last) => ({ ...last, [at]: message })), []),
  };

  return {
    form,
    value,
    base,
    attempted,
    attempts,
    /** Until a save is tried, those in the form are left to their fields. */
    listed: attempted ? problems : problems.filter((one) => !`${one.pointer}/`.startsWith(`${prefix}/`)),
    dirty: !same(value, untouched.value) && edit !== undefined,
    saving: save.isPending,
    error: save.error,
    dismissError: save.reset,
    discard: () => {
      setEdit(undefined);
      setAttempts(0);
      save.reset();
    },
    /** With `over`, it replaces what someone else saved. */
    save: (onSuccess: () => void, over?: Conflict) => {
      markAttempted();
      if (local.length === 0) save.mutate({ base: over ? over.theirs : base, value: value ?? null }, { onSuccess });
    },
    markAttempted,
  };
}

/** Others' changes to the rest of the Application are kept, and are no conflict. */
async function saveOver(application: string, subject: Subject, base: Json | undefined, value: Json) {
  for (let attempt = 1; ; attempt++) {
    const { document, revision } = await readApplication(application);
    if (!same(subject.read(document), base)) throw new Conflict(subject.read(document));
    try {
      return await subject.save(subject.write(document, value), revision);
    } catch (error) {
      if (!isRefusal(error, 412) || attempt === MOST_SAVE_ATTEMPTS) throw error;
    }
  }
}

function useCheck(document: Application, enabled: boolean) {
  const text = JSON.stringify(document);
  const [settled] = useDebouncedValue(text, TYPING_PAUSE);
  const check = useQuery({
    queryKey: ['check', settled],
    queryFn: ({ signal }) => {
      const body = JSON.parse(settled) as Application;
      return data(
        api.POST('/api/v1/applications/{app}/check', { params: { path: { app: body.application } }, body, signal }),
      );
    },
    enabled,
    placeholderData: keepPreviousData,
    gcTime: 0,
    meta: { trial: true },
  });
  return { problems: check.data?.problems ?? [], valid: check.data?.problems.length === 0 };
}
