import type { Api } from '../api/client';
import { isObject } from '../document/json';
import type { Json } from '../document/types';

/** JSON Schema, as far as the catalogue uses it. `resolve` has followed its references. */
export interface Schema {
  /** The name that it was referred to by, such as `Secret` or `Period`. */
  name?: string;
  type?: string | string[];
  description?: string;
  default?: Json;
  const?: string;
  enum?: (string | null)[];
  oneOf?: Schema[];
  anyOf?: Schema[];
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
  items?: Schema;
}

const resolved = new WeakMap<object, Schema>();

/** Puts each definition where it is referred to, and drops "or null", which a form says by leaving a value out. */
export function resolve(root: unknown): Schema {
  if (!isObject(root)) return {};
  const definitions = isObject(root.$defs) ? root.$defs : {};
  const walk = (node: unknown, within: string[]): Schema => {
    if (!isObject(node)) return {};
    const { $ref, ...own } = node as Schema & { $ref?: string };
    const each = (all: Schema[]) => all.filter((one) => one.type !== 'null').map((one) => walk(one, within));
    if (own.properties)
      own.properties = Object.fromEntries(Object.entries(own.properties).map(([key, one]) => [key, walk(one, within)]));
    if (own.additionalProperties) own.additionalProperties = walk(own.additionalProperties, within);
    if (own.items) own.items = walk(own.items, within);
    if (own.oneOf) own.oneOf = each(own.oneOf);
    if (own.anyOf) own.anyOf = each(own.anyOf);
    const name = $ref?.split('/').pop();
    if (name && !within.includes(name)) {
      const target = walk(definitions[name], [...within, name]);
      // A variant of a tagged union has its tag here and its other settings in the definition.
      const properties = own.properties && {
        properties: { ...own.properties, ...target.properties },
        required: [...(own.required ?? []), ...(target.required ?? [])],
      };
      return { ...target, description: target.properties && target.description, name, ...own, ...properties };
    }
    return own.anyOf?.length === 1 ? { ...own, anyOf: undefined, ...own.anyOf[0], description: own.description } : own;
  };
  if (!resolved.has(root)) resolved.set(root, walk(root, []));
  return resolved.get(root)!;
}

export function sectionSchema(catalogue: Api['Catalogue'], section: string): Schema {
  return valuesOf(resolve(catalogue.application).properties?.[section] ?? {});
}

export const valuesOf = (schema: Schema): Schema =>
  typeof schema.additionalProperties === 'object' ? schema.additionalProperties : {};

export const typesOf = (schema: Schema) => [schema.type ?? []].flat().filter((type) => type !== 'null');

/** The values of an enumeration, or undefined for any other schema. */
export function choicesOf(schema: Schema): { value: string; description?: string }[] | undefined {
  if (schema.const !== undefined) return [{ value: schema.const, description: schema.description }];
  if (schema.enum) return schema.enum.filter((value) => value !== null).map((value) => ({ value }));
  const parts = schema.oneOf?.map(choicesOf);
  return parts?.every((part) => part !== undefined) ? parts.flat() : undefined;
}

/** The key that tells the variants of a union apart. */
export function tagOf({ oneOf }: Schema): string | undefined {
  return Object.keys(oneOf?.[0]?.properties ?? {}).find((key) =>
    oneOf?.every((variant) => variant.properties?.[key]?.const),
  );
}

/** For a value that may be written as just its first key: the form with all its keys. */
export function longFormOf({ anyOf }: Schema): Schema | undefined {
  return anyOf?.length === 2 && anyOf[0]?.type === 'string' && anyOf[1]?.properties ? anyOf[1] : undefined;
}
