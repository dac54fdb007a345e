import { Group } from '@mantine/core';
import type { LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Prose } from './Notice';

/** Says why there is nothing. Its children lead to the next step. */
export function Empty({
  icon: Icon,
  title,
  text,
  children,
}: {
  icon: LucideIcon;
  title: string;
  text: string;
  children?: ReactNode;
}) {
  return (
    <div className="card empty">
      <Icon size={22} />
      <h2>{title}</h2>
      <p className="dim">
        <Prose text={text} />
      </p>
      <Group gap={8} justify="center">
        {children}
      </Group>
    </div>
  );
}
