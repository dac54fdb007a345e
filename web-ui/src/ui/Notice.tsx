import { CircleAlert, CircleCheck, Info } from 'lucide-react';
import type { ReactNode } from 'react';
import { Refusal, type Api } from '../api/client';

export type Tone = 'plain' | 'info' | 'good' | 'warn' | 'bad' | 'odd';

export function Notice({ tone, banner, children }: { tone: Tone; banner?: boolean; children: ReactNode }) {
  const Icon = tone === 'good' ? CircleCheck : tone === 'info' || tone === 'plain' ? Info : CircleAlert;
  return (
    <div className="notice" data-tone={tone} data-banner={banner} role={tone === 'bad' ? 'alert' : 'status'}>
      <Icon size={15} />
      <div>{children}</div>
    </div>
  );
}

export function Failure({ error }: { error: Error | null }) {
  if (error instanceof Refusal && error.problems.length > 0) return <ProblemList problems={error.problems} />;
  return (
    error && (
      <Notice tone="bad">
        <Prose text={error.message} />
      </Notice>
    )
  );
}

export function ProblemList({ problems }: { problems: Api['Mistake'][] }) {
  return (
    <Notice tone="bad">
      <strong>{problems.length === 1 ? 'There is a problem' : `There are ${problems.length} problems`}</strong>
      <ul>
        {problems.map(({ path, message }, at) => (
          <li key={at}>
            {path && <span className="dim">{path}: </span>}
            <Prose text={message} />
          </li>
        ))}
      </ul>
    </Notice>
  );
}

/** The server's sentences start in lower case, and put names between backticks. */
export function Prose({ text }: { text: string }) {
  const sentence = text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());
  return sentence.split(/`([^`]*)`/).map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part));
}
