import { Group } from '@mantine/core';
import { useDocumentTitle } from '@mantine/hooks';
import type { ReactNode } from 'react';

interface Props {
  title: string;
  /** A line under the title. */
  about?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, about, actions, children }: Props) {
  useDocumentTitle(`${title} · Wharf`);
  return (
    <div className="page">
      <div className="page-head">
        <div>
          <h1>{title}</h1>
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

export function Card({ title, actions, flush, children }: Omit<Props, 'about'> & { flush?: boolean }) {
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
