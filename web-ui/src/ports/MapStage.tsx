import { Group, SegmentedControl } from '@mantine/core';
import type { Path } from '../document/json';
import type { Leg } from '../document/types';
import { EntriesField } from '../forms/EntriesField';
import { useForm } from '../forms/form';
import { Problems } from '../forms/Labelled';
import { ReferenceField } from '../forms/ReferenceField';

const ABOUT = {
  None: 'Messages pass unchanged. Universal maps them all alike, and Typed has a map for each Message Type.',
  Typed: 'One map for each source Message Type. Other types pass unchanged.',
  Universal: 'One map for every message.',
};

export function MapStage({ path, source }: { path: Path; source?: string }) {
  const form = useForm();
  const { typed, universal } = (form.get(path) ?? {}) as NonNullable<Leg['map']>;
  const assignment = typed ? 'Typed' : typeof universal === 'string' ? 'Universal' : 'None';
  const starts = { None: undefined, Typed: { typed: { [source ?? '']: '' } }, Universal: { universal: '' } };
  return (
    <>
      <Group gap={10}>
        <span className="dim small">Map Assignment</span>
        <SegmentedControl
          aria-label="Map Assignment"
          data={['None', 'Typed', 'Universal']}
          value={assignment}
          disabled={form.readOnly}
          onChange={(chosen) => form.set(path, starts[chosen])}
        />
      </Group>
      <p className="dim small">{ABOUT[assignment]}</p>
      {assignment === 'Universal' && (
        <ReferenceField
          path={[...path, 'universal']}
          label="Universal map"
          schema={{}}
          section="maps"
          preset={{ source }}
          bare
        />
      )}
      {assignment === 'Typed' && (
        <EntriesField
          path={[...path, 'typed']}
          label="Typed maps"
          schema={{}}
          required
          bare
          keysIn="message_types"
          valuesIn="maps"
        />
      )}
      <Problems path={path} />
    </>
  );
}
