import { Button, Group, Modal, Stack } from '@mantine/core';
import { useDisclosure } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import { RotateCw } from 'lucide-react';
import { api, data, type Api } from '../api/client';
import { useMay } from '../api/session';
import { pretty } from '../code/pretty';
import type { Application } from '../document/types';
import { Diff } from '../ui/Diff';
import { counted } from '../ui/format';
import { Loaded } from '../ui/Loaded';
import { Notice } from '../ui/Notice';
import { Time } from '../ui/Status';

const MOST_SHOWN = 20;

interface Props {
  application: string;
  /** What is compared with the current revision. */
  document: () => Application | Promise<Application>;
}

export function ReplayButton({ height, ...props }: Props & { height?: number }) {
  const [opened, { open, close }] = useDisclosure();
  const may = useMay();
  if (!may('contribute', props.application) || !may('bodies', props.application)) return null;
  return (
    <>
      <Button
        variant="default"
        h={height ?? 32}
        leftSection={<RotateCw size={14} />}
        title="See what this would have done to recent messages"
        onClick={open}
      >
        Replay
      </Button>
      <Modal opened={opened} onClose={close} title="Replay of recent messages" size={820}>
        {opened && <Report {...props} />}
      </Modal>
    </>
  );
}

function Report({ application: app, document }: Props) {
  const replay = useQuery({
    queryKey: ['replay', app],
    queryFn: async () =>
      data(
        api.POST('/api/v1/applications/{app}/replay', {
          params: { path: { app } },
          body: { document: await document() },
        }),
      ),
    gcTime: 0,
    staleTime: Infinity,
    meta: { trial: true },
  });
  return (
    <Loaded query={replay}>
      {({ replayed, changed, without_body, cut_short, ports_without_reply, messages }) => (
        <Stack gap="sm">
          <Notice tone={changed > 0 ? 'warn' : replayed > 0 ? 'good' : 'plain'}>
            {replayed === 0
              ? 'There is no tracked message to replay.'
              : `${changed || 'None'} of ${counted(replayed, 'message')} would have gone differently. Nothing was sent.`}
          </Notice>
          {without_body > 0 && (
            <p className="dim">
              {counted(without_body, 'message')} had no body kept. The tracking level “Enabled with body” keeps them.
            </p>
          )}
          {cut_short > 0 && <p className="dim">{counted(cut_short, 'message')} made too many runs to replay whole.</p>}
          {ports_without_reply.length > 0 && (
            <p className="dim">With no reply on record, these got an empty one: {ports_without_reply.join(', ')}.</p>
          )}
          {messages.slice(0, MOST_SHOWN).map((message, at) => (
            <Stack key={at} gap={6} className="nested">
              <span className="dim">
                From {message.port} at <Time at={message.received_at} /> · <code>{message.flow_id}</code>
              </span>
              {message.changes.map(({ port, before, after }, at) => (
                <Stack key={at} gap={6}>
                  <Group gap={8}>
                    <strong>{port}</strong>
                    <span className="pill" data-tone={!before ? 'good' : !after ? 'bad' : 'info'}>
                      {!before ? 'Would get it' : !after ? 'Would not get it' : 'Would differ'}
                    </span>
                  </Group>
                  <Diff label={`Changes at ${port}`} before={describe(before)} after={describe(after)} />
                </Stack>
              ))}
            </Stack>
          ))}
          {changed > MOST_SHOWN && <p className="dim">{changed - MOST_SHOWN} more are not shown.</p>}
        </Stack>
      )}
    </Loaded>
  );
}

function describe(effect: Api['Effect'] | null): string {
  if (!effect) return '';
  const { status, error, destination, settings, body } = effect;
  const facts = Object.entries({ status, error, destination, ...settings }).filter(([, value]) => value);
  return [...facts.map(([key, value]) => `${key}: ${value}`), pretty(body?.text ?? '')].join('\n');
}
