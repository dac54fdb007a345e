import { ActionIcon, Group, TextInput } from '@mantine/core';
import { ArrowUp, X } from 'lucide-react';
import { useState } from 'react';
import { isObject, moved } from '../document/json';
import type { Json, Section } from '../document/types';
import { Field } from './Field';
import { useForm, useHold } from './form';
import { AddButton, FieldGroup, type FieldProps } from './Labelled';
import { ArtifactSelect, ReferenceField } from './ReferenceField';
import { valuesOf } from './schema';

interface Props extends FieldProps {
  /** The artifacts that its keys, or its values, name. */
  keysIn?: Section;
  valuesIn?: Section;
  ordered?: boolean;
}

/** A mapping, as rows that are unique by key. */
export function EntriesField({ keysIn, valuesIn, ordered, ...props }: Props) {
  const { path, label, required } = props;
  const form = useForm();
  const stored = form.get(path);
  const entries = Object.entries(isObject(stored) ? stored : {});
  const keys = entries.map(([key]) => key);
  const schema = valuesOf(props.schema);
  const write = (next: [string, Json | undefined][]) =>
    form.set(path, next.length > 0 || required ? Object.fromEntries(next) : undefined);
  const add = () => {
    const free = ['', ...keys.map((_, at) => `new${at + 1}`)].find((key) => !keys.includes(key)) ?? '';
    write([...entries, [free, schema.properties ? {} : '']]);
  };
  return (
    <FieldGroup {...props}>
      {entries.map(([key, value], at) => {
        const row = `${label} ${at + 1}`;
        const taken = keys.toSpliced(at, 1);
        const rename = (to: string) => write(entries.with(at, [to, value]));
        const field = { path: [...path, key], schema, label: `${row} value`, bare: true };
        return (
          <div className="entry" key={at} data-even={valuesIn}>
            {keysIn ? (
              <ArtifactSelect aria-label={`${row} name`} section={keysIn} value={key} taken={taken} onChange={rename} />
            ) : (
              <KeyInput {...field} label={`${row} name`} name={key} taken={taken} onChange={rename} />
            )}
            {valuesIn ? (
              <ReferenceField
                {...field}
                section={valuesIn}
                preset={key && valuesIn === 'maps' ? { source: key } : undefined}
              />
            ) : (
              <Field {...field} />
            )}
            {!form.readOnly && (
              <Group gap={0} wrap="nowrap">
                {ordered && entries.length > 1 && (
                  <ActionIcon
                    aria-label={`Move ${row} up`}
                    disabled={at === 0}
                    onClick={() => write(moved(entries, at, at - 1))}
                  >
                    <ArrowUp size={14} />
                  </ActionIcon>
                )}
                <ActionIcon aria-label={`Remove ${row}`} onClick={() => write(entries.toSpliced(at, 1))}>
                  <X size={14} />
                </ActionIcon>
              </Group>
            )}
          </div>
        );
      })}
      <AddButton what={label} onClick={add} empty={entries.length === 0} />
    </FieldGroup>
  );
}

/** A name that another row has stays in the input, and out of the document. */
function KeyInput({
  path,
  label,
  name,
  taken,
  onChange,
}: FieldProps & { name: string; taken: string[]; onChange: (name: string) => void }) {
  const [clash, setClash] = useState<{ typed: string; over: string }>();
  const typed = clash?.over === name && taken.includes(clash.typed) ? clash.typed : undefined;
  useHold(
    path,
    typed === undefined ? undefined : typed ? `another row is called \`${typed}\`` : 'another row has no name',
  );
  return (
    <TextInput
      aria-label={label}
      placeholder="Name"
      readOnly={useForm().readOnly}
      value={typed ?? name}
      error={typed !== undefined}
      onChange={({ target: { value } }) => {
        setClash(taken.includes(value) ? { typed: value, over: name } : undefined);
        if (!taken.includes(value)) onChange(value);
      }}
    />
  );
}
