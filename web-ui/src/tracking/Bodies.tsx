import { ActionIcon, Group, SegmentedControl, Stack } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { Download } from 'lucide-react';
import { useState } from 'react';
import type { Api } from '../api/client';
import { BodyView } from '../code/BodyView';
import { pretty } from '../code/pretty';
import { Diff } from '../ui/Diff';
import { Loaded } from '../ui/Loaded';
import { Notice } from '../ui/Notice';
import { bodyAddress, bodyQuery } from './body';

interface Props {
  run: Api['RunWithSteps'];
  step: number;
}

/** The latest step, up to this one, whose body was kept. */
function keptAt({ steps }: Props['run'], step: number): number | undefined {
  const at = steps.findLastIndex((one, at) => at <= step && one.has_body);
  return at < 0 ? undefined : at;
}

export function BodyAtStep({ run, step }: Props) {
  const at = keptAt(run, step);
  const body = useQuery(bodyQuery(run, at));
  const [view, setView] = useState('Formatted');
  return (
    <Loaded query={body}>
      {(body) =>
        !body ? (
          <Notice tone="plain">
            No body was kept. Set the tracking level of the port or its Application to “Enabled with body” to keep those
            of completed runs.
          </Notice>
        ) : (
          <Stack gap={8}>
            <Group gap={6}>
              <span className="dim small" style={{ flex: 1 }}>
                {at === undefined ? 'As it is held' : `At ${run.steps[at]?.stage}`}
              </span>
              <SegmentedControl
                aria-label="How the body is shown"
                data={['Formatted', 'Raw']}
                value={view}
                onChange={setView}
              />
              <ActionIcon
                component="a"
                href={bodyAddress(run.id, at)}
                download={run.id}
                aria-label="Download the body"
                title="Download"
              >
                <Download size={15} />
              </ActionIcon>
            </Group>
            {(body.binary || body.cut) && (
              <Notice tone="info">
                {body.binary
                  ? 'This is not text, so its first bytes are shown in hex.'
                  : 'Only the first 1 MiB is shown.'}{' '}
                Download it for the whole.
              </Notice>
            )}
            <BodyView label="Body" text={body.text} raw={view === 'Raw'} cut={body.cut} />
          </Stack>
        )
      }
    </Loaded>
  );
}

export function ChangesAtStep({ run, step }: Props) {
  const to = keptAt(run, step);
  const from = keptAt(run, (to ?? 0) - 1);
  if (to === undefined || from === undefined)
    return (
      <Notice tone="plain">This run kept no earlier body to compare with. Choose a later step, such as a Map.</Notice>
    );
  return <Changes run={run} from={from} to={to} />;
}

function Changes({ run, from, to }: { run: Props['run']; from: number; to: number }) {
  const [before, after] = [useQuery(bodyQuery(run, from)), useQuery(bodyQuery(run, to))];
  const both = before.isSuccess && after.isSuccess ? ([before.data, after.data] as const) : undefined;
  return (
    <Loaded query={{ data: both, error: before.error ?? after.error }}>
      {([before, after]) => (
        <Stack gap={8}>
          <span className="dim small">
            From {run.steps[from]?.stage} to {run.steps[to]?.stage}
          </span>
          {before?.cut || after?.cut ? (
            <Notice tone="plain">These bodies are too large to compare here.</Notice>
          ) : (
            <Diff label="Changes to the body" before={pretty(before?.text ?? '')} after={pretty(after?.text ?? '')} />
          )}
        </Stack>
      )}
    </Loaded>
  );
}
