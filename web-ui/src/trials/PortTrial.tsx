import { Button, Group, Select, Stack } from '@mantine/core';
import { useState } from 'react';
import { CodeEditor } from '../code/CodeEditor';
import { wiringOf } from '../diagram/graph';
import { isTwoWay } from '../document/ports';
import { namesIn, type Port } from '../document/types';
import { useForm } from '../forms/form';
import { Notice } from '../ui/Notice';
import { Card } from '../ui/Page';
import { Report } from './Report';
import { LatestButton, NotYet, SampleInput } from './SampleInput';
import { useDryRun } from './useDryRun';
import { useSample } from './useSample';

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
