import './tracking.css';
import { CornerDownRight } from 'lucide-react';
import type { CSSProperties } from 'react';
import type { Api } from '../api/client';
import { duration } from '../ui/format';
import { RunStatus, STATUSES } from '../ui/Status';

/** The promoted value that tells messages apart best, if there is one. */
export const idOf = ({ promoted }: Api['Run']) =>
  [Object.entries(promoted).find(([name]) => /id$/i.test(name))?.[1] ?? []].flat().join(' ').slice(0, 60);

/** Beyond so many runs, only the chosen one shows its steps. */
const MOST_OPEN = 12;
const DEEPEST = 6;

/** `Date` stops at milliseconds, and steps are often closer than that. */
const seconds = (time: string) => Math.floor(Date.parse(time) / 1000) + Number(/\.\d+/.exec(time)?.[0] ?? 0);

interface Props {
  runs: Api['FlowRun'][];
  chosen: { run: string; step: number };
  onChoose: (run: string, step?: number) => void;
}

export function Timeline({ runs, chosen, onChoose }: Props) {
  const endOf = (run: Api['FlowRun']) => seconds(run.steps.at(-1)?.time ?? run.started_at);
  const start = Math.min(...runs.map((run) => seconds(run.started_at)));
  const length = Math.max(...runs.map(endOf)) - start || 1;
  return (
    <ol className="timeline" aria-label="Runs and steps">
      {runs.map((run) => {
        const [from, to] = [seconds(run.started_at), endOf(run)].map((time) => (100 * (time - start)) / length) as [
          number,
          number,
        ];
        return (
          <li key={run.id} style={{ '--depth': Math.min(run.depth, DEEPEST) } as CSSProperties}>
            <button className="run" data-row aria-current={run.id === chosen.run} onClick={() => onChoose(run.id)}>
              {run.depth > 0 && <CornerDownRight size={13} />}
              <strong className="clip">{run.port}</strong>
              <RunStatus status={run.status} />
              {idOf(run) !== idOf(runs[0]!) && <code className="dim clip">{idOf(run)}</code>}
              <span className="span" data-tone={STATUSES[run.status].tone}>
                <span style={{ left: `${Math.min(from, 95)}%`, width: `${to - from}%` }} />
              </span>
            </button>
            {(runs.length <= MOST_OPEN || run.id === chosen.run) && (
              <ol>
                {run.steps.map((step, at) => (
                  <li key={at}>
                    <button
                      className="step"
                      data-row
                      data-tone={step.error ? 'bad' : 'good'}
                      aria-current={run.id === chosen.run && at === chosen.step}
                      onClick={() => onChoose(run.id, at)}
                    >
                      <span className={step.error ? 'toned' : undefined}>
                        {step.stage}
                        {step.error && ' failed'}
                      </span>
                      <span
                        className={`dim small clip ${step.stage === 'Adapter' ? 'clip-start' : ''}`}
                        title={step.detail ?? undefined}
                      >
                        <bdi>{step.detail ?? step.message_type}</bdi>
                      </span>
                      <span className="dim small">+{duration(Math.max(0, seconds(step.time) - start))}</span>
                    </button>
                  </li>
                ))}
              </ol>
            )}
          </li>
        );
      })}
    </ol>
  );
}
