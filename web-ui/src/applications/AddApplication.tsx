import { Button, TextInput } from '@mantine/core';
import { PackageOpen, Plus, Upload } from 'lucide-react';
import { useState } from 'react';
import { applicationsQuery, useApplicationNames } from '../api/applications';
import { api, cache, ifMatch } from '../api/client';
import { useCaller, useMay } from '../api/session';
import { problemOfPathName } from '../artifacts/useArtifact';
import { Link, useNavigation } from '../shell/navigation';
import { Dialog } from '../ui/Dialog';
import { ImportDialog } from './ImportDialog';

export const useMayAddApplications = () => useMay()('contribute', '*');

export function AddApplication() {
  const [asking, setAsking] = useState<'new' | 'import'>();
  const close = () => setAsking(undefined);
  return (
    <>
      {useCaller().rights.administrator && (
        <Button component={Link} to="/applications/biztalk" variant="default" leftSection={<PackageOpen size={15} />}>
          Import from BizTalk
        </Button>
      )}
      <Button variant="default" leftSection={<Upload size={15} />} onClick={() => setAsking('import')}>
        Import
      </Button>
      <Button leftSection={<Plus size={15} />} onClick={() => setAsking('new')}>
        New Application
      </Button>
      {asking === 'new' && <NewDialog onClose={close} />}
      {asking === 'import' && <ImportDialog onClose={close} />}
    </>
  );
}

function NewDialog({ onClose }: { onClose: () => void }) {
  const [typed, setTyped] = useState('');
  const { go } = useNavigation();
  const app = typed.trim();
  const problem = useApplicationNames().includes(app) ? 'Another Application has this name.' : problemOfPathName(app);
  const create = async () => {
    await api.PUT('/api/v1/applications/{app}', {
      params: { path: { app }, header: ifMatch(0) },
      body: { application: app },
    });
    await cache.fetchQuery(applicationsQuery);
    go({ to: '/', search: { app } });
  };
  return (
    <Dialog title="New Application" verb="Create" disabled={!!problem} action={create} onClose={onClose}>
      <TextInput
        label="Name"
        placeholder="Orders"
        data-autofocus
        value={typed}
        error={app && problem}
        onChange={(event) => setTyped(event.target.value)}
      />
    </Dialog>
  );
}
