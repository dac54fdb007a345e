import { Prose } from '../ui/Notice';

/** A choice in a list, with the first sentence of what it means. */
export function Option({ label, about }: { label: string; about?: string }) {
  return (
    <div style={{ flex: 1 }}>
      {label}
      {about && (
        <p className="dim small" aria-hidden>
          <Prose text={about.split(/(?<=\.)\s/)[0] ?? ''} />
        </p>
      )}
    </div>
  );
}
