import { Button, Pagination, TextInput } from '@mantine/core';
import { Plus, Search } from 'lucide-react';
import { useState } from 'react';
import { useDocumentsInView, useNamesInView } from '../api/applications';
import { useMay } from '../api/session';
import { NoApplications } from '../applications/NoApplications';
import type { Section } from '../document/types';
import { usePortColumns } from '../ports/columns';
import { artifactPath, Link, useNavigation, useQueryParams } from '../shell/navigation';
import { Empty } from '../ui/Empty';
import { Loaded } from '../ui/Loaded';
import { Page } from '../ui/Page';
import { Rows, useApplicationColumn, type Column } from '../ui/Rows';
import { COLUMNS, type Listed } from './columns';
import { abilityFor, KINDS } from './kinds';

const PAGE = 100;

export function ArtifactList({ section }: { section: Section }) {
  const { singular, plural, icon, about } = KINDS[section];
  const [names, documents, may] = [useNamesInView(), useDocumentsInView(), useMay()];
  const search = useQueryParams();
  const { setParams } = useNavigation();
  const [filter, setFilter] = useState(search.filter ?? '');
  const [applicationColumn, portColumns] = [useApplicationColumn(), usePortColumns()];
  const all = documents.data?.flatMap(({ application, ...sections }) =>
    Object.entries(sections[section] ?? {}).map(([name, definition]): Listed => ({
      application,
      name,
      definition,
      constants: sections.constants,
    })),
  );
  const rows = all?.filter((row) => row.name.toLowerCase().includes(filter.trim().toLowerCase()));
  const pages = Math.ceil((rows?.length ?? 0) / PAGE);
  const page = Math.min(Number(search.page) || 1, pages);
  const add = names.some((name) => may(abilityFor(section), name)) && (
    <Button component={Link} to={`/${section}/new`} leftSection={<Plus size={15} />}>
      New {singular}
    </Button>
  );
  const name: Column<Listed> = {
    title: 'Name',
    cell: (row) => (
      <Link data-row to={artifactPath(section, row.application, row.name)}>
        {row.name}
      </Link>
    ),
  };

  if (names.length === 0)
    return (
      <Page title={plural}>
        <NoApplications />
      </Page>
    );
  if (all?.length === 0)
    return (
      <Page title={plural}>
        <Empty icon={icon} title={`No ${singular}s yet`} text={about}>
          {add}
        </Empty>
      </Page>
    );
  const narrow = (text: string) => {
    setFilter(text);
    setParams({ filter: text, page: undefined });
  };
  return (
    <Page
      title={plural}
      about={about}
      actions={
        <>
          <TextInput
            aria-label="Filter by name"
            placeholder="Filter by name"
            w={190}
            leftSection={<Search size={14} />}
            value={filter}
            onChange={(event) => narrow(event.target.value)}
          />
          {add}
        </>
      }
    >
      <Loaded query={{ data: rows, error: documents.error }}>
        {(rows) =>
          rows.length === 0 ? (
            <Empty icon={Search} title="No name matches" text={`No ${singular} has “${filter}” in its name.`}>
              <Button variant="default" onClick={() => narrow('')}>
                Clear the filter
              </Button>
            </Empty>
          ) : (
            <div className="card">
              <Rows
                label={plural}
                rows={rows.slice((page - 1) * PAGE, page * PAGE)}
                rowKey={(row) => `${row.application}/${row.name}`}
                columns={[name, applicationColumn, ...(section === 'ports' ? portColumns : COLUMNS[section])]}
              />
            </div>
          )
        }
      </Loaded>
      {pages > 1 && (
        <Pagination
          total={pages}
          value={page}
          withControls={false}
          onChange={(next) => setParams({ page: String(next) })}
        />
      )}
    </Page>
  );
}
