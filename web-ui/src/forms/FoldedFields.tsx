import { ChevronRight } from 'lucide-react';
import { useState } from 'react';
import type { Path } from '../document/json';
import { labelOf } from '../document/labels';
import { Fields } from './Field';
import { useForm } from './form';
import type { Schema } from './schema';

/** Optional, and still what most uses of an adapter need. */
const NEVER_FOLDED = [
  ...['host', 'port', 'encryption', 'endpoint', 'authentication', 'anonymous'],
  ...['folder', 'pattern', 'file_name', 'time_zone', 'take', 'text', 'attachments', 'exchange', 'routing_key', 'key'],
  ...['statement', 'parameters', 'watermark', 'after'],
];
/** Every connection has these, so they say least about an adapter. */
const LAST = ['timeout', 'ca', 'client_certificate'];

interface Props {
  path: Path;
  schema: Schema;
  except?: string[];
  /** So many settings are shown in any case. A schema lists the most used first. */
  leading: number;
}

/** The settings that are required or in use, with the others one click away. */
export function FoldedFields({ path, schema, except = [], leading }: Props) {
  const form = useForm();
  const keys = Object.keys(schema.properties ?? {}).filter((key) => !except.includes(key));
  // A field must not move when it gets a value.
  const [inUse] = useState(() => keys.filter((key) => form.get([...path, key]) !== undefined));
  const [opened, setOpened] = useState(false);
  const shown = [...keys.slice(0, leading), ...(schema.required ?? []), ...NEVER_FOLDED, ...inUse];
  const folded = keys.filter((key) => !shown.includes(key)).sort((a, b) => LAST.indexOf(a) - LAST.indexOf(b));
  if (folded.length < 2) return <Fields path={path} schema={schema} except={except} />;
  const troubled = folded.some((key) => form.problems([...path, key], true).length > 0);
  return (
    <>
      <Fields path={path} schema={schema} except={[...except, ...folded]} />
      <details className="fold" open={opened || troubled} onToggle={(event) => setOpened(event.currentTarget.open)}>
        <summary>
          <ChevronRight size={14} />
          More settings
          <span className="dim small clip">{folded.map(labelOf).join(', ')}</span>
        </summary>
        <Fields path={path} schema={schema} only={folded} />
      </details>
    </>
  );
}
