import { Button, Group } from '@mantine/core';
import type { ReactNode } from 'react';
import { wiringOf } from '../diagram/graph';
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
  about: string;
  value: Json | undefined;
  body: ReactNode;
}

/** The stages of one leg, in running order. */
export function LegTab({ leg, inbound, schema }: { leg: 'solicit' | 'response'; inbound: boolean; schema: Schema }) {
  const form = useForm();
  const settings = schema.properties?.[leg]?.properties ?? {};
  const variables = (title: string, key: string, about: string): Stage => ({
    title,
    about,
    value: form.get([leg, key]),
    body: <EntriesField path={[leg, key]} label={title} schema={settings[key] ?? {}} bare ordered keysIn="variables" />,
  });
  const pipelineTitle = inbound ? 'Inbound Pipeline' : 'Outbound Pipeline';
  const pipeline = {
    title: pipelineTitle,
    about: inbound ? 'Decodes, splits or validates the body' : 'Assembles, signs or compresses the body',
    value: form.get([leg, 'pipeline']),
    body: <PipelineStage path={[leg, 'pipeline']} label={pipelineTitle} schema={settings.pipeline ?? {}} />,
  };
  const source = inbound
    ? (form.get([]) as Port).adapter_message_type
    : wiringOf(form.document).find((one) => one.name === form.name)?.takes[0];
  const map = {
    title: 'Map',
    about: 'Turns it into another Message Type',
    value: form.get([leg, 'map']),
    body: <MapStage path={[leg, 'map']} source={source} />,
  };
  const [key, title] =
    leg === 'solicit'
      ? ['subscription', 'Subscription']
      : ['response_subscription', 'Response Subscription Expression'];
  const subscription = {
    title,
    about: leg === 'solicit' ? 'Which messages this port gets' : 'Which message answers the caller',
    value: form.get([key]),
    body: (
      <>
        <Subscription setting={key} label={title} />
        {leg === 'response' && (
          <Fields
            path={[]}
            schema={{
              properties: {
                response_timeout: { ...schema.properties?.response_timeout, default: '30s' },
                response_from: { ...schema.properties?.response_from, default: 'flow' },
              },
            }}
          />
        )}
      </>
    ),
  };
  const [open, close] = [
    variables('Open Variables', 'open_variables', 'Assigned as the message enters'),
    variables('Close Variables', 'close_variables', 'Assigned as the message leaves'),
  ];
  return (
    <>
      <Problems path={[leg]} />
      <ol className="stages">
        {(inbound ? [open, pipeline, map, close] : [subscription, open, map, pipeline, close]).map(
          ({ title, about, value, body }, at) => (
            <li key={title}>
              <span
                className="stage-mark"
                data-tone={(isObject(value) ? Object.keys(value).length > 0 : value) ? 'info' : 'plain'}
              >
                {at + 1}
              </span>
              <div className="stage-title">
                <h2>{title}</h2>
                <span className="dim small">{about}</span>
              </div>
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
