import { Group, Stack, Tabs } from '@mantine/core';
import { Fragment } from 'react';
import { cache, type Api } from '../api/client';
import { useMay } from '../api/session';
import { artifactPath, Link, useNavigation, useQueryParams } from '../shell/navigation';
import { keepSample } from '../trials/useSample';
import { counted } from '../ui/format';
import { Notice, Prose } from '../ui/Notice';
import { RunStatus, STATUSES, Time } from '../ui/Status';
import { BodyAtStep, ChangesAtStep } from './Bodies';
import { bodyQuery } from './body';
import { Explain } from './Explain';
import { RunActions } from './RunActions';

export function RunPanel({ run, step }: { run: Api['RunWithSteps']; step: number }) {
  const { setParams } = useNavigation();
  const seesBodies = useMay()('bodies', run.application);
  const tabs = seesBodies ? ['Body', 'Changes', 'Explain', 'Details'] : ['Details'];
  const asked = useQueryParams().tab;
  const tab = tabs.find((one) => one === asked) ?? (seesBodies && run.status === 'suspended' ? 'Explain' : tabs[0]);
  const error = (step < run.steps.length - 1 ? run.steps[step]?.error : undefined) ?? run.error;
  return (
    <section className="card" aria-label="The chosen run" style={{ position: 'sticky', top: 16 }}>
      <div className="card-head" style={{ minHeight: 50 }}>
        <Group gap={8} wrap="nowrap" miw={0}>
          <h2 className="clip">
            <Link to={artifactPath('ports', run.application, run.port)} title="Open the port">
              {run.port}
            </Link>
          </h2>
          <RunStatus status={run.status} />
        </Group>
        <RunActions run={run} />
      </div>
      <Stack p={16} pt={error || run.due_at ? 16 : 4} gap="sm">
        {error && (
          <Notice tone={run.status === 'completed' ? 'plain' : STATUSES[run.status].tone}>
            <Prose text={error} />
            {run.status === 'error' && (
              <p style={{ marginTop: 4 }}>
                <CulpritLink run={run} />
              </p>
            )}
          </Notice>
        )}
        {run.due_at && run.attempts > 0 && (
          <Notice tone="info">
            After {counted(run.attempts, 'failed attempt')}, the next is at <Time at={run.due_at} />.
          </Notice>
        )}
        <Tabs value={tab} onChange={(tab) => setParams({ tab: tab ?? undefined })} keepMounted={false}>
          <Tabs.List mb="sm">
            {tabs.map((one) => (
              <Tabs.Tab key={one} value={one}>
                {one}
              </Tabs.Tab>
            ))}
          </Tabs.List>
          {seesBodies && (
            <>
              <Tabs.Panel value="Body">
                <BodyAtStep run={run} step={step} />
              </Tabs.Panel>
              <Tabs.Panel value="Changes">
                <ChangesAtStep run={run} step={step} />
              </Tabs.Panel>
              <Tabs.Panel value="Explain">
                <Explain run={run} />
              </Tabs.Panel>
            </>
          )}
          <Tabs.Panel value="Details">
            <Details run={run} step={run.steps[step]} />
          </Tabs.Panel>
        </Tabs>
        {!seesBodies && <p className="dim small">You do not have the permission to see the bodies of messages.</p>}
      </Stack>
    </section>
  );
}

/** Leads to the configuration that failed, and back here once that is saved. */
function CulpritLink({ run }: { run: Api['RunWithSteps'] }) {
  const failed = run.steps.findLast((step) => step.error);
  const map = failed?.stage === 'Map' && failed.detail;
  const seesBodies = useMay()('bodies', run.application);
  // The editor then shows the failure, until it is mended.
  const takeAlong = async () => {
    const body = seesBodies ? await cache.fetchQuery(bodyQuery(run)).catch(() => null) : null;
    if (body && !body.cut && !body.binary) keepSample(run.application, run.message_type ?? '', body.text);
  };
  return (
    <Link
      to={map ? artifactPath('maps', run.application, map) : artifactPath('ports', run.application, run.port)}
      search={{ flow: run.flow_id, run: run.id }}
      onClick={() => void takeAlong()}
    >
      {map ? `Open the map ${map}` : `Open the port ${run.port}`}
    </Link>
  );
}

function Details({ run, step }: { run: Api['RunWithSteps']; step?: Api['Step'] }) {
  const terms = (prefix: string, label: string, values: Api['Run']['promoted']) =>
    Object.entries(values).map(([name, value]) => (
      <Fragment key={name}>
        <dt>
          {label}.{name}
        </dt>
        <dd>
          {[value].flat().map((one, at) => (
            <Fragment key={at}>
              {at > 0 && ', '}
              <Link
                className="mono"
                to="/tracking"
                search={{ [`${prefix}.${name}`]: one }}
                title="Find the runs with this value"
              >
                {one || '""'}
              </Link>
            </Fragment>
          ))}
        </dd>
      </Fragment>
    ));
  return (
    <dl className="facts">
      <dt>Message Type</dt>
      <dd>{step?.message_type ?? run.message_type}</dd>
      {step?.detail && (
        <>
          <dt>{step.stage}</dt>
          <dd>{step.detail}</dd>
        </>
      )}
      {terms('promoted', 'Promoted', run.promoted)}
      {terms('variable', 'Variable', run.variables)}
      <dt>Started</dt>
      <dd className="mono">{run.started_at}</dd>
      <dt>Run</dt>
      <dd className="mono">{run.id}</dd>
    </dl>
  );
}
