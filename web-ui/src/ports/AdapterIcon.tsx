import {
  Bell,
  CalendarClock,
  CircleSlash,
  Cloud,
  Database,
  Folder,
  FolderSync,
  Globe,
  Mail,
  Plug,
  Repeat,
  Rows3,
  type LucideIcon,
} from 'lucide-react';

const ICONS: [LucideIcon, string[]][] = [
  [Globe, ['http']],
  [Folder, ['file']],
  [FolderSync, ['sftp', 'ftp']],
  [Cloud, ['s3', 'azure_blob']],
  [Database, ['sql']],
  [Mail, ['smtp', 'imap']],
  [Rows3, ['amqp', 'amqp10', 'kafka', 'mqtt']],
  [CalendarClock, ['schedule']],
  [Bell, ['alerts']],
  [Repeat, ['loopback']],
  [CircleSlash, ['null']],
];

/** `name` is an adapter's, or the type of a port that has none. */
export function AdapterIcon({ name }: { name: string }) {
  const [Icon] = ICONS.find(([, names]) => names.includes(name)) ?? [Plug];
  return <Icon size={14} className="adapter-icon" />;
}
