import { Select, Stack } from '@mantine/core';
import { BodyView } from '../code/BodyView';
import { namesIn, type MapDefinition } from '../document/types';
import { useForm } from '../forms/form';
import { Notice, Prose } from '../ui/Notice';
import { Card } from '../ui/Page';
import { LatestButton, NotYet, SampleInput } from './SampleInput';
import { useDryRun } from './useDryRun';
import { useSample, useSampleType } from './useSample';

/** A port that exists only in the trial, to hold the map. */
const PORT = 'The trial of a map';

export function MapTrial() {
  const { document, name, get } = useForm();
  const { source } = get([]) as MapDefinition;
  const [chosen, choose] = useSampleType(document);
  const types = namesIn(document, 'message_types');
  const type = source ?? chosen;
  const [sample, setSample] = useSample(document.application, type);
  const ports = {
    ...document.ports,
    [PORT]: { type: 'null', subscription: 'false', solicit: { map: { universal: name } } },
  };
  const trial = useDryRun(
    document.application,
    sample && type ? { document: { ...document, ports }, port: PORT, message_type: type, body: sample } : undefined,
  );
  const steps = trial.data?.runs[0]?.steps ?? [];
  const [error, result] = [steps.find((step) => step.error)?.error, steps.findLast((step) => step.body)?.body];
  return (
    <>
      <Card
        title={source ? `Sample ${source}` : 'Sample'}
        actions={<LatestButton application={document.application} messageType={type} onFound={setSample} />}
      >
        <Stack gap="xs">
          {!source && types.length > 0 && (
            <Select aria-label="Message Type of the sample" data={types} value={type} onChange={choose} />
          )}
          <SampleInput value={sample} onChange={setSample} />
        </Stack>
      </Card>
      <Card title="Result">
        {trial.error ? (
          <NotYet error={trial.error} />
        ) : error ? (
          <Notice tone="bad">
            <Prose text={error} />
          </Notice>
        ) : result ? (
          <BodyView label="Result of the map" text={result.text} maxHeight="40vh" />
        ) : (
          <p className="dim">It follows the code and the sample as you type.</p>
        )}
      </Card>
    </>
  );
}
