import { useQuery } from '@tanstack/react-query';
import { api, data } from '../api/client';
import { Link, useNavigation, usePathParams, useQueryParams } from '../shell/navigation';
import { counted } from '../ui/format';
import { Loaded } from '../ui/Loaded';
import { Notice } from '../ui/Notice';
import { Card, Page } from '../ui/Page';
import { isHeld, Time } from '../ui/Status';
import { RunPanel } from './RunPanel';
import { idOf, Timeline } from './Timeline';

const TRACKING = { to: '/tracking', label: 'Tracking' };

export function FlowPage() {
  const { flow = '' } = usePathParams();
  const search = useQueryParams();
  const { setParams } = useNavigation();
  const query = useQuery({
    queryKey: ['flow', flow],
    queryFn: () => data(api.GET('/api/v1/flows/{flow}', { params: { path: { flow } } })),
    refetchInterval: 2000,
  });
  const runs = query.data?.runs ?? [];
  // The run that was asked for may be beyond what a large flow gives.
  const outside = useQuery({
    queryKey: ['run', search.run],
    queryFn: () => data(api.GET('/api/v1/runs/{run}', { params: { path: { run: search.run ?? '' } } })),
    enabled: !!search.run && !!query.data?.truncated && !runs.some(({ id }) => id === search.run),
    refetchInterval: 2000,
  }).data;
  const run =
    runs.find(({ id }) => id === search.run) ?? outside ?? runs.find(({ status }) => isHeld(status)) ?? runs[0];
  const first = runs[0];
  if (!first || !run)
    return (
      <Page title="Flow" parent={TRACKING}>
        <Loaded query={query}>{() => <Notice tone="plain">Nothing was kept of this flow.</Notice>}</Loaded>
      </Page>
    );
  const step = run.steps[Number(search.step)] ? Number(search.step) : run.steps.length - 1;
  return (
    <Page
      title={`${first.message_type ?? 'Flow'} ${idOf(first)}`.trim()}
      parent={TRACKING}
      about={
        <>
          {first.application} · <Time at={first.started_at} /> · flow <code>{flow}</code>
        </>
      }
    >
      {query.data?.truncated && (
        <Notice tone="info">
          <p>
            This flow is too large to show whole.{' '}
            <Link to="/tracking" search={{ flow_id: flow }}>
              List all its runs
            </Link>
            , or{' '}
            <Link to="/tracking" search={{ flow_id: flow, status: 'error,suspended' }}>
              those that are held
            </Link>
            .
          </p>
        </Notice>
      )}
      <div className="split">
        <Card title="Timeline" actions={<span className="dim small">{counted(runs.length, 'run')}</span>} flush>
          <Timeline
            runs={runs}
            chosen={{ run: run.id, step }}
            onChoose={(run, step) => setParams({ run, step: step?.toString() })}
          />
        </Card>
        <RunPanel key={run.id} run={run} step={step} />
      </div>
    </Page>
  );
}
