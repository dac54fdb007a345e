import { Button, Group, Select, Stack } from '@mantine/core';
import { useState } from 'react';
import type { Api } from '../api/client';
import { BodyView } from '../code/BodyView';
import { CodeEditor } from '../code/CodeEditor';
import { wiringOf } from '../diagram/graph';
import { asText } from '../document/json';
import { isTwoWay } from '../document/ports';
import { namesIn, type Port } from '../document/types';
import { useForm } from '../forms/form';
import { Notice, Prose } from '../ui/Notice';
import { Card } from '../ui/Page';
import { RunStatus } from '../ui/Status';
import { LatestButton, NotYet, SampleInput } from './SampleInput';
import { useDryRun } from './useDryRun';
import { useSample } from './useSample';

const MOST_RUNS = 8;

/** Takes a sample through the port as it stands in the form. */
export function PortTrial() {
  const { document, name, get } = useForm();
  const port = get([]) as Port;
  const [chosen, setChosen] = useState<string>();
  const [context, setContext] = useState<string>();
  const [reply, setReply] = useState('');
  const [app, receives, types] = [document.application, port.type === 'receive', namesIn(document, 'message_types')];
  const type = receives
    ? port.adapter_message_type
    : (chosen ?? wiringOf(document).find((one) => one.name === name)?.takes[0] ?? types[0]);
  const [sample, setSample] = useSample(app, type);
  const replies = port.type === 'send' && isTwoWay(port);
  const request =
    sample || context
      ? { document, body: sample, context: pairsIn(context ?? ''), message_type: receives ? undefined : type }
      : undefined;
  const trial = useDryRun(
    app,
    request && { ...request, port: name, replies: replies ? { [name]: { body: reply } } : {} },
  );
  const routed = useDryRun(app, receives ? undefined : request).data;
  return (
    <Card title="Try a sample" actions={<LatestButton application={app} messageType={type} onFound={setSample} />}>
      <Stack gap="xs">
        {!receives && types.length > 0 && (
          <Select
            aria-label="Message Type of the sample"
            data={types}
            value={type}
            onChange={(one) => setChosen(one ?? undefined)}
          />
        )}
        <SampleInput value={sample} onChange={setSample} />
        {replies && (
          <CodeEditor
            label="Sample reply"
            lines={2}
            value={reply}
            onChange={setReply}
            placeholder="What the destination would answer"
          />
        )}
        {context !== undefined && (
          <CodeEditor
            label="Context of the sample"
            lines={2}
            value={context}
            onChange={setContext}
            placeholder="Header.X-Channel: web"
          />
        )}
        <Group justify="space-between" wrap="nowrap">
          <p className="dim small">It runs as the form stands. Nothing is sent.</p>
          {context === undefined && (
            <Button variant="default" h={24} px={8} fz="xs" flex="none" onClick={() => setContext('')}>
              Set context
            </Button>
          )}
        </Group>
        {trial.error && <NotYet error={trial.error} />}
        {routed && !routed.runs.some((run) => run.port === name) && (
          <Notice tone="warn">The subscription does not take this sample. If it did:</Notice>
        )}
        {trial.data && <Report report={trial.data} port={name} />}
      </Stack>
    </Card>
  );
}

const pairsIn = (lines: string) =>
  Object.fromEntries(
    [...lines.matchAll(/^ *(?:Context\.)?([^:\n]+?) *: *(.*)$/gm)].map(([, key = '', value = '']) => [key, value]),
  );

function Report({ report, port }: { report: Api['DryRunReport']; port: string }) {
  const own = report.runs.filter((run) => run.port === port);
  const others = report.runs.filter((run) => run.port !== port);
  return (
    <Stack gap="sm" mt={6} role="group" aria-label="What would happen">
      {own.slice(0, 2).map((run) => (
        <Steps key={run.id} run={run} />
      ))}
      {own.length > 2 && <p className="dim">{own.length - 2} more runs of this port follow.</p>}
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

function Steps({ run }: { run: Api['TriedRun'] }) {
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
          at > 0 && step.body && step.body.text !== run.steps.slice(0, at).findLast((one) => one.body)?.body?.text;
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
