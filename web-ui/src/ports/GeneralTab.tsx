import { Button, TextInput } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { PlugZap } from 'lucide-react';
import type { ReactNode } from 'react';
import { useCatalogue } from '../api/applications';
import { api, data } from '../api/client';
import { same } from '../document/json';
import { fits, portType } from '../document/ports';
import type { Application, Port } from '../document/types';
import { Fields } from '../forms/Field';
import { useForm, useHold } from '../forms/form';
import { Section } from '../forms/Labelled';
import { PluginField } from '../forms/PluginField';
import { REQUIRED } from '../forms/problems';
import { ReferenceField } from '../forms/ReferenceField';
import { ChoiceField } from '../forms/scalars';
import type { Schema } from '../forms/schema';
import { Failure, Notice, Prose } from '../ui/Notice';

const STAMPED =
  'What kind of message comes in, such as an Order. It is also the Publish Message Type Fallback, for when no pipeline component classifies the message.';

const PORT_TYPES = {
  receive: 'Brings messages onto the bus.',
  send: 'Delivers the messages that it subscribes to.',
  loopback: 'Maps a message and publishes the result.',
  null: 'Takes messages and discards them.',
};

export function GeneralTab({ schema, nameField }: { schema: Schema; nameField: ReactNode }) {
  const [form, catalogue] = [useForm(), useCatalogue()];
  const port = form.get([]) as Port;
  const own = (key: string) => ({ ...schema.properties?.[key], description: '' });
  const changeType = (type: string) => {
    form.set(['type'], type);
    // Receiving and sending have different adapters.
    form.set(['adapter'], type === form.saved(['type']) ? form.saved(['adapter']) : { use: 'http' });
  };
  return (
    <>
      <Section>
        {nameField}
        <div className="fields" data-columns="3">
          <ChoiceField
            path={['type']}
            label="Port Type"
            schema={{
              oneOf: Object.entries(PORT_TYPES).map(([type, description]) => ({ const: type, description })),
              default: portType(port),
              description: '',
            }}
            onChoose={changeType}
          />
          {fits(port, 'mode') ? (
            <ChoiceField path={['mode']} label="Mode" schema={{ ...own('mode'), default: 'one_way' }} />
          ) : (
            <TextInput
              label="Mode"
              wrapperProps={{ 'data-narrow': true }}
              disabled
              value={port.type === 'loopback' ? 'Two-way' : 'One-way'}
            />
          )}
          <ChoiceField path={['state']} label="State" schema={own('state')} />
        </div>
        <Fields path={[]} schema={schema} only={['description']} />
        {fits(port, 'adapter_message_type') && <AdapterMessageType />}
      </Section>
      {fits(port, 'adapter') && (
        <Section>
          <PluginField
            key={port.type}
            path={['adapter']}
            label="Adapter"
            required
            schema={{}}
            kinds={port.type === 'receive' ? catalogue.receive_adapters : catalogue.send_adapters}
            hidden={port.type === 'receive' && port.mode !== 'two_way' ? /^Two-way:/ : undefined}
          />
          {!form.readOnly && <TestConnection />}
        </Section>
      )}
    </>
  );
}

function AdapterMessageType() {
  const form = useForm();
  const port = form.get([]) as Port;
  const path = ['adapter_message_type'];
  // The server accepts a receive port that gives its messages no type, and then refuses each of them.
  const onlySource = port.type === 'receive' && !port.solicit?.pipeline;
  const [lacking, isNew] = [onlySource && !port.adapter_message_type, form.saved([]) === undefined];
  useHold(path, lacking && isNew ? REQUIRED : undefined);
  return (
    <>
      <ReferenceField
        path={path}
        label="Adapter Message Type"
        section="message_types"
        required={port.type === 'send' || onlySource}
        schema={{
          description: port.type === 'loopback' ? 'Stamped at the turnaround. Left out, the type carries on.' : STAMPED,
        }}
      />
      {lacking && !isNew && <Notice tone="warn">Without a type or an Inbound Pipeline, every message fails.</Notice>}
    </>
  );
}

function TestConnection() {
  const { document: draft, name } = useForm();
  const test = useMutation({
    mutationFn: (document: Application) =>
      data(
        api.POST('/api/v1/applications/{app}/test-connection', {
          params: { path: { app: document.application } },
          body: { document, port: name },
        }),
      ),
    meta: { showsError: true, changesNothing: true },
  });
  // A result says nothing of settings that have changed since.
  const current = same(test.variables, draft);
  return (
    <>
      <div>
        <Button
          variant="default"
          leftSection={<PlugZap size={15} />}
          loading={test.isPending}
          onClick={() => test.mutate(draft)}
        >
          Test connection
        </Button>
      </div>
      {current && test.data && (
        <Notice tone={test.data.ok ? 'good' : 'bad'}>
          <Prose text={test.data.detail} />
        </Notice>
      )}
      {current && <Failure error={test.error} />}
    </>
  );
}
