import { Button, Group, PasswordInput, TextInput } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { Plus } from 'lucide-react';
import { useState } from 'react';
import { api, data, type Api } from '../api/client';
import { useCaller } from '../api/session';
import { announce, Dialog } from '../ui/Dialog';
import { Loaded } from '../ui/Loaded';
import { Page } from '../ui/Page';
import { Rows } from '../ui/Rows';
import { LEAST_RIGHTS, RightsEditor, RightsSummary } from './Rights';

export function UsersPage() {
  const users = useQuery({ queryKey: ['users'], queryFn: async () => (await data(api.GET('/api/v1/users'))).items });
  const [editing, setEditing] = useState<Api['UserSummary']>();
  const [removing, setRemoving] = useState<string>();
  const me = useCaller().name;
  return (
    <Page
      title="Users"
      about="Those who log in with a password. OpenID Connect users get their rights from their groups."
      actions={
        users.data && (
          <Button leftSection={<Plus size={15} />} onClick={() => setEditing({ name: '', rights: LEAST_RIGHTS })}>
            New user
          </Button>
        )
      }
    >
      <Loaded query={users}>
        {(all) => (
          <div className="card">
            <Rows
              label="Users"
              rows={all}
              rowKey={(user) => user.name}
              columns={[
                {
                  title: 'Name',
                  cell: (user) => (
                    <>
                      <strong>{user.name}</strong>
                      {user.name === me && <span className="dim"> (you)</span>}
                    </>
                  ),
                },
                { title: 'Rights', fit: 'rest', cell: (user) => <RightsSummary rights={user.rights} /> },
                {
                  title: 'Actions',
                  fit: 'end',
                  cell: (user) => (
                    <Group gap={6} wrap="nowrap" justify="end">
                      {user.name !== me && (
                        <Button
                          variant="default"
                          h={26}
                          aria-label={`Remove ${user.name}`}
                          onClick={() => setRemoving(user.name)}
                        >
                          Remove
                        </Button>
                      )}
                      <Button
                        variant="default"
                        h={26}
                        aria-label={`Edit ${user.name}`}
                        onClick={() => setEditing(user)}
                      >
                        Edit
                      </Button>
                    </Group>
                  ),
                },
              ]}
            />
          </div>
        )}
      </Loaded>
      {editing && (
        <UserDialog
          user={editing}
          taken={users.data?.map((user) => user.name) ?? []}
          onClose={() => setEditing(undefined)}
        />
      )}
      {removing && (
        <Dialog
          title={`Remove ${removing}?`}
          verb="Remove"
          danger
          action={() => api.DELETE('/api/v1/users/{name}', { params: { path: { name: removing } } })}
          onClose={() => setRemoving(undefined)}
        >
          <p>They are logged out at once.</p>
        </Dialog>
      )}
    </Page>
  );
}

function UserDialog({ user, taken, onClose }: { user: Api['UserSummary']; taken: string[]; onClose: () => void }) {
  const [typed, setTyped] = useState(user.name);
  const [password, setPassword] = useState('');
  const [rights, setRights] = useState(user.rights);
  const [name, isNew] = [typed.trim(), user.name === ''];
  const clash = isNew && taken.includes(name);
  const save = () =>
    api.PUT('/api/v1/users/{name}', { params: { path: { name } }, body: { password: password || undefined, rights } });
  return (
    <Dialog
      title={isNew ? 'New user' : `Edit ${name}`}
      verb="Save"
      size={660}
      disabled={!name || clash || (isNew && !password)}
      keepOnEscape
      action={save}
      onDone={() => announce(`${name} is saved.`)}
      onClose={onClose}
    >
      {isNew && (
        <TextInput
          label="User name"
          data-autofocus
          autoComplete="off"
          value={typed}
          error={clash && 'Another user has this name.'}
          onChange={(event) => setTyped(event.target.value)}
        />
      )}
      <PasswordInput
        label="Password"
        placeholder={isNew ? undefined : 'Unchanged'}
        autoComplete="new-password"
        value={password}
        onChange={(event) => setPassword(event.target.value)}
      />
      <RightsEditor rights={rights} onChange={setRights} />
    </Dialog>
  );
}
