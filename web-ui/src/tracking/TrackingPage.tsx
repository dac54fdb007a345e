import './tracking.css';
import { Switch } from '@mantine/core';
import { useState } from 'react';
import { useNamesInView } from '../api/applications';
import type { Api } from '../api/client';
import { countRuns, useLivePorts } from '../api/live';
import { NoApplications } from '../applications/NoApplications';
import { Link, useQueryParams } from '../shell/navigation';
import { compact } from '../ui/format';
import { Page } from '../ui/Page';
import { STATUSES } from '../ui/Status';
import { Causes } from './Causes';
import { FilterBar } from './FilterBar';
import { Finding } from './Finding';
import { RunList } from './RunList';

const VIEWS: [Api['Status'], string][] = [
  ['error', 'Errors'],
  ['exception', 'Exceptions'],
  ['suspended', 'Suspended'],
  ['waiting', 'Waiting'],
];

export function TrackingPage() {
  const search = useQueryParams();
  const [live, setLive] = useState(true);
  const ports = useLivePorts() ?? [];
  if (useNamesInView().length === 0)
    return (
      <Page title="Tracking">
        <NoApplications />
      </Page>
    );
  const byCause = search.view === 'causes';
  const view = (status?: string, causes?: string) => ({
    to: '/tracking',
    search: { ...search, status, view: causes, next: undefined, cause: undefined, find: undefined },
    'aria-current': (causes ? byCause : !byCause && search.status === status) ? ('page' as const) : undefined,
  });
  return (
    <Page
      title="Tracking"
      about="A run is one message’s trip through one port. Open one to see its whole flow."
      actions={
        <Switch size="xs" mt={8} label="Live" checked={live} onChange={(event) => setLive(event.target.checked)} />
      }
    >
      <nav className="views" aria-label="Quick views">
        <Link {...view()}>All</Link>
        {VIEWS.map(([status, label]) => {
          const count = countRuns(ports, status);
          return (
            <Link key={status} {...view(status)}>
              {label}
              {count > 0 && (
                <span className="pill" data-tone={STATUSES[status].tone}>
                  {compact(count)}
                </span>
              )}
            </Link>
          );
        })}
        <Link {...view(undefined, 'causes')}>Held, by cause</Link>
      </nav>
      <FilterBar />
      {search.find ? <Finding text={search.find} /> : byCause ? <Causes live={live} /> : <RunList live={live} />}
    </Page>
  );
}
