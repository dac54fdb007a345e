import { Group } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { CircleCheck } from 'lucide-react';
import { api, data, type Api } from '../api/client';
import { Link, useQueryParams } from '../shell/navigation';
import { Empty } from '../ui/Empty';
import { whole } from '../ui/format';
import { Loaded } from '../ui/Loaded';
import { Prose } from '../ui/Notice';
import { Rows, useApplicationColumn } from '../ui/Rows';
import { RunStatus, Time } from '../ui/Status';
import { BulkButtons } from './Bulk';
import { filterOf, withFilter } from './filter';

export function Causes({ live }: { live: boolean }) {
  const search = useQueryParams();
  const causes = useQuery({
    queryKey: ['causes', search],
    queryFn: ({ signal }) => data(api.GET('/api/v1/runs/causes', { ...withFilter(filterOf(search)), signal })),
    refetchInterval: live && 5000,
  });
  const applicationColumn = useApplicationColumn();
  const ofCause = ({ application, port, status, cause }: Api['Cause']) => ({
    ...search,
    view: undefined,
    app: application,
    port,
    status,
    cause,
  });
  return (
    <Loaded query={causes}>
      {({ items }) =>
        items.length === 0 ? (
          <Empty
            icon={CircleCheck}
            title="Nothing is held"
            text="Runs that fail or find no subscriber are grouped here by their cause, to be resumed or terminated together."
          />
        ) : (
          <div className="card">
            <Rows
              label="Causes"
              rows={items}
              rowKey={(one) => JSON.stringify(ofCause(one))}
              columns={[
                { title: 'Runs', fit: 'end', cell: (one) => <strong>{whole(one.count)}</strong> },
                { title: 'Status', cell: (one) => <RunStatus status={one.status} /> },
                {
                  title: 'Port',
                  cell: (one) => (
                    <Link data-row to="/tracking" search={ofCause(one)}>
                      {one.port}
                    </Link>
                  ),
                },
                applicationColumn,
                {
                  title: 'Cause',
                  fit: 'rest',
                  cell: (one) => (
                    <p className="wrapped">
                      <Prose text={one.cause} />
                    </p>
                  ),
                },
                {
                  title: 'Latest',
                  cell: (one) => (
                    <span className="dim">
                      <Time at={one.last_at} />
                    </span>
                  ),
                },
                {
                  title: 'Actions',
                  fit: 'end',
                  cell: (one) => (
                    <Group gap={6} wrap="nowrap">
                      <BulkButtons filter={filterOf(ofCause(one))} canResume />
                    </Group>
                  ),
                },
              ]}
            />
          </div>
        )
      }
    </Loaded>
  );
}
