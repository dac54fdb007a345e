import { Button, Group } from '@mantine/core';
import { useDebouncedCallback } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import { Activity, SearchX } from 'lucide-react';
import { useState } from 'react';
import { useNamesInView } from '../api/applications';
import { api, data, type Api } from '../api/client';
import { Link, useQueryParams } from '../shell/navigation';
import { Empty } from '../ui/Empty';
import { Loaded } from '../ui/Loaded';
import { Prose } from '../ui/Notice';
import { Rows, useApplicationColumn } from '../ui/Rows';
import { isHeld, RunStatus, Time } from '../ui/Status';
import { BulkButtons } from './Bulk';
import { filterOf, withFilter } from './filter';

const PAGE = 50;
const MOST_VALUES = 3;

export function RunList({ live }: { live: boolean }) {
  const search = useQueryParams();
  // Rows must not move from under a pointer that is on its way to one.
  const [aiming, setAiming] = useState(false);
  const rest = useDebouncedCallback(() => setAiming(false), 1500);
  const runs = useQuery({
    queryKey: ['runs', search],
    queryFn: ({ signal }) =>
      data(
        api.GET('/api/v1/runs', {
          ...withFilter({ ...filterOf(search), next: search.next, limit: String(PAGE) }),
          signal,
        }),
      ),
    refetchInterval: live && !aiming && 2000,
  });
  const applicationColumn = useApplicationColumn();
  const filtered = Object.keys(search).some((key) => key !== 'app');
  const actsOn = search.status?.split(',').every(isHeld) ? 'held' : search.status === 'waiting' ? 'waiting' : undefined;
  // A bulk action is for one Application.
  const [app, another] = useNamesInView();
  const aim = () => {
    setAiming(true);
    rest();
  };
  return (
    <Loaded query={runs}>
      {({ items, next }) =>
        items.length === 0 && !next ? (
          filtered ? (
            <Empty icon={SearchX} title="No run matches" text="Nothing that Tracking has kept passes these filters.">
              <Button component={Link} to="/tracking" variant="default">
                Show all runs
              </Button>
            </Empty>
          ) : (
            <Empty
              icon={Activity}
              title="No runs yet"
              text="Each message appears here as it passes a port. An HTTP receive port has a curl line that sends the first."
            >
              <Button component={Link} to="/ports">
                Go to the ports
              </Button>
            </Empty>
          )
        ) : (
          <>
            {actsOn && !another && (
              <Group justify="end" gap={8}>
                <BulkButtons filter={filterOf({ ...search, app })} canResume={actsOn === 'held'} />
              </Group>
            )}
            <div className="card" onPointerMove={aim} onFocus={aim}>
              <Rows
                label="Runs"
                rows={items}
                rowKey={(run) => run.id}
                columns={[
                  { title: 'Status', cell: (run) => <RunStatus status={run.status} /> },
                  {
                    title: 'Port',
                    cell: (run) => (
                      <Link data-row to={`/tracking/${run.flow_id}`} search={{ run: run.id }}>
                        {run.port}
                      </Link>
                    ),
                  },
                  applicationColumn,
                  { title: 'Message Type', cell: (run) => run.message_type },
                  { title: 'Details', fit: 'rest', cell: (run) => <Details run={run} /> },
                  {
                    title: 'Started',
                    fit: 'end',
                    cell: (run) => (
                      <span className="dim">
                        <Time at={run.started_at} />
                      </span>
                    ),
                  },
                ]}
              />
            </div>
            <Group justify="end" gap={8}>
              {search.next && (
                <Button component={Link} to="/tracking" search={{ ...search, next: undefined }} variant="default">
                  Newest
                </Button>
              )}
              {next && (
                <Button
                  component={Link}
                  to="/tracking"
                  search={{ ...search, next }}
                  variant="default"
                  onClick={() => document.querySelector('main')?.scrollTo(0, 0)}
                >
                  Older
                </Button>
              )}
            </Group>
          </>
        )
      }
    </Loaded>
  );
}

function Details({ run }: { run: Api['Run'] }) {
  // An id tells runs apart best.
  const values = Object.entries(run.promoted).sort(([a], [b]) => Number(/id$/i.test(b)) - Number(/id$/i.test(a)));
  return (
    <p className={run.error ? 'two-lines' : 'clip'} title={run.error ?? undefined}>
      {values.slice(0, run.error ? 1 : MOST_VALUES).map(([name, value]) => (
        <span className="tag" key={name}>
          <span className="dim">{name}</span> {[value].flat().join(', ').slice(0, 60)}
        </span>
      ))}{' '}
      {run.error && <Prose text={run.error} />}
    </p>
  );
}
