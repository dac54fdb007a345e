import { ActionIcon, Group, TagsInput } from '@mantine/core';
import { ArrowUp, X } from 'lucide-react';
import { asText, moved } from '../document/json';
import { namesIn, type Json } from '../document/types';
import { Field } from './Field';
import { useForm } from './form';
import { AddButton, FieldGroup, useLabels, type FieldProps } from './Labelled';
import { asNumber } from './scalars';
import { choicesOf, typesOf } from './schema';

const SUGGESTED_METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'];

function useItems({ path, required }: FieldProps) {
  const form = useForm();
  const items = [form.get(path) ?? []].flat(1);
  return { form, items, write: (next: Json[]) => form.set(path, next.length > 0 || required ? next : undefined) };
}

/** A list of words or numbers. */
export function TagsField(props: FieldProps) {
  const { form, items, write } = useItems(props);
  const { items: each = {}, default: standard } = props.schema;
  const suggestions: Record<string, string[]> = { ports: namesIn(form.document, 'ports'), methods: SUGGESTED_METHODS };
  const offered = choicesOf(each)?.map((choice) => choice.value) ?? suggestions[String(props.path.at(-1))];
  const whenEmpty = [standard ?? []].flat(1).map(asText).join(', ');
  return (
    <TagsInput
      {...useLabels(props)}
      readOnly={form.readOnly}
      value={items.map(asText)}
      splitChars={[]}
      wrapperProps={{ 'data-narrow': props.path.at(-1) === 'methods' || undefined }}
      placeholder={
        items.length > 0
          ? undefined
          : whenEmpty || (form.readOnly ? 'None' : offered ? 'Choose one or more' : 'Type and press Enter')
      }
      data={offered}
      onChange={(texts) => write(typesOf(each)[0] === 'string' ? texts : texts.map(asNumber))}
    />
  );
}

/** A list of objects, in order. */
export function ListField(props: FieldProps) {
  const { path, schema, label } = props;
  const { form, items, write } = useItems(props);
  return (
    <FieldGroup {...props}>
      {items.map((_, at) => (
        <div className="inline-fields" key={at}>
          <Field path={[...path, at]} schema={schema.items ?? {}} label={`${label} ${at + 1}`} bare />
          {!form.readOnly && (
            <Group gap={0} wrap="nowrap">
              <ActionIcon
                aria-label={`Move ${label} ${at + 1} up`}
                disabled={at === 0}
                onClick={() => write(moved(items, at, at - 1))}
              >
                <ArrowUp size={14} />
              </ActionIcon>
              <ActionIcon aria-label={`Remove ${label} ${at + 1}`} onClick={() => write(items.toSpliced(at, 1))}>
                <X size={14} />
              </ActionIcon>
            </Group>
          )}
        </div>
      ))}
      <AddButton
        what={label}
        empty={items.length === 0}
        onClick={() => write([...items, schema.items?.properties ? {} : ''])}
      />
    </FieldGroup>
  );
}
