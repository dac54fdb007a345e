import { Group } from '@mantine/core';
import { useDocumentTitle } from '@mantine/hooks';
import { ChevronRight } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link } from '../shell/navigation';

interface Props {
  title: string;
  /** A line under the title. */
  about?: ReactNode;
  /** The list that it belongs to. */
  parent?: { to: string; label: string };
  /** Beside the title. */
  badges?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, about, parent, badges, actions, children }: Props) {
  useDocumentTitle(`${title} · Wharf`);
  return (
    <div className="page">
      <div className="page-head">
        <div>
          <div className="page-title">
            {parent && (
              <>
                <Link to={parent.to}>{parent.label}</Link>
                <ChevronRight size={15} />
              </>
            )}
            <h1>{title}</h1>
            {badges}
          </div>
          {about && <p className="dim">{about}</p>}
        </div>
        <Group gap={8} wrap="nowrap" flex="none">
          {actions}
        </Group>
      </div>
      {children}
    </div>
  );
}

export function Card({
  title,
  actions,
  flush,
  children,
}: Pick<Props, 'title' | 'actions' | 'children'> & { flush?: boolean }) {
  return (
    <section className="card" aria-label={title}>
      <div className="card-head">
        <h2>{title}</h2>
        {actions}
      </div>
      <div className={flush ? undefined : 'padded'}>{children}</div>
    </section>
  );
}
