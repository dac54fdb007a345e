import { Button, Group, Stack } from '@mantine/core';
import { useMutation, useQuery } from '@tanstack/react-query';
import { useMemo, useState } from 'react';
import { api, data, type Api } from '../api/client';
import { useMay } from '../api/session';
import { CodeEditor } from '../code/CodeEditor';
import { guessLanguage, pretty } from '../code/pretty';
import { useNavigation } from '../shell/navigation';
import { announce, Dialog } from '../ui/Dialog';
import { Diff } from '../ui/Diff';
import { Loaded } from '../ui/Loaded';
import { Notice, Prose } from '../ui/Notice';
import { isHeld } from '../ui/Status';
import { bodyQuery } from './body';

export function RunActions({ run }: { run: Api['RunWithSteps'] }) {
  const [asking, setAsking] = useState<'edit' | 'terminate' | 'resend'>();
  const [may, { setParams }] = [useMay(), useNavigation()];
  const params = { path: { run: run.id } };
  // Once it is no longer held, the page must still show this run and its newest step.
  const stay = () => setParams({ run: run.id, step: undefined });
  const resumed = () => {
    stay();
    announce('The run is resumed.');
  };
  const resume = useMutation({
    mutationFn: () => api.POST('/api/v1/runs/{run}/resume', { params, body: {} }),
    onSuccess: resumed,
  });
  if (!may('operate', run.application)) return null;
  const held = isHeld(run.status);
  const finished = !held && run.status !== 'waiting' && run.status !== 'running';
  const close = () => setAsking(undefined);
  return (
    <Group gap={6} wrap="nowrap" flex="none">
      {(held || run.status === 'waiting') && (
        <Button variant="default" onClick={() => setAsking('terminate')}>
          Terminate
        </Button>
      )}
      {held && may('bodies', run.application) && (
        <Button variant="default" onClick={() => setAsking('edit')}>
          Edit and resume
        </Button>
      )}
      {held && (
        <Button loading={resume.isPending} onClick={() => resume.mutate()}>
          Resume
        </Button>
      )}
      {finished && run.steps[0]?.has_body && (
        <Button variant="default" onClick={() => setAsking('resend')}>
          Send again
        </Button>
      )}
      {asking === 'edit' && <EditDialog run={run} onDone={resumed} onClose={close} />}
      {asking === 'terminate' && (
        <Dialog
          title="Terminate this run?"
          verb="Terminate"
          danger
          action={() => api.POST('/api/v1/runs/{run}/terminate', { params })}
          onDone={stay}
          onClose={close}
        >
          <p>Its message will not go through {run.port}. This cannot be undone.</p>
        </Dialog>
      )}
      {asking === 'resend' && (
        <Dialog
          title="Send this message again?"
          verb="Send again"
          action={() => data(api.POST('/api/v1/runs/{run}/resend', { params }))}
          onDone={() => announce('The message is on its way again.')}
          onClose={close}
        >
          <p>It goes through {run.port} once more as a new run, so its destination may get it twice.</p>
        </Dialog>
      )}
    </Group>
  );
}

function EditDialog({ run, onDone, onClose }: { run: Api['RunWithSteps']; onDone: () => void; onClose: () => void }) {
  const held = useQuery(bodyQuery(run));
  const [edited, setEdited] = useState<string>();
  const editable = !!held.data && !held.data.cut && !held.data.binary;
  const resume = () =>
    api.POST('/api/v1/runs/{run}/resume', {
      params: { path: { run: run.id } },
      body: edited === held.data?.text ? {} : { body: edited },
    });
  return (
    <Dialog
      title="Edit and resume"
      verb="Resume"
      size={820}
      disabled={!editable}
      keepOnEscape={edited !== undefined}
      action={resume}
      onDone={onDone}
      onClose={onClose}
    >
      {run.error && (
        <Notice tone="warn">
          <Prose text={run.error} />
        </Notice>
      )}
      <Loaded query={held}>
        {(body) =>
          body && editable ? (
            <BodyEditor held={body.text} text={edited ?? body.text} onChange={setEdited} />
          ) : (
            <Notice tone="plain">
              Only text of up to 1 MiB can be edited here. The API’s resume call takes a body of any size.
            </Notice>
          )
        }
      </Loaded>
    </Dialog>
  );
}

function BodyEditor({ held, text, onChange }: { held: string; text: string; onChange: (text: string) => void }) {
  const [before, after] = [useMemo(() => pretty(held), [held]), useMemo(() => pretty(text), [text])];
  return (
    <Stack gap={8}>
      <Group justify="space-between" h={26}>
        <p className="dim small">The run starts again where it failed. The original stays in its timeline.</p>
        {after !== text && (
          <Button variant="default" h={26} px={8} fz="xs" onClick={() => onChange(after)}>
            Format
          </Button>
        )}
      </Group>
      <CodeEditor
        label="Body to resume with"
        value={text}
        onChange={onChange}
        language={guessLanguage(held)}
        lines={8}
        maxHeight="40vh"
      />
      {after !== before && <Diff label="Your changes" before={before} after={after} />}
    </Stack>
  );
}
