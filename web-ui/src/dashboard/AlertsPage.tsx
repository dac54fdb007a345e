import { Button } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { Bell, CircleCheck } from 'lucide-react';
import { useDocumentsInView, useNamesInView } from '../api/applications';
import { api, data, type Api } from '../api/client';
import { useMay } from '../api/session';
import { NoApplications } from '../applications/NoApplications';
import type { Port } from '../document/types';
import { artifactPath, Link, useSelectedApplication } from '../shell/navigation';
import { Empty } from '../ui/Empty';
import { Loaded } from '../ui/Loaded';
import { Page } from '../ui/Page';
import { Rows, useApplicationColumn } from '../ui/Rows';
import { Time } from '../ui/Status';

type Alert = Api['OpenAlert'];

export function useAlerts() {
  const application = useSelectedApplication();
  return useQuery({
    queryKey: ['alerts', application],
    queryFn: async () => (await data(api.GET('/api/v1/alerts', { params: { query: { application } } }))).items,
    refetchInterval: 5000,
  });
}

export function AlertsPage() {
  const [names, alerts, documents, may] = [useNamesInView(), useAlerts(), useDocumentsInView().data, useMay()];
  if (names.length === 0)
    return (
      <Page title="Alerts">
        <NoApplications />
      </Page>
    );
  const watchers = (documents ?? []).flatMap(({ application, ports }) =>
    Object.entries<Port>(ports ?? {})
      .filter(([, port]) => port.adapter?.use === 'alerts')
      .map(([name]) => (
        <Button
          key={`${application}/${name}`}
          component={Link}
          variant="default"
          to={artifactPath('ports', application, name)}
        >
          {may('contribute', application) ? 'Edit' : 'See'} the rules of {names.length > 1 && `${application} / `}
          {name}
        </Button>
      )),
  );
  return (
    <Page
      title="Alerts"
      about="An alert is published as a message when it starts and when it clears, so any send port can carry it."
      actions={watchers.slice(0, 2)}
    >
      <Loaded query={{ data: documents && alerts.data, error: alerts.error }}>
        {(open) =>
          open.length > 0 ? (
            <div className="card">
              <AlertRows alerts={open} />
            </div>
          ) : watchers.length > 0 ? (
            <Empty icon={CircleCheck} title="No open alerts" text="None of the rules holds for any port." />
          ) : (
            <Empty
              icon={Bell}
              title="Nothing is watching yet"
              text="A receive port with the Alerts adapter watches for held runs, backlogs, failing ports and silent sources."
            >
              {names.some((name) => may('contribute', name)) && (
                <Button component={Link} to="/ports/new" search={{ type: 'alerts' }}>
                  Set up alerts
                </Button>
              )}
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

const RUNS_BEHIND: Partial<Record<Alert['when'], string>> = {
  held: 'error,suspended',
  backlog: 'waiting',
  backlog_age: 'waiting',
};

export function AlertRows({ alerts }: { alerts: Alert[] }) {
  return (
    <Rows
      label="Open alerts"
      rows={alerts}
      rowKey={(alert) => JSON.stringify(alert)}
      columns={[
        {
          title: 'Rule',
          cell: (alert) => (
            <span className="pill" data-tone="warn">
              <Bell size={12} />
              {alert.rule}
            </span>
          ),
        },
        {
          title: 'Port',
          cell: ({ application, port, when }) => (
            <Link data-row to="/tracking" search={{ app: application, port, status: RUNS_BEHIND[when] }}>
              {port}
            </Link>
          ),
        },
        useApplicationColumn(),
        { title: 'What was wrong', fit: 'rest', cell: (alert) => alert.detail },
        {
          title: 'Since',
          fit: 'end',
          cell: (alert) => (
            <span className="dim">
              <Time at={alert.since} />
            </span>
          ),
        },
      ]}
    />
  );
}
