import { Select, Stack } from '@mantine/core';
import { useState } from 'react';
import { pipelineName } from '../document/ports';
import { namesIn, type Port } from '../document/types';
import { useForm } from '../forms/form';
import { Card } from '../ui/Page';
import { Report } from './Report';
import { LatestButton, NotYet, SampleInput } from './SampleInput';
import { useDryRun } from './useDryRun';
import { useSample } from './useSample';

/** A port that exists only in the trial, to hold the pipeline. */
const PORT = 'The trial of a pipeline';

export function PipelineTrial() {
  const { document, name } = useForm();
  const [chosen, setChosen] = useState<string>();
  const [app, types] = [document.application, namesIn(document, 'message_types')];
  const user = Object.values<Port>(document.ports ?? {}).find((port) => pipelineName(port.solicit) === name);
  const type = chosen ?? user?.adapter_message_type ?? types[0];
  const [sample, setSample] = useSample(app, type);
  const ports = { ...document.ports, [PORT]: { type: 'null', subscription: 'false', solicit: { pipeline: name } } };
  const trial = useDryRun(
    app,
    sample && type ? { document: { ...document, ports }, port: PORT, message_type: type, body: sample } : undefined,
  );
  if (!type) return <Card title="Try a sample">A sample needs a Message Type, and there is none yet.</Card>;
  return (
    <Card title="Try a sample" actions={<LatestButton application={app} messageType={type} onFound={setSample} />}>
      <Stack gap="xs">
        <Select
          aria-label="Message Type of the sample"
          data={types}
          value={type}
          onChange={(one) => setChosen(one ?? undefined)}
        />
        <SampleInput value={sample} onChange={setSample} />
        {trial.error && <NotYet error={trial.error} />}
        {trial.data && (
          <Report
            port={PORT}
            report={{
              ...trial.data,
              runs: trial.data.runs.map((run) => ({
                ...run,
                steps: run.steps.filter((step) => step.stage === 'Pipeline' || step.error),
              })),
            }}
            firstBody
          />
        )}
      </Stack>
    </Card>
  );
}
