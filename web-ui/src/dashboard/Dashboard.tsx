import './dashboard.css';
import { SegmentedControl } from '@mantine/core';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useNamesInView } from '../api/applications';
import { api, data, type Api } from '../api/client';
import { countRuns, useLivePorts, type LivePort } from '../api/live';
import { NoApplications } from '../applications/NoApplications';
import { labelOf } from '../document/labels';
import { StartStop } from '../ports/columns';
import { artifactPath, Link, useNavigation, useQueryParams } from '../shell/navigation';
import { compact, duration, whole } from '../ui/format';
import { Loaded } from '../ui/Loaded';
import { Card, Page } from '../ui/Page';
import { Rows, useApplicationColumn, type Column } from '../ui/Rows';
import { Health, STATUSES } from '../ui/Status';
import { AlertRows, useAlerts } from './AlertsPage';
import { Chart } from './Chart';
import { FirstSteps } from './FirstSteps';

const WINDOWS = ['5m', '15m', '1h', '6h', '1d'];
const FIGURES: [Api['Status'], string][] = [
  ['completed', 'Completed'],
  ['running', 'Running'],
  ['waiting', 'Waiting'],
  ['error', 'Errors'],
  ['suspended', 'Suspended'],
  ['exception', 'Exceptions'],
];
const MOST_PORTS = 50;

export function Dashboard() {
  const [names, ports, alerts] = [useNamesInView(), useLivePorts(), useAlerts().data];
  const { setParams } = useNavigation();
  const { window = '5m' } = useQueryParams();
  if (names.length === 0)
    return (
      <Page title="Dashboard">
        <NoApplications />
      </Page>
    );
  return (
    <Page
      title="Dashboard"
      actions={
        <SegmentedControl
          aria-label="Time shown"
          data={WINDOWS}
          value={window}
          onChange={(window) => setParams({ window })}
        />
      }
    >
      <Loaded query={{ data: ports }}>
        {(ports) => (
          <>
            {ports.length < 3 && countRuns(ports, 'completed') === 0 && <FirstSteps ports={ports} />}
            <div className="card figures">
              {FIGURES.map(([status, label]) => {
                const count = countRuns(ports, status);
                const stands = count > 0 && (status === 'error' || status === 'suspended');
                return (
                  <Link key={status} to="/tracking" search={{ status }} data-tone={STATUSES[status].tone}>
                    <span className="dim">{label}</span>
                    <strong className={stands ? 'toned' : undefined}>
                      {count < 1e7 ? whole(count) : compact(count)}
                    </strong>
                  </Link>
                );
              })}
            </div>
            <Charts window={window} />
            <div className="health">
              {!!alerts?.length && (
                <Card title="Open alerts" flush>
                  <AlertRows alerts={alerts} />
                </Card>
              )}
              {ports.length > 0 && <PortHealth ports={ports} />}
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Charts({ window }: { window: string }) {
  const application = useQueryParams().app;
  const traffic = useQuery({
    queryKey: ['traffic', application, window],
    queryFn: () => data(api.GET('/api/v1/traffic', { params: { query: { application, window } } })),
    refetchInterval: 3000,
    placeholderData: keepPreviousData,
  });
  return (
    <Loaded query={traffic}>
      {({ step_seconds, points: all }) => {
        // The last is still filling, and would look like a fall.
        const points = all.slice(0, -1);
        const times = points.map((point) => point.time);
        const perMinute = (key: 'completed' | 'failed') => points.map((point) => (point[key] * 60) / step_seconds);
        const latency = (name: 'p50' | 'p99') => points.map((point) => point[`${name}_seconds`]);
        return (
          <div className="charts">
            <Chart
              title="Throughput"
              times={times}
              format={compact}
              least={10}
              series={[{ name: 'Runs a minute', tone: 'info', values: perMinute('completed') }]}
            />
            <Chart
              title="Latency"
              times={times}
              format={duration}
              least={0.002}
              series={[
                { name: 'Median', tone: 'good', values: latency('p50') },
                { name: 'p99', tone: 'odd', values: latency('p99') },
              ]}
            />
            <Chart
              title="Failures"
              times={times}
              format={compact}
              least={10}
              series={[{ name: 'Runs a minute', tone: 'bad', values: perMinute('failed') }]}
            />
          </div>
        );
      }}
    </Loaded>
  );
}

function PortHealth({ ports }: { ports: LivePort[] }) {
  const concern = (port: LivePort) => (port.trouble ? 2 : 0) + Math.sign(countRuns([port], 'error', 'suspended'));
  const count = (title: string, tone: string, ...statuses: Api['Status'][]): Column<LivePort> => ({
    title,
    fit: 'end',
    cell: (port) => {
      const runs = countRuns([port], ...statuses);
      if (runs === 0) return <span className="dim">0</span>;
      return (
        <Link
          to="/tracking"
          search={{ app: port.application, port: port.name, status: statuses.join() }}
          style={{ color: `var(--${tone})` }}
        >
          {whole(runs)}
        </Link>
      );
    },
  });
  return (
    <Card title="Ports" flush actions={ports.length > MOST_PORTS && <Link to="/ports">All {whole(ports.length)}</Link>}>
      <Rows
        label="Port health"
        rows={ports.toSorted((a, b) => concern(b) - concern(a)).slice(0, MOST_PORTS)}
        rowKey={(port) => `${port.application}/${port.name}`}
        columns={[
          {
            title: 'Port',
            cell: (port) => (
              <Link data-row to={artifactPath('ports', port.application, port.name)}>
                {port.name}
              </Link>
            ),
          },
          useApplicationColumn(),
          { title: 'Port Type', cell: (port) => labelOf(port.type) },
          {
            title: 'Health',
            fit: 'rest',
            cell: (port) => (
              <>
                <Health port={port} /> <span className="dim">{port.trouble}</span>
              </>
            ),
          },
          count('Backlog', 'info', 'waiting', 'running'),
          count('Held', 'bad', 'error', 'suspended'),
          count('Completed', 'text', 'completed'),
          { title: 'Actions', fit: 'end', cell: (port) => <StartStop {...port} /> },
        ]}
      />
    </Card>
  );
}
