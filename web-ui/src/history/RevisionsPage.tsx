import { Button, Group, SegmentedControl, Stack } from '@mantine/core';
import { queryOptions, useInfiniteQuery, useQuery } from '@tanstack/react-query';
import { Undo2 } from 'lucide-react';
import { useState } from 'react';
import { applicationQuery } from '../api/applications';
import { api, data, ifMatch } from '../api/client';
import { useMay } from '../api/session';
import { OneApplication } from '../applications/OneApplication';
import { parseExactly } from '../document/json';
import { labelOf } from '../document/labels';
import { namesIn, SECTIONS, type Application } from '../document/types';
import { Link, useNavigation, useQueryParams } from '../shell/navigation';
import { ReplayButton } from '../trials/Replay';
import { announce, Dialog } from '../ui/Dialog';
import { Loaded } from '../ui/Loaded';
import { Card, Page } from '../ui/Page';
import { Rows } from '../ui/Rows';
import { Time } from '../ui/Status';
import { Differences } from './Differences';

const PAGE = 20;
const REVISIONS = '/api/v1/applications/{app}/revisions';

export function RevisionsPage() {
  return <OneApplication title="Revisions">{(app) => <Revisions key={app} app={app} />}</OneApplication>;
}

function Revisions({ app }: { app: string }) {
  const search = useQueryParams();
  const history = useInfiniteQuery({
    queryKey: ['revisions', app],
    queryFn: async ({ pageParam }) =>
      (await data(api.GET(REVISIONS, { params: { path: { app }, query: { before: pageParam, limit: PAGE } } }))).items,
    initialPageParam: undefined as number | undefined,
    getNextPageParam: (page) => (page.length === PAGE ? page.at(-1)?.number : undefined),
    select: ({ pages }) => pages.flat(),
  });
  const current = history.data?.[0]?.number ?? 0;
  const chosen = Number(search.revision) || current;
  return (
    <Page title="Revisions" about={`Each save of ${app} is kept, and any can be brought back.`}>
      <Loaded query={history}>
        {(revisions) => (
          <div className="split" data-even>
            <div className="card">
              <Rows
                label="Revisions"
                rows={revisions}
                rowKey={(one) => one.number}
                columns={[
                  {
                    title: 'Revision',
                    cell: ({ number }) => (
                      <>
                        <Link
                          data-row
                          aria-current={number === chosen}
                          to="/revisions"
                          search={{ revision: String(number) }}
                        >
                          Revision {number}
                        </Link>{' '}
                        {number === current && (
                          <span className="pill" data-tone="good">
                            Current
                          </span>
                        )}
                      </>
                    ),
                  },
                  { title: 'Changed', fit: 'rest', cell: (one) => <Changed app={app} number={one.number} /> },
                  { title: 'By', cell: (one) => one.author },
                  {
                    title: 'Saved',
                    fit: 'end',
                    cell: (one) => (
                      <span className="dim">
                        <Time at={one.saved_at} />
                      </span>
                    ),
                  },
                ]}
              />
              {history.hasNextPage && (
                <Button variant="default" m="sm" onClick={() => void history.fetchNextPage()}>
                  Show older
                </Button>
              )}
            </div>
            <Revision app={app} number={chosen} current={current} />
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function Revision({ app, number, current }: { app: string; number: number; current: number }) {
  const { setParams } = useNavigation();
  const [asking, setAsking] = useState(false);
  const withCurrent = useQueryParams().compare === 'current' && number !== current;
  const mayChange = useMay()('contribute', app) && number !== current;
  const read = async () =>
    parseExactly(
      await data(api.GET(`${REVISIONS}/{number}`, { params: { path: { app, number } }, parseAs: 'text' })),
    ) as Application;
  const rollBack = () =>
    data(api.POST(`${REVISIONS}/{number}/rollback`, { params: { path: { app, number }, header: ifMatch(current) } }));
  const done = ({ revision }: { revision: number }) => {
    announce(
      revision === current ? 'Nothing needed to change.' : `Revision ${number} is back, as revision ${revision}.`,
    );
    setParams({ revision: undefined, compare: undefined });
  };
  return (
    <Card
      title={`Revision ${number}`}
      actions={
        <Group gap={6}>
          {mayChange && <ReplayButton application={app} document={read} height={28} />}
          {mayChange && (
            <Button h={28} leftSection={<Undo2 size={14} />} onClick={() => setAsking(true)}>
              Roll back
            </Button>
          )}
        </Group>
      }
    >
      <Stack align="stretch">
        {number !== current && (
          <SegmentedControl
            aria-label="Compare"
            style={{ alignSelf: 'start' }}
            value={withCurrent ? 'current' : 'before'}
            onChange={(compare) => setParams({ compare })}
            data={[
              { value: 'before', label: 'What it changed' },
              { value: 'current', label: 'What a rollback would change' },
            ]}
          />
        )}
        <Between app={app} from={withCurrent ? current : number - 1} to={number} />
      </Stack>
      {asking && (
        <Dialog
          title={`Roll back to revision ${number}?`}
          verb="Roll back"
          size="lg"
          action={rollBack}
          onDone={done}
          onClose={() => setAsking(false)}
        >
          <p>
            It is saved as a new revision and takes effect at once. Ports keep their states, and secrets their present
            values.
          </p>
          <Between app={app} from={current} to={number} />
        </Dialog>
      )}
    </Card>
  );
}

const diffQuery = (app: string, from: number, number: number) =>
  queryOptions({
    queryKey: ['diff', app, from, number],
    queryFn: () => data(api.GET(`${REVISIONS}/{number}/diff`, { params: { path: { app, number }, query: { from } } })),
    // Revisions never change.
    staleTime: Infinity,
  });

function Between({ app, from, to }: { app: string; from: number; to: number }) {
  return <Loaded query={useQuery(diffQuery(app, from, to))}>{({ items }) => <Differences items={items} />}</Loaded>;
}

/** The names of the artifacts and settings that a revision touched. */
function Changed({ app, number }: { app: string; number: number }) {
  const document = useQuery(applicationQuery(app)).data?.document;
  const names = useQuery(diffQuery(app, number - 1, number)).data?.items.flatMap(({ path, before, after }) => {
    const [key = '', ...rest] = path.split('.');
    const section = SECTIONS.find((one) => one === key);
    if (!section) return labelOf(key);
    if (rest.length === 0) return Object.keys(after ?? before ?? {});
    // A name may have dots of its own.
    const known = document ? namesIn(document, section) : [];
    return known.find((name) => path.startsWith(`${key}.${name}.`)) ?? rest.join('.');
  });
  const text = number === 1 ? 'Created' : [...new Set(names)].join(', ');
  return <span title={text}>{text}</span>;
}
