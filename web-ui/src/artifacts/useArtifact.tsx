import { TextInput } from '@mantine/core';
import { useState } from 'react';
import type { Stored } from '../api/applications';
import { api, ifMatch } from '../api/client';
import { useMay } from '../api/session';
import { getIn, isObject, setIn } from '../document/json';
import { withFittingKeys } from '../document/ports';
import { namesIn, type Application, type JsonObject, type Port, type Section } from '../document/types';
import { useDraft } from '../forms/useDraft';
import { abilityFor, KINDS } from './kinds';

/** The draft of one artifact. Without `existing` it is a new one, and has a field for its name. */
export function useArtifact(stored: Stored, section: Section, existing?: string, preset?: JsonObject) {
  const [typed, setTyped] = useState('');
  const app = stored.document.application;
  const wanted = typed.trim();
  // Once it is sent, the one that has its name is itself. If someone else was quicker, the save finds the conflict.
  const [sent, setSent] = useState<string>();
  const nameProblem = existing || wanted === sent ? undefined : problemOfName(wanted, stored.document, section);
  // The rest of the form is checked while the name is still wanting.
  const name = existing ?? (nameProblem ? 'Unnamed' : wanted);
  const { fresh } = KINDS[section];
  const draft = useDraft(stored, {
    place: [section, name],
    readOnly: !useMay()(abilityFor(section), app),
    fresh: existing ? undefined : isObject(fresh) ? { ...fresh, ...preset } : fresh,
    read: (document) => getIn(document, [section, name]),
    write: (document, value) =>
      setIn(
        document,
        [section, name],
        section === 'ports' && value ? withFittingKeys(value as Port) : value,
      ) as Application,
    save: (document, revision) =>
      api.PUT('/api/v1/applications/{app}/artifacts/{kind}/{name}', {
        params: { path: { app, kind: section, name }, header: ifMatch(revision) },
        body: getIn(document, [section, name]),
      }),
  });
  const shown = wanted !== '' || draft.attempted;
  return {
    draft,
    name,
    dirty: draft.dirty || wanted !== '',
    save: (onSaved: () => void) => {
      if (nameProblem) return draft.markAttempted();
      setSent(wanted);
      draft.save(onSaved);
    },
    nameField: !existing && (
      <TextInput
        label="Name"
        aria-label="Name"
        withAsterisk
        autoFocus
        data-autofocus
        autoComplete="off"
        value={typed}
        error={shown && nameProblem}
        onChange={(event) => setTyped(event.target.value)}
      />
    ),
  };
}

export function problemOfPathName(name: string): string | undefined {
  if (name === '') return 'It needs a name.';
  // A browser reads . and .. in an address as steps.
  return /[/{}]|^\.\.?$/.test(name) ? 'A name has no slash or brace, and is more than dots.' : undefined;
}

const problemOfName = (name: string, document: Application, section: Section) =>
  namesIn(document, section).includes(name)
    ? `Another ${KINDS[section].singular} has this name.`
    : problemOfPathName(name);
