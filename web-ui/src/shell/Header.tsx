import { ActionIcon, Button, Menu, Select, useComputedColorScheme, useMantineColorScheme } from '@mantine/core';
import { useMutation } from '@tanstack/react-query';
import { Boxes, ChevronDown, KeyRound, LogOut, Moon, Sun } from 'lucide-react';
import { useState } from 'react';
import { PasswordDialog } from '../access/PasswordDialog';
import { useApplicationNames } from '../api/applications';
import { api } from '../api/client';
import { useCaller } from '../api/session';
import { Link, useNavigation, useSelectedApplication } from './navigation';
import { Palette } from './Palette';

/** No Application has a slash in its name. */
const ALL = '/';

export function Header() {
  const [names, selected, { go }] = [useApplicationNames(), useSelectedApplication(), useNavigation()];
  const { setColorScheme } = useMantineColorScheme();
  const other = useComputedColorScheme() === 'dark' ? 'light' : 'dark';
  return (
    <header className="header">
      <Link to="/" className="brand">
        <img src="/icon.svg" alt="" width={24} height={24} />
        Wharf
      </Link>
      <Select
        aria-label="Selected Application"
        w={230}
        leftSection={<Boxes size={15} />}
        data={[{ value: ALL, label: 'All Applications' }, ...names]}
        value={selected ?? ALL}
        searchable={names.length > 8}
        onChange={(name) =>
          go({ to: `/${location.pathname.split('/')[1]}`, search: { app: name && name !== ALL ? name : undefined } })
        }
      />
      <Palette />
      <ActionIcon aria-label={`Use the ${other} theme`} onClick={() => setColorScheme(other)}>
        {other === 'dark' ? <Moon size={16} /> : <Sun size={16} />}
      </ActionIcon>
      <UserMenu />
    </header>
  );
}

function UserMenu() {
  const caller = useCaller();
  const [changing, setChanging] = useState(false);
  // A new page keeps nothing of what this user saw.
  const logOut = useMutation({
    mutationFn: () => api.DELETE('/api/v1/session'),
    onSuccess: () => location.assign('/'),
    meta: { changesNothing: true },
  });
  return (
    <>
      <Menu position="bottom-end">
        <Menu.Target>
          <Button variant="subtle" color="gray" c="var(--text)" rightSection={<ChevronDown size={14} />}>
            {caller.name}
          </Button>
        </Menu.Target>
        <Menu.Dropdown>
          {caller.has_password && (
            <Menu.Item leftSection={<KeyRound size={14} />} onClick={() => setChanging(true)}>
              Change password
            </Menu.Item>
          )}
          <Menu.Item leftSection={<LogOut size={14} />} onClick={() => logOut.mutate()}>
            Log out
          </Menu.Item>
        </Menu.Dropdown>
      </Menu>
      {changing && <PasswordDialog onClose={() => setChanging(false)} />}
    </>
  );
}
