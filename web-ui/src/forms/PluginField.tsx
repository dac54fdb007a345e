import { Select, Stack } from '@mantine/core';
import type { Api } from '../api/client';
import { asText } from '../document/json';
import { labelOf } from '../document/labels';
import { AdapterIcon } from '../ports/AdapterIcon';
import { Prose } from '../ui/Notice';
import { FoldedFields } from './FoldedFields';
import { useForm } from './form';
import { Problems, type FieldProps } from './Labelled';
import { Option } from './Option';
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
  const schemaOf = (name: string) => resolve(kinds.find((kind) => kind.name === name)?.schema);
  const schema = schemaOf(use);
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
        leftSection={use && <AdapterIcon name={use} />}
        maxDropdownHeight={380}
        searchable={kinds.length > 8}
        selectFirstOptionOnChange
        renderOption={({ option }) => (
          <>
            {option.value && <AdapterIcon name={option.value} />}
            <Option label={option.label} about={schemaOf(option.value).description} />
          </>
        )}
        data={use && !required ? [{ value: '', label: 'None' }, ...options] : options}
        onChange={(chosen) => form.set(path, chosen ? { use: chosen } : undefined)}
      />
      <Problems path={path} />
      <FoldedFields key={use} path={path} schema={schema} leading={2} except={unfitting.map(([key]) => key)} />
    </Stack>
  );
}
