import { ActionIcon, Menu, TextInput } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { Activity, Ellipsis, Pencil, Trash2 } from 'lucide-react';
import { Fragment, useState } from 'react';
import type { Stored } from '../api/applications';
import { api, data, ifMatch } from '../api/client';
import type { Section } from '../document/types';
import { useForm } from '../forms/form';
import { artifactPath, Link, useNavigation } from '../shell/navigation';
import { announce, Dialog } from '../ui/Dialog';
import { KINDS } from './kinds';

const ARTIFACT = '/api/v1/applications/{app}/artifacts/{kind}/{name}';

export function ArtifactMenu({
  stored,
  section,
  name,
  dirty,
}: {
  stored: Stored;
  section: Section;
  name: string;
  dirty: boolean;
}) {
  const [asking, setAsking] = useState<'rename' | 'delete'>();
  const [to, setTo] = useState(name);
  const { leave } = useNavigation();
  const { readOnly } = useForm();
  const app = stored.document.application;
  const params = { path: { app, kind: section, name }, header: ifMatch(stored.revision) };
  const close = () => setAsking(undefined);
  const runs = section === 'ports' ? { port: name } : section === 'message_types' ? { message_type: name } : undefined;
  const rename = async () => {
    await api.POST(`${ARTIFACT}/rename`, { params, body: { to: to.trim() } });
    leave({ to: artifactPath(section, app, to.trim()) });
  };
  const remove = async () => {
    await api.DELETE(ARTIFACT, { params });
    announce(`${name} is deleted.`);
    leave({ to: `/${section}` });
  };
  return (
    <>
      {runs && (
        <ActionIcon
          component={Link}
          to="/tracking"
          search={{ app, ...runs }}
          variant="default"
          aria-label="See its runs"
          title="See its runs"
        >
          <Activity size={15} />
        </ActionIcon>
      )}
      {!readOnly && (
        <Menu position="bottom-end">
          <Menu.Target>
            <ActionIcon variant="default" aria-label="More actions">
              <Ellipsis size={15} />
            </ActionIcon>
          </Menu.Target>
          <Menu.Dropdown>
            <Menu.Item leftSection={<Pencil size={14} />} disabled={dirty} onClick={() => setAsking('rename')}>
              Rename
            </Menu.Item>
            <Menu.Item leftSection={<Trash2 size={14} />} c="var(--bad)" onClick={() => setAsking('delete')}>
              Delete
            </Menu.Item>
          </Menu.Dropdown>
        </Menu>
      )}
      {asking === 'rename' && (
        <Dialog title={`Rename ${name}`} verb="Rename" disabled={!to.trim()} action={rename} onClose={close}>
          <TextInput
            label="New name"
            description="Whatever uses it is changed too."
            data-autofocus
            value={to}
            onChange={(event) => setTo(event.target.value)}
          />
        </Dialog>
      )}
      {asking === 'delete' && (
        <Dialog title={`Delete ${name}?`} verb="Delete" danger action={remove} onClose={close}>
          <p>The {KINDS[section].singular} is removed at once. It stays in earlier revisions.</p>
        </Dialog>
      )}
    </>
  );
}

const MOST_USERS = 5;

export function UsedBy({ application: app, section, name }: { application: string; section: Section; name: string }) {
  const places = useQuery({
    queryKey: ['artifact', app, section, name],
    queryFn: () => data(api.GET(ARTIFACT, { params: { path: { app, kind: section, name } } })),
  }).data?.used_by;
  const users = [...new Map(places?.map(([kind, user = '']) => [artifactPath(kind as Section, app, user), user]))];
  return (
    <>
      {users.slice(0, MOST_USERS).map(([to, user], at) => (
        <Fragment key={to}>
          {at === 0 ? ' · Used by ' : ', '}
          <Link to={to}>{user}</Link>
        </Fragment>
      ))}
      {users.length > MOST_USERS && ` and ${users.length - MOST_USERS} more`}
    </>
  );
}
