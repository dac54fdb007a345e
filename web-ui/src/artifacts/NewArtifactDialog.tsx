import { Button, Group, Modal, Stack } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { applicationQuery, type Stored } from '../api/applications';
import type { JsonObject, Section } from '../document/types';
import { FormContext } from '../forms/form';
import { SaveTrouble } from '../forms/Saving';
import { useFocusReturn } from '../ui/Dialog';
import { ArtifactForm } from './ArtifactForm';
import { KINDS } from './kinds';
import { useArtifact } from './useArtifact';

interface Props {
  application: string;
  section: Section;
  preset?: JsonObject;
  onSaved: (name: string) => void;
  onClose: () => void;
}

/** Makes an artifact from within the form that needs it. */
export function NewArtifactDialog(props: Props) {
  const stored = useQuery(applicationQuery(props.application)).data;
  useFocusReturn();
  return stored && <Opened {...props} stored={stored} />;
}

function Opened({ stored, section, preset, onSaved, onClose }: Props & { stored: Stored }) {
  const { draft, name, dirty, nameField, save } = useArtifact(stored, section, undefined, preset);
  const [warned, setWarned] = useState(false);
  const done = () => {
    onSaved(name);
    onClose();
  };
  const wide = section === 'message_types' || section === 'maps' || section === 'pipelines';
  // Escape also closes a list or a completion, so it must not throw the form away.
  return (
    <Modal
      opened
      onClose={() => (dirty ? setWarned(true) : onClose())}
      closeOnEscape={false}
      title={`New ${KINDS[section].singular}`}
      size={wide ? 1120 : 720}
    >
      <Stack>
        <SaveTrouble draft={draft} onSaved={done} />
        <FormContext value={draft.form}>
          <ArtifactForm section={section} nameField={nameField} />
        </FormContext>
        <Group justify="end" gap={8} className="dialog-foot">
          {warned && (
            <span className="pill" data-tone="warn" role="status">
              Save this, or cancel to discard it
            </span>
          )}
          <Button variant="default" onClick={onClose}>
            Cancel
          </Button>
          <Button onClick={() => save(done)} loading={draft.saving}>
            Save
          </Button>
        </Group>
      </Stack>
    </Modal>
  );
}
