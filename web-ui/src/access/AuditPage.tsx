import { Button, Group, TextInput } from '@mantine/core';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { ScrollText, Search } from 'lucide-react';
import { useState } from 'react';
import { api, data } from '../api/client';
import { labelOf } from '../document/labels';
import { Link, useNavigation, useQueryParams } from '../shell/navigation';
import { Empty } from '../ui/Empty';
import { Loaded } from '../ui/Loaded';
import { Page } from '../ui/Page';
import { Rows, useApplicationColumn } from '../ui/Rows';
import { Time } from '../ui/Status';

export function AuditPage() {
  const { app: application, who, next } = useQueryParams();
  const { setParams } = useNavigation();
  const [typed, setTyped] = useState(who ?? '');
  const query = { application, who, next: Number(next) || undefined, limit: 50 };
  const log = useQuery({
    queryKey: ['audit', query],
    queryFn: () => data(api.GET('/api/v1/audit', { params: { query } })),
    placeholderData: keepPreviousData,
  });
  const applicationColumn = useApplicationColumn();
  const narrow = (text: string) => {
    setTyped(text);
    setParams({ who: text.trim(), next: undefined });
  };
  return (
    <Page
      title="Audit log"
      about="Every login, every change, and every look at a message’s body."
      actions={
        <TextInput
          aria-label="User"
          placeholder="Filter by user name"
          w={200}
          leftSection={<Search size={14} />}
          value={typed}
          onChange={(event) => narrow(event.target.value)}
        />
      }
    >
      <Loaded query={log}>
        {(page) =>
          page.items.length === 0 ? (
            <Empty icon={ScrollText} title="No entries" text="Nothing in the log passes this filter." />
          ) : (
            <>
              <div className="card">
                <Rows
                  label="Audit log"
                  rows={page.items}
                  rowKey={(entry) => entry.number}
                  columns={[
                    {
                      title: 'Time',
                      cell: (entry) => (
                        <span className="dim">
                          <Time at={entry.at} />
                        </span>
                      ),
                    },
                    { title: 'Who', cell: (entry) => entry.who },
                    { title: 'Action', cell: (entry) => labelOf(entry.action.replace(/^put_/, 'save_')) },
                    applicationColumn,
                    {
                      title: 'Target',
                      fit: 'rest',
                      cell: (entry) => (
                        <code className="dim" title={entry.target}>
                          {entry.target.replace(/^\/api\/v1\/(applications\/[^/]+\/(artifacts\/)?)?/, '')}
                        </code>
                      ),
                    },
                    {
                      title: 'Result',
                      fit: 'end',
                      cell: ({ status }) => (
                        <span className="pill" data-tone={status >= 400 ? 'bad' : status ? 'good' : 'plain'}>
                          {status >= 400 ? `Refused, ${status}` : status ? 'Done' : 'Unfinished'}
                        </span>
                      ),
                    },
                  ]}
                />
              </div>
              <Group justify="end" gap={8}>
                {next && (
                  <Button component={Link} to="/audit" search={{ who }} variant="default">
                    Newest
                  </Button>
                )}
                {page.next !== null && (
                  <Button component={Link} to="/audit" search={{ who, next: String(page.next) }} variant="default">
                    Older
                  </Button>
                )}
              </Group>
            </>
          )
        }
      </Loaded>
    </Page>
  );
}
