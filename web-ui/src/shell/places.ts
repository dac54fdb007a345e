import {
  Activity,
  Bell,
  Boxes,
  GitCommitVertical,
  LayoutDashboard,
  ScrollText,
  Server,
  Settings,
  Ticket,
  Users,
  Workflow,
  type LucideIcon,
} from 'lucide-react';
import { KINDS } from '../artifacts/kinds';
import { useCaller } from '../api/session';
import { SECTIONS } from '../document/types';

export interface Place {
  to: string;
  label: string;
  icon: LucideIcon;
}

/** The pages that the user may open, by heading. */
export function usePlaces(): Record<string, Place[]> {
  const access = [
    { to: '/users', label: 'Users', icon: Users },
    { to: '/tokens', label: 'Tokens', icon: Ticket },
    { to: '/audit', label: 'Audit log', icon: ScrollText },
  ];
  return {
    Operate: [
      { to: '/', label: 'Dashboard', icon: LayoutDashboard },
      { to: '/diagram', label: 'Flow diagram', icon: Workflow },
      { to: '/tracking', label: 'Tracking', icon: Activity },
      { to: '/alerts', label: 'Alerts', icon: Bell },
    ],
    Build: SECTIONS.map((section) => ({ to: `/${section}`, label: KINDS[section].plural, icon: KINDS[section].icon })),
    Manage: [
      { to: '/revisions', label: 'Revisions', icon: GitCommitVertical },
      { to: '/settings', label: 'Settings', icon: Settings },
    ],
    Server: [
      { to: '/applications', label: 'Applications', icon: Boxes },
      { to: '/nodes', label: 'Nodes', icon: Server },
      ...(useCaller().rights.administrator ? access : []),
    ],
  };
}
