import { ActionIcon, Button, Checkbox, Group, Select, Stack, Switch } from '@mantine/core';
import { Plus, X } from 'lucide-react';
import { useApplicationNames } from '../api/applications';
import type { Api } from '../api/client';
import { labelOf } from '../document/labels';

const ROLES: Api['Role'][] = ['viewer', 'operator', 'contributor'];
export const LEAST_RIGHTS: Api['Rights'] = { grants: { '*': { role: 'viewer' } } };
const applicationLabel = (name: string) => (name === '*' ? 'All Applications' : name);

export function RightsSummary({ rights }: { rights: Api['Rights'] }) {
  if (rights.administrator)
    return (
      <span className="pill" data-tone="info">
        Administrator
      </span>
    );
  const grants = Object.entries(rights.grants ?? {}).map(([name, { role, bodies, authentications }]) => {
    const extras = [bodies && 'bodies', authentications && 'authentications'].filter(Boolean).join(' and ');
    return `${labelOf(role)} of ${name === '*' ? 'all Applications' : name}${extras && `, with ${extras}`}`;
  });
  return grants.join('; ') || <span className="dim">None</span>;
}

export function RightsEditor({
  rights,
  onChange,
}: {
  rights: Api['Rights'];
  onChange: (rights: Api['Rights']) => void;
}) {
  const grants = Object.entries(rights.grants ?? {});
  const free = ['*', ...useApplicationNames()].filter((name) => !grants.some(([taken]) => taken === name));
  const write = (next: typeof grants) => onChange({ ...rights, grants: Object.fromEntries(next) });
  return (
    <Stack gap="xs">
      <Switch
        size="xs"
        label="Administrator"
        description="May do everything, and manages users and tokens."
        checked={!!rights.administrator}
        onChange={(event) => onChange({ ...rights, administrator: event.target.checked })}
      />
      {!rights.administrator && (
        <>
          {grants.map(([name, grant], at) => {
            const change = (part: Partial<Api['Grant']>) => write(grants.with(at, [name, { ...grant, ...part }]));
            return (
              <Group key={at} gap={10} wrap="nowrap" role="group" aria-label={`Grant ${at + 1}`}>
                <Select
                  aria-label="Application"
                  flex={1}
                  value={name}
                  data={[name, ...free].map((value) => ({ value, label: applicationLabel(value) }))}
                  onChange={(to) => write(grants.with(at, [to ?? name, grant]))}
                />
                <Select
                  aria-label="Role"
                  w={135}
                  value={grant.role}
                  data={ROLES.map((value) => ({ value, label: labelOf(value) }))}
                  onChange={(role) => change({ role: role ?? grant.role, authentications: false })}
                />
                <Checkbox
                  size="xs"
                  label="Bodies"
                  checked={!!grant.bodies}
                  onChange={(event) => change({ bodies: event.target.checked })}
                />
                <Checkbox
                  size="xs"
                  label="Authentications"
                  disabled={grant.role !== 'contributor'}
                  checked={!!grant.authentications}
                  onChange={(event) => change({ authentications: event.target.checked })}
                />
                <ActionIcon aria-label={`Remove grant ${at + 1}`} onClick={() => write(grants.toSpliced(at, 1))}>
                  <X size={14} />
                </ActionIcon>
              </Group>
            );
          })}
          {free.length > 0 && (
            <div>
              <Button
                variant="default"
                h={26}
                px={8}
                fz="xs"
                leftSection={<Plus size={13} />}
                onClick={() => write([...grants, [free[0]!, { role: 'viewer' }]])}
              >
                Add a grant
              </Button>
            </div>
          )}
          <p className="dim small">
            A viewer sees the configuration and the runs. An operator also starts and stops ports, and resumes and
            terminates runs. A contributor also changes the configuration. “Bodies” shows the content of messages.
          </p>
        </>
      )}
    </Stack>
  );
}
