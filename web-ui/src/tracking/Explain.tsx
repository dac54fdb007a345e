import { Button, Group, Stack } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { Check, Plus, X } from 'lucide-react';
import { api, data, type Api } from '../api/client';
import { useMay } from '../api/session';
import { parseExactly } from '../document/json';
import { artifactPath, Link } from '../shell/navigation';
import { Loaded } from '../ui/Loaded';
import { Failure, Notice, Prose } from '../ui/Notice';

const MOST_SUBSCRIPTIONS = 50;

/** How today's subscriptions judge a run's message, nearest first. */
export function Explain({ run }: { run: Api['RunWithSteps'] }) {
  const explanation = useQuery({
    queryKey: ['explain', run.id, run.steps.length],
    queryFn: async () =>
      parseExactly(
        await data(api.GET('/api/v1/runs/{run}/explain', { params: { path: { run: run.id } }, parseAs: 'text' })),
      ) as unknown as Api['Explanation'],
  });
  const mayAdd = useMay()('contribute', run.application) && run.status === 'suspended';
  const back = { flow: run.flow_id, run: run.id };
  const nearness = (one: Api['Subscription']) =>
    one.matched ? Infinity : one.clauses.filter((clause) => clause.result).length;
  if (explanation.error) return <Failure error={explanation.error} />;
  return (
    <Loaded query={explanation}>
      {({ error, hints, subscriptions }) => (
        <Stack gap="sm">
          {error && (
            <Notice tone="bad">
              <Prose text={error} />
            </Notice>
          )}
          {hints.map((hint) => (
            <Notice key={hint} tone="info">
              <Prose text={hint} />
            </Notice>
          ))}
          {subscriptions.some((one) => one.matched && one.state !== 'disabled') ? (
            run.status === 'suspended' && (
              <Notice tone="good">A subscription matches now. Resume the run to deliver its message.</Notice>
            )
          ) : (
            <Group justify="space-between">
              <p>
                {subscriptions.length > 0
                  ? 'No subscription takes this message.'
                  : 'This Application has no subscription.'}
              </p>
              {mayAdd && (
                <Button
                  component={Link}
                  leftSection={<Plus size={14} />}
                  to="/ports/new"
                  search={{ in: run.application, type: 'send', subscribe: run.message_type ?? undefined, ...back }}
                >
                  Add a subscription
                </Button>
              )}
            </Group>
          )}
          {subscriptions
            .toSorted((a, b) => nearness(b) - nearness(a) || 0)
            .slice(0, MOST_SUBSCRIPTIONS)
            .map((one, at) => (
              <div className="nested" key={at}>
                <Group gap={8}>
                  <Link
                    to={artifactPath(one.group ? 'send_port_groups' : 'ports', run.application, one.group ?? one.port)}
                    search={{ tab: 'solicit', ...back }}
                  >
                    <strong>{one.port}</strong>
                  </Link>
                  {one.group && <span className="dim">through {one.group}</span>}
                  <span className="pill" data-tone={one.matched ? 'good' : 'plain'}>
                    {one.matched ? 'Matches' : 'No match'}
                  </span>
                  {one.state !== 'started' && (
                    <span className="pill" data-tone="warn">
                      {one.state}
                    </span>
                  )}
                </Group>
                {one.clauses.map((clause, at) => (
                  <Clause key={at} clause={clause} />
                ))}
              </div>
            ))}
          {subscriptions.length > MOST_SUBSCRIPTIONS && (
            <p className="dim">{subscriptions.length - MOST_SUBSCRIPTIONS} more are no nearer.</p>
          )}
        </Stack>
      )}
    </Loaded>
  );
}

function Clause({ clause }: { clause: Api['Clause'] }) {
  const Icon = clause.result ? Check : X;
  return (
    <div className="clause" data-tone={clause.result ? 'good' : 'bad'}>
      <Icon size={14} role="img" aria-hidden={false} aria-label={String(clause.result ?? 'failed')} />
      <div>
        <code>{clause.text}</code>
        {Object.entries(clause.values).map(([token, value]) => (
          <div key={token} className="dim small">
            {token} is {value === null ? 'missing' : <code>{JSON.stringify(value).slice(0, 200)}</code>}
          </div>
        ))}
        {clause.error && (
          <div className="toned small">
            <Prose text={clause.error} />
          </div>
        )}
      </div>
    </div>
  );
}
