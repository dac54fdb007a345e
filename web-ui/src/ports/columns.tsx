import { Button } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { api } from '../api/client';
import { useLivePorts } from '../api/live';
import { useMay } from '../api/session';
import type { Listed } from '../artifacts/columns';
import { labelOf } from '../document/labels';
import { describeAdapter, describePort } from '../document/ports';
import type { Port } from '../document/types';
import type { Column } from '../ui/Rows';
import { Health } from '../ui/Status';

export function usePortColumns(): Column<Listed>[] {
  const live = new Map(useLivePorts()?.map((port) => [`${port.application}/${port.name}`, port]));
  const port = (row: Listed) => row.definition as Port;
  const health = (row: Listed) => live.get(`${row.application}/${row.name}`) ?? { state: port(row).state };
  return [
    { title: 'Port Type', cell: (row) => describePort(port(row)) },
    {
      title: 'Adapter',
      cell: (row) => (
        <code className="clip" style={{ display: 'block', maxWidth: '16vw' }}>
          {describeAdapter(port(row))}
        </code>
      ),
    },
    { title: 'Subscription', fit: 'rest', cell: (row) => <code className="dim">{port(row).subscription}</code> },
    { title: 'State', cell: (row) => <Health port={health(row)} /> },
    {
      title: 'Actions',
      fit: 'end',
      cell: (row) => <StartStop application={row.application} name={row.name} state={health(row).state} />,
    },
  ];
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
