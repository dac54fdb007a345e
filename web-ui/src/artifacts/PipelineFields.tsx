import { ActionIcon, Group, Select } from '@mantine/core';
import { ArrowDown, ArrowUp, Plus, X } from 'lucide-react';
import { useState } from 'react';
import { useCatalogue } from '../api/applications';
import { moved } from '../document/json';
import { labelOf } from '../document/labels';
import type { Plugin } from '../document/types';
import { Fields } from '../forms/Field';
import { FoldedFields } from '../forms/FoldedFields';
import { useForm } from '../forms/form';
import { Problems } from '../forms/Labelled';
import { Option } from '../forms/Option';
import type { Schema } from '../forms/schema';
import { Prose } from '../ui/Notice';
import { componentSchema, stageOf, stagesOf } from './components';

export function PipelineFields({ schema }: { schema: Schema }) {
  const [form, catalogue] = [useForm(), useCatalogue()];
  const components = (form.get(['components']) ?? []) as Plugin[];
  // Rows are told apart by position, so they start afresh when positions change.
  const [arrangement, setArrangement] = useState(0);
  const write = (next: Plugin[]) => {
    form.set(['components'], next);
    setArrangement(arrangement + 1);
  };
  const stages = stagesOf(catalogue);
  const stageAt = components.map((one) => stageOf(catalogue, one));
  const add = (use: string) => {
    const rank = stages.indexOf(stageOf(catalogue, { use }));
    write(components.toSpliced(stageAt.findLastIndex((one) => stages.indexOf(one) <= rank) + 1, 0, { use }));
  };
  const offered = stages.map((group) => ({
    group,
    items: catalogue.components
      .filter(({ stage }) => stage === group)
      .map(({ name }) => ({ value: name, label: labelOf(name) })),
  }));
  return (
    <>
      <Fields path={[]} schema={schema} except={['components']} />
      <Problems path={['components']} />
      {components.length === 0 && <p className="dim">It has no components yet, so messages pass through unchanged.</p>}
      {components.map((_, at) => (
        <div key={`${arrangement} ${at}`} className="component" data-opens-stage={stageAt[at] !== stageAt[at - 1]}>
          {stageAt[at] !== stageAt[at - 1] && <h2 className="eyebrow">{stageAt[at]} stage</h2>}
          <Component components={components} at={at} write={write} />
        </div>
      ))}
      {!form.readOnly && (
        <Select
          key={components.length}
          aria-label="Add a component"
          placeholder="Add a component…"
          leftSection={<Plus size={14} />}
          searchable
          maxDropdownHeight={360}
          value={null}
          data={offered}
          renderOption={({ option }) => (
            <Option label={option.label} about={componentSchema(catalogue, option.value).description} />
          )}
          onChange={(use) => use && add(use)}
        />
      )}
    </>
  );
}

function Component({ components, at, write }: { components: Plugin[]; at: number; write: (next: Plugin[]) => void }) {
  const use = components[at]?.use ?? '';
  const [schema, label] = [componentSchema(useCatalogue(), use), labelOf(use)];
  const move = (direction: string, to: number, Icon: typeof ArrowUp) => (
    <ActionIcon
      aria-label={`Move ${label} ${direction}`}
      disabled={!components[to]}
      onClick={() => write(moved(components, at, to))}
    >
      <Icon size={14} />
    </ActionIcon>
  );
  return (
    <div className="nested" role="group" aria-label={label}>
      <Group gap={8} h={20} wrap="nowrap">
        <span className="stage-mark" data-tone="info">
          {at + 1}
        </span>
        <h3>{label}</h3>
        {!useForm().readOnly && (
          <Group gap={0} ml="auto" mr={-6} mt={-6}>
            {move('up', at - 1, ArrowUp)}
            {move('down', at + 1, ArrowDown)}
            <ActionIcon aria-label={`Remove ${label}`} onClick={() => write(components.toSpliced(at, 1))}>
              <X size={14} />
            </ActionIcon>
          </Group>
        )}
      </Group>
      <p className="dim small">
        <Prose text={schema.description ?? ''} />
      </p>
      <Problems path={['components', at]} />
      <Problems path={['components', at, 'use']} />
      <FoldedFields path={['components', at]} schema={schema} leading={1} />
    </div>
  );
}
