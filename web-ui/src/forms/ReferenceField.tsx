import { Select, type SelectProps as MantineProps } from '@mantine/core';
import { useState } from 'react';
import { useCatalogue } from '../api/applications';
import { KINDS } from '../artifacts/kinds';
import { NewArtifactDialog } from '../artifacts/NewArtifactDialog';
import { asText } from '../document/json';
import { namesIn, type JsonObject, type Section } from '../document/types';
import { useForm } from './form';
import { useLabels, type FieldProps } from './Labelled';
import { sectionSchema } from './schema';

/** No artifact has a slash in its name. */
const NEW = '/new';

interface Props {
  section: Section;
  /** What an artifact that is made from here starts with. */
  preset?: JsonObject;
}

export function ReferenceField({ section, preset, ...props }: FieldProps & Props) {
  const form = useForm();
  const { path, required, bare, schema } = props;
  // The help names the type that fits, as in "A `basic` authentication to log in with".
  const types = sectionSchema(useCatalogue(), section).oneOf?.map((one) => one.properties?.type?.const);
  const type = schema.description?.split('`').find((word) => types?.includes(word));
  return (
    <ArtifactSelect
      {...useLabels(props)}
      narrow={section === 'authentications'}
      section={section}
      preset={type ? { type } : preset}
      optional={!required && !bare}
      value={asText(form.get(path))}
      onChange={(name) => form.set(path, name || undefined)}
    />
  );
}

interface SelectProps
  extends Props, Pick<MantineProps, 'label' | 'aria-label' | 'description' | 'error' | 'withAsterisk'> {
  value: string;
  onChange: (name: string) => void;
  optional?: boolean;
  narrow?: boolean;
  taken?: string[];
}

/** Chooses an artifact, or makes one without leaving the form. */
export function ArtifactSelect({
  section,
  preset,
  value,
  onChange,
  optional,
  narrow,
  taken = [],
  ...labels
}: SelectProps) {
  const form = useForm();
  const [making, setMaking] = useState(false);
  const names = [...new Set([...namesIn(form.document, section), value])].filter(
    (name) => name && !taken.includes(name),
  );
  const noun = KINDS[section].singular;
  return (
    <>
      <Select
        {...labels}
        wrapperProps={{ 'data-narrow': narrow || undefined }}
        readOnly={form.readOnly}
        searchable={names.length > 8}
        placeholder={optional ? 'None' : labels.label ? 'Choose or make one' : `Choose the ${noun}`}
        value={value || null}
        data={[
          ...(optional && value ? [{ value: '', label: 'None' }] : []),
          ...names,
          { value: NEW, label: `+ New ${noun}…` },
        ]}
        onChange={(chosen) => (chosen === NEW ? setMaking(true) : onChange(chosen ?? ''))}
      />
      {making && (
        <NewArtifactDialog
          application={form.document.application}
          section={section}
          preset={preset}
          onSaved={onChange}
          onClose={() => setMaking(false)}
        />
      )}
    </>
  );
}
