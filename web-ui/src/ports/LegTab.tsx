import { Button, Group } from '@mantine/core';
import type { ReactNode } from 'react';
import { isObject } from '../document/json';
import { subscriptionTo } from '../document/ports';
import { namesIn, type Json, type Port } from '../document/types';
import { EntriesField } from '../forms/EntriesField';
import { Fields } from '../forms/Field';
import { useForm } from '../forms/form';
import { Problems } from '../forms/Labelled';
import { TemplateField } from '../forms/scalars';
import type { Schema } from '../forms/schema';
import { MapStage } from './MapStage';
import { PipelineStage } from './PipelineStage';

interface Stage {
  title: string;
  value: Json | undefined;
  body: ReactNode;
}

/** The stages of one leg, in running order. */
export function LegTab({ leg, inbound, schema }: { leg: 'solicit' | 'response'; inbound: boolean; schema: Schema }) {
  const form = useForm();
  const settings = schema.properties?.[leg]?.properties ?? {};
  const variables = (title: string, key: string): Stage => ({
    title,
    value: form.get([leg, key]),
    body: <EntriesField path={[leg, key]} label={title} schema={settings[key] ?? {}} bare ordered keysIn="variables" />,
  });
  const pipelineTitle = inbound ? 'Inbound Pipeline' : 'Outbound Pipeline';
  const pipeline = {
    title: pipelineTitle,
    value: form.get([leg, 'pipeline']),
    body: <PipelineStage path={[leg, 'pipeline']} label={pipelineTitle} schema={settings.pipeline ?? {}} />,
  };
  const source = inbound ? (form.get([]) as Port).adapter_message_type : undefined;
  const map = { title: 'Map', value: form.get([leg, 'map']), body: <MapStage path={[leg, 'map']} source={source} /> };
  const [key, title] =
    leg === 'solicit'
      ? ['subscription', 'Subscription']
      : ['response_subscription', 'Response Subscription Expression'];
  const subscription = {
    title,
    value: form.get([key]),
    body: (
      <>
        <Subscription setting={key} label={title} />
        {leg === 'response' && <Fields path={[]} schema={schema} only={['response_timeout', 'response_from']} />}
      </>
    ),
  };
  const [open, close] = [
    variables('Open Variables', 'open_variables'),
    variables('Close Variables', 'close_variables'),
  ];
  return (
    <>
      <Problems path={[leg]} />
      <ol className="stages">
        {(inbound ? [open, pipeline, map, close] : [subscription, open, map, pipeline, close]).map(
          ({ title, value, body }, at) => (
            <li key={title}>
              <span
                className="stage-mark"
                data-tone={(isObject(value) ? Object.keys(value).length > 0 : value) ? 'info' : 'plain'}
              >
                {at + 1}
              </span>
              <h2>{title}</h2>
              {body}
            </li>
          ),
        )}
      </ol>
    </>
  );
}

const MOST_SHORTCUTS = 8;

function Subscription({ setting, label }: { setting: string; label: string }) {
  const form = useForm();
  const types = namesIn(form.document, 'message_types').slice(0, MOST_SHORTCUTS);
  return (
    <>
      <TemplateField
        path={[setting]}
        label={label}
        schema={{ default: 'Type a word, and tokens are offered' }}
        unlabelled
      />
      {!form.get([setting]) && !form.readOnly && types.length > 0 && (
        <Group gap={6}>
          <span className="dim small">Subscribe to</span>
          {types.map((type) => (
            <Button
              key={type}
              variant="default"
              h={24}
              px={8}
              fz="xs"
              aria-label={`Subscribe to ${type}`}
              onClick={() => form.set([setting], subscriptionTo(type))}
            >
              {type}
            </Button>
          ))}
        </Group>
      )}
    </>
  );
}
