import { Group, Stack } from '@mantine/core';
import { Fragment } from 'react';
import type { Api } from '../api/client';
import { BodyView } from '../code/BodyView';
import { asText } from '../document/json';
import { counted } from '../ui/format';
import { Prose } from '../ui/Notice';
import { RunStatus } from '../ui/Status';

const MOST_RUNS = 8;

/** The steps that a dry run took through `port`, and what followed. */
export function Report({
  report,
  port,
  firstBody,
}: {
  report: Api['DryRunReport'];
  port: string;
  firstBody?: boolean;
}) {
  const own = report.runs.filter((run) => run.port === port);
  const ids = new Set(own.map((run) => run.id));
  const items = own.filter((run) => ids.has(run.parent_id ?? ''));
  const item = items.find((run) => run.error) ?? items[0];
  const shown = [...own.filter((run) => !ids.has(run.parent_id ?? '')).slice(0, 2), ...(item ? [item] : [])];
  const others = report.runs.filter((run) => run.port !== port);
  return (
    <Stack gap="sm" mt={6} role="group" aria-label="What would happen">
      {shown.map((run) => (
        <Fragment key={run.id}>
          {run === item && <h3 className="eyebrow">{run.error ? 'An item that fails' : 'The first item'}</h3>}
          <Steps run={run} firstBody={firstBody || run === item} />
        </Fragment>
      ))}
      {own.length > shown.length && <p className="dim">And {counted(own.length - shown.length, 'more run')}.</p>}
      {others.length > 0 && <h3 className="eyebrow">And then</h3>}
      {others.slice(0, MOST_RUNS).map((run) => (
        <Group key={run.id} justify="space-between" wrap="nowrap" title={run.error ?? run.destination ?? undefined}>
          <span className="clip">{run.port}</span>
          <RunStatus status={run.status} />
        </Group>
      ))}
      {report.answer && (
        <>
          <h3 className="eyebrow">The caller gets</h3>
          <BodyView label="The answer" text={report.answer.text} maxHeight="200px" />
        </>
      )}
    </Stack>
  );
}

/** The first body is left out when it is the sample itself. */
function Steps({ run, firstBody }: { run: Api['TriedRun']; firstBody: boolean }) {
  const values = (prefix: string, all: Record<string, unknown>) =>
    Object.entries(all).map(([key, value]) => `${prefix}${key} = ${asText(value).slice(0, 80)}`);
  return (
    <ol className="stages tried">
      {run.steps.map((step, at) => {
        const before = values('Variable.', run.steps[at - 1]?.variables ?? {});
        const facts = [
          ...values('Variable.', step.variables).filter((one) => !before.includes(one)),
          ...(step.stage === 'Publish' ? values('Promoted.', run.promoted) : []),
          ...(step.stage === 'Adapter' && at > 0 && step.detail ? values('', run.settings) : []),
        ];
        const changed =
          (at > 0 || firstBody) &&
          step.body &&
          step.body.text !== run.steps.slice(0, at).findLast((one) => one.body)?.body?.text;
        return (
          <li key={at}>
            <span className="stage-mark" data-tone={step.error ? 'bad' : 'good'}>
              {at + 1}
            </span>
            <p>
              <strong>{step.stage}</strong> <span className="dim">{step.detail ?? step.message_type}</span>
            </p>
            {facts.map((fact) => (
              <code key={fact} className="dim">
                {fact}
              </code>
            ))}
            {step.error && (
              <p className="problem">
                <Prose text={step.error} />
              </p>
            )}
            {changed && <BodyView label={`Body after ${step.stage}`} text={step.body?.text ?? ''} maxHeight="200px" />}
          </li>
        );
      })}
    </ol>
  );
}
