import type { Json, JsonObject } from './types';

export type Path = (string | number)[];

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export function getIn(value: Json | undefined, path: Path): Json | undefined {
  return path.reduce<Json | undefined>(
    (at, key) => (typeof at === 'object' && at && Object.hasOwn(at, key) ? (at as JsonObject)[key] : undefined),
    value,
  );
}

/** A copy with `next` at `path`. Undefined removes what is there. */
export function setIn(value: Json | undefined, [key, ...rest]: Path, next: Json | undefined): Json | undefined {
  if (key === undefined) return next;
  const child = setIn(getIn(value, [key]), rest, next);
  if (Array.isArray(value) && typeof key === 'number') {
    return child === undefined ? value.toSpliced(key, 1) : value.toSpliced(key, 1, child);
  }
  const copy = { ...(isObject(value) ? value : {}), [key]: child };
  if (child === undefined) delete copy[key];
  return copy;
}

export const keepKeys = (value: JsonObject, keep: (key: string) => boolean): JsonObject =>
  Object.fromEntries(Object.entries(value).filter(([key]) => keep(key)));

export const pointer = (path: Path) =>
  path.map((key) => '/' + String(key).replaceAll('~', '~0').replaceAll('/', '~1')).join('');

export const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b);

export const asText = (value: unknown) =>
  value === undefined || value === null ? '' : typeof value === 'string' ? value : JSON.stringify(value);

/** An integer too long for JavaScript becomes text, which keeps its digits. */
export function parseExactly(text: string): Json {
  const revive = (_key: string, value: unknown, context?: { source?: string }) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value;
  return JSON.parse(text, revive) as Json;
}

export function moved<T>(items: T[], from: number, to: number): T[] {
  return items.toSpliced(from, 1).toSpliced(to, 0, ...items.slice(from, from + 1));
}
