import { Button, Group, Pagination, SegmentedControl } from '@mantine/core';
import { Download } from 'lucide-react';
import type { Api } from '../api/client';
import { labelOf } from '../document/labels';
import { toYaml } from '../document/yaml';
import { useNavigation, useQueryParams } from '../shell/navigation';
import { download } from '../ui/download';
import { whole } from '../ui/format';
import { Prose, type Tone } from '../ui/Notice';
import { Card } from '../ui/Page';
import { Rows } from '../ui/Rows';
import type { Conversion } from './upload';

/** What needs work comes first. */
const TONES: Record<Api['ImportOutcome'], Tone> = { unsupported: 'bad', approximated: 'warn', converted: 'good' };
const PAGE = 100;

export function ImportReport({ conversion: { report, applications, folder } }: { conversion: Conversion }) {
  const [search, { setParams }] = [useQueryParams(), useNavigation()];
  const groups = Object.keys(TONES).map((outcome) => ({
    outcome,
    entries: report.filter((entry) => entry.outcome === outcome),
  }));
  const rows = groups.flatMap(({ outcome, entries }) => ((search.outcome ?? outcome) === outcome ? entries : []));
  const pages = Math.ceil(rows.length / PAGE);
  const page = Math.min(Number(search.page) || 1, pages);
  return (
    <>
      <Card
        title="Report"
        flush
        actions={
          <Group gap={8}>
            <SegmentedControl
              aria-label="Outcome"
              value={search.outcome ?? ''}
              onChange={(outcome) => setParams({ outcome, page: undefined })}
              data={[
                { value: '', label: `All ${whole(report.length)}` },
                ...groups.map(({ outcome, entries }) => ({
                  value: outcome,
                  label: `${labelOf(outcome)} ${whole(entries.length)}`,
                })),
              ]}
            />
            <Button
              variant="default"
              h={28}
              leftSection={<Download size={14} />}
              onClick={() => download(`${folder} report.yaml`, toYaml(report))}
            >
              Download
            </Button>
          </Group>
        }
      >
        {rows.length === 0 ? (
          <p className="dim padded">There is nothing of this kind.</p>
        ) : (
          <Rows
            label="Report"
            rows={rows.slice((page - 1) * PAGE, page * PAGE)}
            rowKey={(entry) => report.indexOf(entry)}
            columns={[
              {
                title: 'Outcome',
                cell: ({ outcome }) => (
                  <span className="pill" data-tone={TONES[outcome]}>
                    {labelOf(outcome)}
                  </span>
                ),
              },
              {
                title: 'Artifact',
                cell: ({ name, kind, file, application }) => (
                  <div className="wrapped" title={file} style={{ width: '20vw' }}>
                    <strong>{name}</strong>
                    <p className="dim small">
                      {kind}
                      {application && applications.length > 1 && ` in ${application}`}
                    </p>
                  </div>
                ),
              },
              {
                title: 'What differs, and what to do',
                fit: 'rest',
                cell: ({ notes }) => (
                  <div className="wrapped">
                    {notes.map((note, at) => (
                      <p key={at}>
                        <Prose text={note} />
                      </p>
                    ))}
                  </div>
                ),
              },
            ]}
          />
        )}
      </Card>
      {pages > 1 && (
        <Pagination
          total={pages}
          value={page}
          withControls={false}
          onChange={(next) => setParams({ page: String(next) })}
        />
      )}
    </>
  );
}
