import { ActionIcon, Group, Select } from '@mantine/core';
import { ArrowDown, ArrowUp, X } from 'lucide-react';
import { useCatalogue } from '../api/applications';
import { moved } from '../document/json';
import { labelOf } from '../document/labels';
import type { Plugin } from '../document/types';
import { Fields } from '../forms/Field';
import { useForm } from '../forms/form';
import { Problems, Section } from '../forms/Labelled';
import type { Schema } from '../forms/schema';
import { Prose } from '../ui/Notice';
import { componentSchema, stageOf, stagesOf } from './components';

export function PipelineFields({ schema }: { schema: Schema }) {
  const [form, catalogue] = [useForm(), useCatalogue()];
  const components = (form.get(['components']) ?? []) as Plugin[];
  const write = (next: Plugin[]) => form.set(['components'], next);
  const stages = stagesOf(catalogue);
  const add = (use: string) => {
    const rank = (one: Plugin) => stages.indexOf(stageOf(catalogue, one));
    write(components.toSpliced(components.findLastIndex((one) => rank(one) <= rank({ use })) + 1, 0, { use }));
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
      <Section title="Components, in running order">
        <Problems path={['components']} />
        {components.length === 0 && <p className="dim">It has none, so messages pass through unchanged.</p>}
        <ol className="stages">
          {components.map((component, at) => {
            const { use } = component;
            const [own, label] = [componentSchema(catalogue, use), labelOf(use)];
            return (
              <li key={`${at} ${use}`} aria-label={label}>
                <span className="stage-mark" data-tone="info">
                  {at + 1}
                </span>
                <Group gap={8} h={20} wrap="nowrap">
                  <h3>{label}</h3>
                  <span className="pill" data-tone="plain">
                    {stageOf(catalogue, component)}
                  </span>
                  {!form.readOnly && (
                    <Group gap={0} ml="auto" mt={-6}>
                      <ActionIcon
                        aria-label={`Move ${label} up`}
                        disabled={at === 0}
                        onClick={() => write(moved(components, at, at - 1))}
                      >
                        <ArrowUp size={14} />
                      </ActionIcon>
                      <ActionIcon
                        aria-label={`Move ${label} down`}
                        disabled={at === components.length - 1}
                        onClick={() => write(moved(components, at, at + 1))}
                      >
                        <ArrowDown size={14} />
                      </ActionIcon>
                      <ActionIcon aria-label={`Remove ${label}`} onClick={() => write(components.toSpliced(at, 1))}>
                        <X size={14} />
                      </ActionIcon>
                    </Group>
                  )}
                </Group>
                <p className="dim small">
                  <Prose text={own.description ?? ''} />
                </p>
                <Problems path={['components', at]} />
                <Problems path={['components', at, 'use']} />
                <Fields path={['components', at]} schema={own} />
              </li>
            );
          })}
        </ol>
        {!form.readOnly && (
          <Select
            key={components.length}
            aria-label="Add a component"
            placeholder="Add a component…"
            w={280}
            searchable
            value={null}
            data={offered}
            onChange={(use) => use && add(use)}
          />
        )}
      </Section>
    </>
  );
}
