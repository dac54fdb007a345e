import { Button, Progress } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { api, data } from '../api/client';
import { useMay } from '../api/session';
import type { Search } from '../shell/navigation';
import { announce, Dialog } from '../ui/Dialog';
import { counted } from '../ui/format';
import { Loaded } from '../ui/Loaded';
import { withFilter } from './filter';

type Verb = 'resume' | 'terminate';

export function BulkButtons({ filter, canResume }: { filter: Search; canResume: boolean }) {
  const [asked, setAsked] = useState<{ verb: Verb; filter: Search }>();
  if (!useMay()('operate', filter.application ?? '')) return null;
  return (
    <>
      {canResume && (
        <Button variant="default" h={28} onClick={() => setAsked({ verb: 'resume', filter })}>
          Resume all
        </Button>
      )}
      <Button variant="default" h={28} onClick={() => setAsked({ verb: 'terminate', filter })}>
        Terminate all
      </Button>
      {asked && <BulkDialog {...asked} onClose={() => setAsked(undefined)} />}
    </>
  );
}

function BulkDialog({ verb, filter, onClose }: { verb: Verb; filter: Search; onClose: () => void }) {
  const [total, setTotal] = useState<number>();
  const left = useQuery({
    queryKey: ['count', filter],
    queryFn: async () => (await data(api.GET('/api/v1/runs/count', withFilter(filter)))).count,
    refetchInterval: total === undefined ? 2000 : 500,
    gcTime: 0,
  });
  const act = () => {
    setTotal(left.data);
    return data(api.POST(`/api/v1/runs/${verb}`, withFilter(filter))).finally(() => setTotal(undefined));
  };
  const label = verb === 'resume' ? 'Resume' : 'Terminate';
  const effect =
    verb === 'resume'
      ? 'will start again at the step that failed, with today’s configuration.'
      : 'will be given up, and never delivered.';
  return (
    <Dialog
      title={`${label} these runs?`}
      verb={label}
      danger={verb === 'terminate'}
      disabled={!left.data}
      action={act}
      onClose={onClose}
      onDone={({ count }) => announce(`${label}d ${counted(count, 'run')}.`)}
    >
      <Loaded query={left}>
        {(count) =>
          total === undefined ? (
            <p>
              <strong>{counted(count, 'run')}</strong> of {filter.application} {effect}
            </p>
          ) : (
            <>
              <p role="status">{counted(count, 'run')} to go.</p>
              <Progress aria-label="Progress" value={Math.max(0, 100 * (1 - count / total))} />
            </>
          )
        }
      </Loaded>
    </Dialog>
  );
}
