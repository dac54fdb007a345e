import { Select, Stack } from '@mantine/core';
import type { Api } from '../api/client';
import { asText } from '../document/json';
import { labelOf } from '../document/labels';
import { Prose } from '../ui/Notice';
import { Fields } from './Field';
import { useForm } from './form';
import { Problems, type FieldProps } from './Labelled';
import { resolve } from './schema';

interface Props extends FieldProps {
  kinds: Api['CatalogueEntry'][];
  /** Settings with such a description do not apply here, and are shown only if they have a value. */
  hidden?: RegExp;
}

/** An adapter: which one, and then the form that its schema in the catalogue describes. */
export function PluginField({ path, schema: own, label, required, kinds, hidden }: Props) {
  const form = useForm();
  const use = asText(form.get([...path, 'use']));
  const schema = resolve(kinds.find((kind) => kind.name === use)?.schema);
  const about = schema.description ?? (required ? undefined : own.description);
  const options = kinds.map(({ name }) => ({ value: name, label: labelOf(name) }));
  const unfitting = Object.entries(schema.properties ?? {}).filter(
    ([key, one]) => hidden?.test(one.description ?? '') && form.get([...path, key]) === undefined,
  );
  return (
    <Stack gap={14} role="group" aria-label={`${label} settings`}>
      <Select
        label={label}
        aria-label={label}
        withAsterisk={required}
        placeholder={required ? 'Choose the adapter' : 'None'}
        readOnly={form.readOnly}
        description={about && <Prose text={about} />}
        error={form.problems([...path, 'use']).join('; ')}
        value={use || null}
        data={use && !required ? [{ value: '', label: 'None' }, ...options] : options}
        onChange={(chosen) => form.set(path, chosen ? { use: chosen } : undefined)}
      />
      <Problems path={path} />
      <Fields key={use} path={path} schema={schema} except={unfitting.map(([key]) => key)} />
    </Stack>
  );
}
