import { Button, Group, Modal, Stack } from '@mantine/core';
import { useHotkeys } from '@mantine/hooks';
import { useBlocker } from '@tanstack/react-router';
import { useEffect } from 'react';
import { cache, Refusal } from '../api/client';
import { toYaml } from '../document/yaml';
import { Diff } from '../ui/Diff';
import { Failure, ProblemList } from '../ui/Notice';
import { placeInForm, revealProblem } from './problems';
import { Conflict, type Draft } from './useDraft';

export function SaveButtons({
  draft,
  dirty,
  onSave,
  isNew,
}: {
  draft: Draft;
  dirty: boolean;
  onSave: () => void;
  isNew?: boolean;
}) {
  const savable = !draft.form.readOnly && (dirty || isNew);
  const save = () => {
    if (savable && !draft.saving && !document.querySelector('[role=dialog]')) onSave();
  };
  useHotkeys([['mod+S', save]], [], true);
  if (draft.form.readOnly)
    return (
      <span className="pill" data-tone="plain">
        Read only
      </span>
    );
  return (
    <>
      {dirty && (
        <span className="pill" data-tone="warn" style={{ order: -1 }}>
          Unsaved changes
        </span>
      )}
      {dirty && !isNew && (
        <Button variant="default" onClick={draft.discard}>
          Discard
        </Button>
      )}
      <Button onClick={onSave} disabled={!savable} loading={draft.saving} title="Ctrl S">
        Save
      </Button>
    </>
  );
}

/** Why the save did not happen. */
export function SaveTrouble({ draft, onSaved }: { draft: Draft; onSaved: () => void }) {
  const { error, listed, attempts, saving, form } = draft;
  useEffect(() => {
    if (attempts > 0 && !saving) revealProblem();
  }, [attempts, saving]);
  if (error instanceof Conflict) return <ConflictDialog draft={draft} conflict={error} onSaved={onSaved} />;
  if (error && !(error instanceof Refusal && error.problems.length > 0)) return <Failure error={error} />;
  return (
    listed.length > 0 && <ProblemList problems={listed.map((one) => ({ ...one, path: placeInForm(one, form.name) }))} />
  );
}

function ConflictDialog({ draft, conflict, onSaved }: { draft: Draft; conflict: Conflict; onSaved: () => void }) {
  const takeTheirs = () => void cache.invalidateQueries({ queryKey: ['application'] }).then(draft.discard);
  const theirs = conflict.theirs === undefined ? 'They removed it' : 'What they changed';
  return (
    <Modal opened onClose={draft.dismissError} title="Someone else has changed this" size="lg">
      <Stack gap="sm">
        <p>It was saved by someone else after you began. Nothing of yours has been saved yet.</p>
        <strong>{theirs}</strong>
        <Diff label={theirs} before={toYaml(draft.base)} after={toYaml(conflict.theirs)} />
        <strong>What you changed</strong>
        <Diff label="What you changed" before={toYaml(draft.base)} after={toYaml(draft.value)} />
        <Group justify="end" gap={8} className="dialog-foot">
          <Button variant="default" onClick={draft.dismissError}>
            Keep editing
          </Button>
          <Button variant="default" onClick={takeTheirs}>
            Discard mine
          </Button>
          <Button color="red" onClick={() => draft.save(onSaved, conflict)}>
            Overwrite theirs
          </Button>
        </Group>
      </Stack>
    </Modal>
  );
}

export function LeaveWarning({ when }: { when: boolean }) {
  const blocker = useBlocker({
    shouldBlockFn: ({ current, next }) =>
      current.pathname !== next.pathname || applicationOf(current) !== applicationOf(next),
    disabled: !when,
    withResolver: true,
  });
  return (
    <Modal
      opened={blocker.status === 'blocked'}
      onClose={() => blocker.reset?.()}
      title="Leave without saving?"
      zIndex={240}
    >
      <p>Your changes here have not been saved.</p>
      <Group justify="end" gap={8} mt="md" className="dialog-foot">
        <Button variant="default" onClick={blocker.reset} data-autofocus>
          Keep editing
        </Button>
        <Button color="red" onClick={blocker.proceed}>
          Discard and leave
        </Button>
      </Group>
    </Modal>
  );
}

const applicationOf = (place: { search: unknown }) => (place.search as { app?: string }).app;
