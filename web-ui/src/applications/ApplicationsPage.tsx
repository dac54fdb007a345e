import { useQuery } from '@tanstack/react-query';
import { applicationsQuery } from '../api/applications';
import type { Api } from '../api/client';
import { countRuns, useLive } from '../api/live';
import { Link } from '../shell/navigation';
import { whole } from '../ui/format';
import { Page } from '../ui/Page';
import { Rows } from '../ui/Rows';
import { AddApplication, useMayAddApplications } from './AddApplication';
import { NoApplications } from './NoApplications';

export function ApplicationsPage() {
  const [all, live, mayAdd] = [useQuery(applicationsQuery).data ?? [], useLive(), useMayAddApplications()];
  if (all.length === 0)
    return (
      <Page title="Applications">
        <NoApplications />
      </Page>
    );
  const ports = (row: Api['ApplicationSummary']) =>
    live?.find((one) => one.application === row.application)?.ports ?? [];
  return (
    <Page
      title="Applications"
      about="Each has its own ports and its own bus. Nothing crosses between them."
      actions={mayAdd && <AddApplication />}
    >
      <div className="card">
        <Rows
          label="Applications"
          rows={all}
          rowKey={(row) => row.application}
          columns={[
            {
              title: 'Name',
              cell: (row) => (
                <Link data-row to="/" search={{ app: row.application }}>
                  {row.application}
                </Link>
              ),
            },
            {
              title: 'State',
              fit: 'rest',
              cell: (row) => (
                <span className="pill" data-tone={row.running ? 'good' : 'bad'}>
                  {row.running ? 'Running' : 'Not valid'}
                </span>
              ),
            },
            { title: 'Revision', fit: 'end', cell: (row) => row.revision },
            { title: 'Ports', fit: 'end', cell: (row) => ports(row).length },
            { title: 'Backlog', fit: 'end', cell: (row) => whole(countRuns(ports(row), 'waiting', 'running')) },
            { title: 'Held', fit: 'end', cell: (row) => whole(countRuns(ports(row), 'error', 'suspended')) },
            { title: 'Completed', fit: 'end', cell: (row) => whole(countRuns(ports(row), 'completed')) },
          ]}
        />
      </div>
    </Page>
  );
}
