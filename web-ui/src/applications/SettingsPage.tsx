import { Button, Group, Stack, TextInput } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { Download, Upload } from 'lucide-react';
import { useState } from 'react';
import { applicationQuery, useCatalogue, type Stored } from '../api/applications';
import { api, ifMatch } from '../api/client';
import { useCaller, useMay } from '../api/session';
import { CodeEditor } from '../code/CodeEditor';
import { keepKeys } from '../document/json';
import { SECTIONS, type Application, type JsonObject } from '../document/types';
import { writeApplicationFile } from '../document/yaml';
import { Fields } from '../forms/Field';
import { FormContext } from '../forms/form';
import { LeaveWarning, SaveButtons, SaveTrouble } from '../forms/Saving';
import { resolve } from '../forms/schema';
import { useDraft } from '../forms/useDraft';
import { useNavigation } from '../shell/navigation';
import { announce, Dialog } from '../ui/Dialog';
import { download } from '../ui/download';
import { Loaded } from '../ui/Loaded';
import { Card, Page } from '../ui/Page';
import { ImportDialog } from './ImportDialog';
import { OneApplication } from './OneApplication';

/** The keys that have pages of their own, or cannot change. */
const ELSEWHERE: string[] = ['application', ...SECTIONS];

export function SettingsPage() {
  return <OneApplication title="Settings">{(app) => <Settings key={app} app={app} />}</OneApplication>;
}

function Settings({ app }: { app: string }) {
  return <Loaded query={useQuery(applicationQuery(app))}>{(stored) => <Editor stored={stored} />}</Loaded>;
}

function Editor({ stored }: { stored: Stored }) {
  const app = stored.document.application;
  const draft = useDraft(stored, {
    place: [],
    readOnly: !useMay()('contribute', app),
    read: (document) => keepKeys(document, (key) => !ELSEWHERE.includes(key)),
    write: (document, own) => ({
      application: app,
      ...(own as JsonObject),
      ...keepKeys(document, (key) => ELSEWHERE.includes(key)),
    }),
    save: (body, revision) =>
      api.PUT('/api/v1/applications/{app}', { params: { path: { app }, header: ifMatch(revision) }, body }),
  });
  const done = () => announce('The settings are saved.');
  return (
    <Page
      title="Settings"
      about={`${app}, revision ${stored.revision}`}
      actions={<SaveButtons draft={draft} dirty={draft.dirty} onSave={() => draft.save(done)} />}
    >
      <SaveTrouble draft={draft} onSaved={done} />
      <div className="split" data-even>
        <Stack>
          <Card title="General">
            <FormContext value={draft.form}>
              <Fields path={[]} schema={resolve(useCatalogue().application)} except={ELSEWHERE} />
            </FormContext>
          </Card>
          {useCaller().rights.administrator && <Deletion stored={stored} />}
        </Stack>
        <AsFile document={stored.document} mayImport={!draft.form.readOnly} />
      </div>
      <LeaveWarning when={draft.dirty} />
    </Page>
  );
}

function AsFile({ document: application, mayImport }: { document: Application; mayImport: boolean }) {
  const [importing, setImporting] = useState(false);
  const text = writeApplicationFile(application);
  return (
    <Card
      title="As a file, without its secrets"
      actions={
        <Group gap={6} wrap="nowrap">
          {mayImport && (
            <Button variant="default" h={28} leftSection={<Upload size={14} />} onClick={() => setImporting(true)}>
              Import
            </Button>
          )}
          <Button
            variant="default"
            h={28}
            leftSection={<Download size={14} />}
            onClick={() => download(`${application.application}.yaml`, text)}
          >
            Export
          </Button>
        </Group>
      }
    >
      <CodeEditor
        label="The Application as YAML"
        language="yaml"
        lines={8}
        maxHeight="calc(100vh - 240px)"
        value={text}
      />
      {importing && <ImportDialog onClose={() => setImporting(false)} />}
    </Card>
  );
}

function Deletion({ stored }: { stored: Stored }) {
  const [typed, setTyped] = useState<string>();
  const { leave } = useNavigation();
  const app = stored.document.application;
  const remove = async () => {
    await api.DELETE('/api/v1/applications/{app}', { params: { path: { app }, header: ifMatch(stored.revision) } });
    leave({ to: '/applications', search: { app: undefined } });
  };
  return (
    <Card title="Delete this Application">
      <Group justify="space-between" wrap="nowrap">
        <p className="dim">Its ports stop at once. It is refused while any run is waiting or held.</p>
        <Button variant="default" c="var(--bad)" flex="none" onClick={() => setTyped('')}>
          Delete
        </Button>
      </Group>
      {typed !== undefined && (
        <Dialog
          title={`Delete ${app}?`}
          verb="Delete"
          danger
          disabled={typed !== app}
          action={remove}
          onClose={() => setTyped(undefined)}
        >
          <TextInput
            label="Type its name to confirm"
            data-autofocus
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
        </Dialog>
      )}
    </Card>
  );
}
