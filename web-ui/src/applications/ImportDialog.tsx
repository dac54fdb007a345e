import { Button, FileButton, Group } from '@mantine/core';
import { useDebouncedValue } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { applicationsQuery } from '../api/applications';
import { api, cache, data, ifMatch } from '../api/client';
import { CodeEditor } from '../code/CodeEditor';
import { readApplicationFile } from '../document/yaml';
import { Differences } from '../history/Differences';
import { useNavigation } from '../shell/navigation';
import { decode } from '../tracking/body';
import { announce, Dialog } from '../ui/Dialog';
import { Failure, Notice, ProblemList } from '../ui/Notice';

/** Shows what a file would change before it is saved. */
export function ImportDialog({ onClose }: { onClose: () => void }) {
  const [text, setText] = useState('');
  const [unreadable, setUnreadable] = useState(false);
  const [settled] = useDebouncedValue(text, 300);
  const { leave } = useNavigation();
  const preview = useQuery({
    queryKey: ['import', settled],
    queryFn: () => previewOf(settled),
    enabled: settled.trim() !== '',
    retry: false,
    gcTime: 0,
    staleTime: Infinity,
    meta: { trial: true },
  });
  const ready = text === settled && preview.data?.problems.length === 0 ? preview.data : undefined;
  const save = async () => {
    const { document, revision } = ready!;
    const app = document.application;
    await api.PUT('/api/v1/applications/{app}', {
      params: { path: { app }, header: ifMatch(revision) },
      body: document,
    });
    await cache.fetchQuery(applicationsQuery);
    announce(`${app} is imported.`);
    leave({ to: '/diagram', search: { app } });
  };
  const read = async (file: File | null) => {
    if (!file) return;
    const { text, binary } = decode(new Uint8Array(await file.arrayBuffer()), '', false);
    setUnreadable(binary);
    if (!binary) setText(text);
  };
  return (
    <Dialog
      title="Import an Application"
      verb="Import"
      size={820}
      disabled={!ready}
      keepOnEscape={text !== ''}
      action={save}
      onClose={onClose}
    >
      <Group justify="space-between">
        <p className="dim">Paste its YAML or JSON, or choose its file.</p>
        <FileButton accept=".yaml,.yml,.json" onChange={(file) => void read(file)}>
          {(props) => (
            <Button variant="default" {...props}>
              Choose a file
            </Button>
          )}
        </FileButton>
      </Group>
      {unreadable && <Notice tone="bad">That file is not text in UTF-8 or UTF-16.</Notice>}
      <CodeEditor
        label="Application file"
        language="yaml"
        lines={10}
        maxHeight="280px"
        value={text}
        onChange={setText}
        placeholder="application: Orders"
      />
      <Failure error={preview.error} />
      {!!preview.data?.problems.length && <ProblemList problems={preview.data.problems} />}
      {ready?.revision === 0 && <Notice tone="good">It is valid, and adds {ready.document.application}.</Notice>}
      {!!ready?.revision && (
        <>
          <Notice tone="warn">
            It replaces revision {ready.revision} of {ready.document.application}.
          </Notice>
          <Differences items={ready.differences} />
        </>
      )}
    </Dialog>
  );
}

async function previewOf(text: string) {
  const document = readApplicationFile(text);
  const app = document.application;
  const revision = (await cache.fetchQuery(applicationsQuery)).find((one) => one.application === app)?.revision ?? 0;
  return {
    document,
    revision,
    ...(await data(api.POST('/api/v1/applications/{app}/check', { params: { path: { app } }, body: document }))),
  };
}
