import { Switch } from '@mantine/core';
import type { ReactNode } from 'react';
import { useCatalogue } from '../api/applications';
import { asText, type Path } from '../document/json';
import { labelOf } from '../document/labels';
import type { JsonObject, Section } from '../document/types';
import { AnyField } from './AnyField';
import { ListField, TagsField } from './ListField';
import { EntriesField } from './EntriesField';
import { useForm } from './form';
import { FieldGroup, type FieldProps } from './Labelled';
import { LongForm } from './LongForm';
import { PluginField } from './PluginField';
import { ReferenceField } from './ReferenceField';
import { BooleanField, ChoiceField, CodeField, linesOf, PlainField, SecretField, TemplateField } from './scalars';
import { choicesOf, longFormOf, tagOf, typesOf, type Schema } from './schema';
import { TimeOfDay, TimeZone } from './times';

/** Settings that name an artifact, in the document and in any adapter or component. */
const REFERENCES: Record<string, Section> = {
  authentication: 'authentications',
  proxy_authentication: 'authentications',
  ca: 'authentications',
  client_certificate: 'authentications',
  schema: 'schemas',
  header_schema: 'schemas',
  trailer_schema: 'schemas',
  sign: 'authentications',
  sign_with: 'authentications',
  encrypt: 'authentications',
  variable: 'variables',
  file_name_variable: 'variables',
  adapter_message_type: 'message_types',
  exception_message_type: 'message_types',
};
const PROSE = ['description', 'label', 'encoding', 'file'];

/** The right input for any setting, chosen from its schema. */
export function Field(props: FieldProps) {
  const { schema, path } = props;
  const catalogue = useCatalogue();
  // In a row, the key is a name that the user chose.
  const key = props.bare ? '' : String(path.at(-1));
  const [types, long] = [typesOf(schema), longFormOf(schema)];
  if (choicesOf(schema)) return <ChoiceField {...props} />;
  if (schema.name === 'Secret') return <SecretField {...props} />;
  if (schema.name === 'Plugin') return <PluginField {...props} kinds={catalogue.send_adapters} />;
  if (long)
    return (
      <LongForm path={path} schema={long}>
        <InlineFields {...props} schema={long} />
      </LongForm>
    );
  if (props.bare && schema.name === 'Parameter') return <InlineFields {...props} />;
  if (tagOf(schema) || schema.properties) return <ObjectField {...props} />;
  if (types[0] === 'object')
    return <EntriesField {...props} valuesIn={key === 'roots' ? 'message_types' : undefined} />;
  if (types[0] === 'array')
    return isScalar(schema.items ?? {}) && !linesOf(path) ? <TagsField {...props} /> : <ListField {...props} />;
  if (types[0] === 'boolean') return <BooleanField {...props} />;
  if (types.length === 0) return <AnyField {...props} />;
  if (Object.hasOwn(REFERENCES, key)) return <ReferenceField {...props} section={REFERENCES[key]!} />;
  if (key === 'time_zone') return <TimeZone {...props} />;
  if (path.at(-2) === 'daily_window') return <TimeOfDay {...props} />;
  if (key === 'code') return <CodeField {...props} language="javascript" />;
  return PROSE.includes(key) ? <PlainField {...props} /> : <TemplateField {...props} />;
}

const isScalar = (schema: Schema) => ['string', 'integer', 'number'].includes(typesOf(schema)[0] ?? '');

interface FieldsProps {
  path: Path;
  schema: Schema;
  only?: string[];
  except?: string[];
}

/** A field for each property of an object, or of the chosen variant of a union. */
export function Fields({ path, schema, only, except = [] }: FieldsProps) {
  const form = useForm();
  const tag = tagOf(schema);
  const variant = tag ? schema.oneOf?.find((one) => one.properties?.[tag]?.const === form.get([...path, tag])) : schema;
  const properties = variant?.properties ?? {};
  // `file` says where a command read `code` from, so it means nothing on what is made here.
  const unused = (key: string) => key === 'file' && 'code' in properties && form.saved([...path, key]) === undefined;
  const keys = (only ?? Object.keys(properties)).filter(
    (key) => key in properties && key !== tag && !except.includes(key) && !unused(key),
  );
  if (keys.length === 0 && !tag) return null;
  return (
    <div className="fields">
      {tag && (
        <ChoiceField
          path={[...path, tag]}
          label={labelOf(tag)}
          required
          schema={{
            oneOf: schema.oneOf?.map((one) => ({ const: one.properties?.[tag]?.const, description: one.description })),
          }}
          onChoose={(value) => form.set(path, { [tag]: value })}
        />
      )}
      {keys.map((key) => (
        <Field
          key={asText(tag && form.get([...path, tag])) + key}
          path={[...path, key]}
          schema={properties[key]!}
          label={labelOf(key)}
          required={variant?.required?.includes(key)}
        />
      ))}
    </div>
  );
}

/** One that may be left out has a switch. */
export function ObjectField(props: FieldProps & { fresh?: JsonObject; children?: ReactNode }) {
  const { path, schema, label, required, bare, fresh = {}, children } = props;
  const form = useForm();
  const present = required || bare || (form.get(path) ?? null) !== null;
  const control = required ? undefined : (
    <Switch
      size="xs"
      label={label}
      checked={present}
      disabled={form.readOnly}
      onChange={(event) => form.set(path, event.target.checked ? fresh : undefined)}
    />
  );
  return (
    <FieldGroup {...props} control={control}>
      {present && <div className="nested">{children ?? <Fields path={path} schema={schema} />}</div>}
    </FieldGroup>
  );
}

/** The main setting, with its options beside it. */
function InlineFields({ path, schema, label, ...rest }: FieldProps) {
  return (
    <div className="inline-fields">
      {Object.entries(schema.properties ?? {}).map(([key, one], at) =>
        at === 0 ? (
          <Field key={key} {...rest} path={[...path, key]} schema={one} label={label} />
        ) : (
          <Field
            key={key}
            path={[...path, key]}
            schema={{ ...one, description: '' }}
            label={labelOf(key)}
            unlabelled={!!choicesOf(one)}
          />
        ),
      )}
    </div>
  );
}
