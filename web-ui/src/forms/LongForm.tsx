import type { ReactNode } from 'react';
import { getIn, pointer, setIn, type Path } from '../document/json';
import type { JsonObject } from '../document/types';
import { FormContext, useForm, type Form } from './form';
import type { Schema } from './schema';

/** Lets its children edit `Id: /id` as if it were `Id: { path: /id }`, and stores the short form whenever it can. */
export function LongForm({ path, schema, children }: { path: Path; schema: Schema; children: ReactNode }) {
  const form = useForm();
  const first = Object.keys(schema.properties ?? {})[0] ?? '';
  const stored = form.get(path);
  const long = typeof stored === 'string' ? { [first]: stored } : stored;
  const inner: Form = {
    ...form,
    get: (at) => getIn(long, at.slice(path.length)),
    set: (at, value) => {
      const next = setIn(long, at.slice(path.length), value) as JsonObject;
      form.set(path, Object.keys(next).every((key) => key === first) ? next[first] : next);
    },
    problems: (at, below) => [
      ...(pointer(at) === pointer([...path, first]) ? form.problems(path) : []),
      ...form.problems(at, below),
    ],
  };
  return <FormContext value={inner}>{children}</FormContext>;
}
