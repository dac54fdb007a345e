import { Button, Select, TextInput } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { Plus, Ticket } from 'lucide-react';
import { useState } from 'react';
import { api, data } from '../api/client';
import { CopyLine } from '../ui/CopyLine';
import { Dialog } from '../ui/Dialog';
import { Empty } from '../ui/Empty';
import { Loaded } from '../ui/Loaded';
import { Notice } from '../ui/Notice';
import { Page } from '../ui/Page';
import { Rows } from '../ui/Rows';
import { Time } from '../ui/Status';
import { LEAST_RIGHTS, RightsEditor, RightsSummary } from './Rights';

const ABOUT = 'A token lets a script or a deployment call the API, with the rights that you give it.';
const LIVES = [
  { value: '7d', label: 'In 7 days' },
  { value: '90d', label: 'In 90 days' },
  { value: '365d', label: 'In a year' },
  { value: '', label: 'Never' },
];

export function TokensPage() {
  const tokens = useQuery({ queryKey: ['tokens'], queryFn: async () => (await data(api.GET('/api/v1/tokens'))).items });
  const [adding, setAdding] = useState(false);
  const [made, setMade] = useState<string>();
  const [revoking, setRevoking] = useState<string>();
  const add = (
    <Button leftSection={<Plus size={15} />} onClick={() => setAdding(true)}>
      New token
    </Button>
  );
  const any = !!tokens.data?.length;
  return (
    <Page title="Tokens" about={any && ABOUT} actions={any && add}>
      {made && (
        <Notice tone="good">
          <p style={{ marginBottom: 8 }}>Copy the token now. It is never shown again.</p>
          <CopyLine what="the token" text={made} />
        </Notice>
      )}
      <Loaded query={tokens}>
        {(all) =>
          !any ? (
            <Empty icon={Ticket} title="No tokens yet" text={ABOUT}>
              {add}
            </Empty>
          ) : (
            <div className="card">
              <Rows
                label="Tokens"
                rows={all}
                rowKey={(token) => token.name}
                columns={[
                  { title: 'Name', cell: (token) => <strong>{token.name}</strong> },
                  { title: 'Rights', fit: 'rest', cell: (token) => <RightsSummary rights={token.rights} /> },
                  {
                    title: 'Made',
                    cell: (token) => (
                      <>
                        <Time at={token.created_at} /> <span className="dim">by {token.created_by}</span>
                      </>
                    ),
                  },
                  { title: 'Expires', cell: (token) => (token.expires_at ? <Time at={token.expires_at} /> : 'Never') },
                  {
                    title: 'Actions',
                    fit: 'end',
                    cell: (token) => (
                      <Button
                        variant="default"
                        h={26}
                        aria-label={`Revoke ${token.name}`}
                        onClick={() => setRevoking(token.name)}
                      >
                        Revoke
                      </Button>
                    ),
                  },
                ]}
              />
            </div>
          )
        }
      </Loaded>
      {adding && <TokenDialog onMade={setMade} onClose={() => setAdding(false)} />}
      {revoking && (
        <Dialog
          title={`Revoke ${revoking}?`}
          verb="Revoke"
          danger
          action={() => api.DELETE('/api/v1/tokens/{name}', { params: { path: { name: revoking } } })}
          onDone={() => setMade(undefined)}
          onClose={() => setRevoking(undefined)}
        >
          <p>Whatever uses it is refused from now on.</p>
        </Dialog>
      )}
    </Page>
  );
}

function TokenDialog({ onMade, onClose }: { onMade: (token: string) => void; onClose: () => void }) {
  const [name, setName] = useState('');
  const [life, setLife] = useState('90d');
  const [rights, setRights] = useState(LEAST_RIGHTS);
  const create = () =>
    data(
      api.POST('/api/v1/tokens/{name}', {
        params: { path: { name: name.trim() } },
        body: { rights, expires_in: life || null },
      }),
    );
  return (
    <Dialog
      title="New token"
      verb="Create"
      size={660}
      disabled={!name.trim()}
      keepOnEscape
      action={create}
      onDone={({ token }) => onMade(token)}
      onClose={onClose}
    >
      <TextInput
        label="Name"
        data-autofocus
        autoComplete="off"
        value={name}
        onChange={(event) => setName(event.target.value)}
      />
      <Select label="Expires" data={LIVES} value={life} onChange={(chosen) => setLife(chosen ?? life)} />
      <RightsEditor rights={rights} onChange={setRights} />
    </Dialog>
  );
}
