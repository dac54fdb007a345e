import { Button, FileButton, Group, PasswordInput, Textarea, TextInput } from '@mantine/core';
import { skipToken, useMutation, useQuery } from '@tanstack/react-query';
import { FolderOpen, PackageOpen } from 'lucide-react';
import { useState } from 'react';
import { applicationsQuery, useApplicationNames } from '../api/applications';
import { api, cache, ifMatch, type Api } from '../api/client';
import { problemOfPathName } from '../artifacts/useArtifact';
import { namesIn, type Application } from '../document/types';
import { Link } from '../shell/navigation';
import { announce, Dialog } from '../ui/Dialog';
import { Empty } from '../ui/Empty';
import { counted } from '../ui/format';
import { Failure, Notice } from '../ui/Notice';
import { Card, Page } from '../ui/Page';
import { Rows } from '../ui/Rows';
import { ImportReport } from './ImportReport';
import { convert, describeSecret, withSecrets, type Conversion } from './upload';

/** It stays while the user works through the report in other pages. `added` has the name that each was given. */
type Kept = Conversion & { added: Record<string, string> };
const KEPT = ['conversion'];

export function BizTalkPage() {
  const kept = useQuery<Kept>({ queryKey: KEPT, queryFn: skipToken, gcTime: Infinity, meta: { trial: true } }).data;
  const upload = useMutation({
    mutationFn: convert,
    onSuccess: (conversion) => cache.setQueryData<Kept>(KEPT, { ...conversion, added: {} }),
    meta: { showsError: true, changesNothing: true },
  });
  const choose = (
    <FileButton
      key={upload.submittedAt}
      multiple
      inputProps={{ webkitdirectory: '', 'aria-label': 'BizTalk folder' }}
      onChange={(files) => files.length > 0 && upload.mutate(files)}
    >
      {(props) => (
        <Button
          {...props}
          variant={kept ? 'default' : 'filled'}
          leftSection={<FolderOpen size={15} />}
          loading={upload.isPending}
        >
          {kept ? 'Choose another folder' : 'Choose a folder'}
        </Button>
      )}
    </FileButton>
  );
  return (
    <Page
      title="Import from BizTalk"
      parent={{ to: '/applications', label: 'Applications' }}
      about={kept && `From ${kept.folder}. Nothing is saved until you add an Application.`}
      actions={kept && choose}
    >
      <Failure error={upload.error} />
      {kept ? (
        <>
          <Applications kept={kept} />
          <ImportReport conversion={kept} />
        </>
      ) : (
        <Empty
          icon={PackageOpen}
          title="Bring a BizTalk application along"
          text="Put its exported bindings and its built project sources in one folder. You get a report on every port, schema, map and pipeline before anything is saved."
        >
          {choose}
        </Empty>
      )}
    </Page>
  );
}

function Applications({ kept }: { kept: Kept }) {
  const [adding, setAdding] = useState<Api['ImportedApplication']>();
  if (kept.applications.length === 0)
    return <Notice tone="warn">This folder has no binding file and no BizTalk project that could be read.</Notice>;
  const contents = (document: Application) =>
    [
      counted(namesIn(document, 'ports').length, 'port'),
      counted(namesIn(document, 'message_types').length, 'Message Type'),
      counted(namesIn(document, 'maps').length, 'map'),
      counted(namesIn(document, 'pipelines').length, 'pipeline'),
    ].join(' · ');
  const action = (one: Api['ImportedApplication']) => {
    const app = kept.added[one.name];
    return app ? (
      <Group gap={8} wrap="nowrap" justify="end">
        <span className="pill" data-tone="good">
          Added
        </span>
        <Button component={Link} to="/diagram" search={{ app }} variant="default" h={26}>
          Open {app}
        </Button>
      </Group>
    ) : (
      <Button h={26} aria-label={`Add ${one.name}`} onClick={() => setAdding(one)}>
        Add
      </Button>
    );
  };
  return (
    <Card title="Applications" flush>
      <Rows
        label="Converted Applications"
        rows={kept.applications}
        rowKey={(one) => one.name}
        columns={[
          { title: 'Name', cell: (one) => <strong>{one.name}</strong> },
          { title: 'Contents', fit: 'rest', cell: (one) => contents(one.document as Application) },
          { title: 'Actions', fit: 'end', cell: action },
        ]}
      />
      {adding && <AddDialog imported={adding} onClose={() => setAdding(undefined)} />}
    </Card>
  );
}

function AddDialog({ imported, onClose }: { imported: Api['ImportedApplication']; onClose: () => void }) {
  const [typed, setTyped] = useState(imported.name);
  const [secrets, setSecrets] = useState<Record<string, string>>({});
  const [taken] = useState(useApplicationNames());
  const app = typed.trim();
  const problem = taken.includes(app) ? 'Another Application has this name.' : problemOfPathName(app);
  const add = async () => {
    const body = { ...withSecrets(imported.document as Application, secrets), application: app };
    await api.PUT('/api/v1/applications/{app}', { params: { path: { app }, header: ifMatch(0) }, body });
    await cache.fetchQuery(applicationsQuery);
    cache.setQueryData<Kept>(KEPT, (kept) => kept && { ...kept, added: { ...kept.added, [imported.name]: app } });
    announce(`${app} is added.`);
  };
  return (
    <Dialog
      title={`Add ${imported.name}`}
      verb="Add"
      size={520}
      disabled={!!problem || imported.environment.some((name) => !secrets[name])}
      keepOnEscape={Object.keys(secrets).length > 0}
      action={add}
      onClose={onClose}
    >
      <p>Its receive ports are stopped, so nothing is taken in until you start them.</p>
      <TextInput
        label="Name"
        data-autofocus
        value={typed}
        error={problem}
        onChange={(event) => setTyped(event.target.value)}
      />
      {imported.environment.length > 0 && (
        <p className="dim">BizTalk exports no passwords. Give each now; you can change them under Authentications.</p>
      )}
      {imported.environment.map((name) => {
        const { label, isKey } = describeSecret(imported.document as Application, name);
        const Box = isKey ? Textarea : PasswordInput;
        return (
          <Box
            key={name}
            label={label}
            autoComplete="new-password"
            spellCheck={false}
            value={secrets[name] ?? ''}
            onChange={(event: { target: { value: string } }) => setSecrets({ ...secrets, [name]: event.target.value })}
          />
        );
      })}
    </Dialog>
  );
}
