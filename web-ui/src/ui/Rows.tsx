import { VisuallyHidden } from '@mantine/core';
import type { MouseEvent, ReactNode } from 'react';
import { useSelectedApplication } from '../shell/navigation';

export interface Column<T> {
  title: string;
  cell: (row: T) => ReactNode;
  /** `rest` takes the room that is left, and `end` is for numbers and buttons. */
  fit?: 'rest' | 'end';
}

interface Props<T> {
  label: string;
  rows: T[];
  rowKey: (row: T) => string | number;
  columns: (Column<T> | false)[];
}

/** A click anywhere on a row follows its link that has `data-row`. */
export function Rows<T>({ label, rows, rowKey, columns }: Props<T>) {
  const shown = columns.filter((column) => column !== false);
  return (
    <div style={{ overflowX: 'auto', position: 'relative' }}>
      <table className="rows" aria-label={label}>
        <thead>
          <tr>
            {shown.map(({ title, fit }) => (
              <th key={title} data-fit={fit}>
                {title === 'Actions' ? <VisuallyHidden>{title}</VisuallyHidden> : title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)} onClick={followRow}>
              {shown.map(({ title, fit, cell }) => (
                <td key={title} data-fit={fit}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function followRow({ target, currentTarget }: MouseEvent) {
  const clicked = target as Element;
  // React also brings here the clicks in a dialog that a cell has opened.
  if (!currentTarget.contains(clicked) || clicked.closest('a, button') || getSelection()?.toString()) return;
  currentTarget.querySelector<HTMLElement>('[data-row]')?.click();
}

/** Hidden while an Application is selected. */
export function useApplicationColumn(): Column<{ application: string | null }> | false {
  return (
    !useSelectedApplication() && { title: 'Application', cell: (row) => <span className="dim">{row.application}</span> }
  );
}
