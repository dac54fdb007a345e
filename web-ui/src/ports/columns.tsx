import { Button, Group } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { api } from '../api/client';
import { useLivePorts } from '../api/live';
import { useMay } from '../api/session';
import type { Listed } from '../artifacts/columns';
import { asText } from '../document/json';
import { labelOf } from '../document/labels';
import { describeAdapter, describePort, portType } from '../document/ports';
import type { Port } from '../document/types';
import type { Column } from '../ui/Rows';
import { Health } from '../ui/Status';
import { AdapterIcon } from './AdapterIcon';

export function usePortColumns(): Column<Listed>[] {
  const live = new Map(useLivePorts()?.map((port) => [`${port.application}/${port.name}`, port]));
  const port = (row: Listed) => row.definition as Port;
  const health = (row: Listed) => live.get(`${row.application}/${row.name}`) ?? { state: port(row).state };
  return [
    { title: 'Port Type', cell: (row) => describePort(port(row)) },
    {
      title: 'Adapter',
      cell: (row) => (
        <Group gap={7} wrap="nowrap" maw="16vw">
          <AdapterIcon name={port(row).adapter?.use ?? portType(port(row))} />
          <code className="clip">{describeAdapter(port(row), row.constants)}</code>
        </Group>
      ),
    },
    { title: 'Messages', fit: 'rest', cell: (row) => <Messages {...port(row)} /> },
    { title: 'State', cell: (row) => <Health port={health(row)} /> },
    {
      title: 'Actions',
      fit: 'end',
      cell: (row) => <StartStop application={row.application} name={row.name} state={health(row).state} />,
    },
  ];
}

/** What comes in, or else the subscription, without the words that nearly all of them start with. */
function Messages({ subscription, adapter_message_type }: Port) {
  const text = asText(subscription);
  const [, type = subscription ? undefined : adapter_message_type, rest = text] =
    /^\{\{Message\.MessageType\}\} == "([^"]*)"(?: && (?!.*\|\|)|$)(.*)$/.exec(text) ?? [];
  return (
    <span title={text}>
      {type && <span className="tag">{type}</span>} {type && rest && <span className="dim">if </span>}
      <code className="dim">{rest.replace(/\{\{([\w.-]+)\}\}/g, '$1')}</code>
    </span>
  );
}

export function StartStop({
  application: app,
  name,
  state = 'started',
}: {
  application: string;
  name: string;
  state?: Port['state'];
}) {
  const verb = state === 'started' ? 'stop' : 'start';
  const change = useMutation({
    mutationFn: () =>
      api.POST(`/api/v1/applications/{app}/ports/{port}/${verb}`, { params: { path: { app, port: name } } }),
  });
  const label = labelOf(verb);
  return (
    useMay()('operate', app) && (
      <Button
        variant="default"
        h={24}
        w={48}
        px={0}
        fz="xs"
        aria-label={`${label} ${name}`}
        loading={change.isPending}
        onClick={() => change.mutate()}
      >
        {label}
      </Button>
    )
  );
}
