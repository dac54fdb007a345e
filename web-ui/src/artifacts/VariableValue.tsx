import { Button, Group, TextInput } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { api, data } from '../api/client';
import { useMay } from '../api/session';
import { asText, parseExactly } from '../document/json';
import type { JsonObject } from '../document/types';
import { useForm } from '../forms/form';
import { asNumber } from '../forms/scalars';
import { Dialog } from '../ui/Dialog';
import { Loaded } from '../ui/Loaded';
import { Card } from '../ui/Page';

/** The one durable value of a variable with `scope: application`. */
export function VariableValue() {
  const {
    document: { application: app },
    name,
  } = useForm();
  const [typed, setTyped] = useState<string>();
  const value = useQuery({
    queryKey: ['variables', app],
    queryFn: async () =>
      parseExactly(
        await data(api.GET('/api/v1/applications/{app}/variables', { params: { path: { app } }, parseAs: 'text' })),
      ) as JsonObject,
    select: (values) => asText(values[name]),
    refetchInterval: 3000,
  });
  const set = () =>
    api.PUT('/api/v1/applications/{app}/variables/{name}', {
      params: { path: { app, name } },
      body: { value: typed ? asNumber(typed) : null },
    });
  const mayOperate = useMay()('operate', app);
  return (
    <Card title="Current value">
      <Loaded query={value}>
        {(text) => (
          <Group justify="space-between" wrap="nowrap">
            {text ? <code className="clip">{text}</code> : <span className="dim">It has no value.</span>}
            {mayOperate && (
              <Button variant="default" flex="none" onClick={() => setTyped(text)}>
                Set value
              </Button>
            )}
          </Group>
        )}
      </Loaded>
      {typed !== undefined && (
        <Dialog title={`Set ${name}`} verb="Set" action={set} onClose={() => setTyped(undefined)}>
          <TextInput
            label="Value"
            description="Leave it empty to go back to the default."
            data-autofocus
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
        </Dialog>
      )}
    </Card>
  );
}
