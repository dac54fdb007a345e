import './forms.css';
import { Button } from '@mantine/core';
import { Plus } from 'lucide-react';
import type { ReactNode } from 'react';
import type { Path } from '../document/json';
import { Prose } from '../ui/Notice';
import { useForm } from './form';
import type { Schema } from './schema';

export interface FieldProps {
  path: Path;
  schema: Schema;
  label: string;
  required?: boolean;
  /** In a row: the label is only for screen readers, and an emptied value keeps its place. */
  bare?: boolean;
  /** A heading above it says what it is. */
  unlabelled?: boolean;
}

/** The props that give a Mantine input its label, its help and its problem. */
export function useLabels({ path, schema, label, required, bare, unlabelled }: FieldProps) {
  const problem = useForm().problems(path, true).join('; ');
  const error = problem ? <Prose text={problem} /> : undefined;
  if (bare || unlabelled) return { 'aria-label': label, error };
  return {
    label,
    error,
    description: schema.description && <Prose text={schema.description} />,
    withAsterisk: required,
    'aria-label': label,
  };
}

/** The problems of an object as a whole. */
export function Problems({ path }: { path: Path }) {
  return useForm()
    .problems(path)
    .map((text) => (
      <p key={text} className="problem" role="alert">
        <Prose text={text} />
      </p>
    ));
}

export function FieldGroup({
  path,
  schema,
  label,
  bare,
  control,
  children,
}: FieldProps & { control?: ReactNode; children: ReactNode }) {
  return (
    <div className="field-group" role="group" aria-label={label}>
      {!bare && <div className="field-group-head">{control ?? label}</div>}
      {!bare && schema.description && (
        <p className="dim small">
          <Prose text={schema.description} />
        </p>
      )}
      {children}
      <Problems path={path} />
    </div>
  );
}

export function Section({ title, children }: { title?: string; children: ReactNode }) {
  return (
    <div className="section">
      {title && <h2 className="eyebrow">{title}</h2>}
      {children}
    </div>
  );
}

export function AddButton({ what, onClick, empty }: { what: string; onClick: () => void; empty: boolean }) {
  if (useForm().readOnly) return empty && <p className="dim">None</p>;
  return (
    <div>
      <Button
        variant="default"
        h={26}
        px={8}
        fz="xs"
        leftSection={<Plus size={13} />}
        aria-label={`Add to ${what}`}
        onClick={onClick}
      >
        Add
      </Button>
    </div>
  );
}
