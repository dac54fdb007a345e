import { useQuery } from '@tanstack/react-query';
import { Fragment } from 'react';
import { api, data, type Api } from '../api/client';
import { artifactPath, Link, useSelectedApplication } from '../shell/navigation';
import { counted, whole } from '../ui/format';
import { Loaded } from '../ui/Loaded';
import { Notice, Prose } from '../ui/Notice';
import { Page } from '../ui/Page';
import { Rows } from '../ui/Rows';
import { Time } from '../ui/Status';

const MOST_PORTS = 12;

export function NodesPage() {
  const nodes = useQuery({ queryKey: ['nodes'], queryFn: () => data(api.GET('/api/v1/nodes')), refetchInterval: 2000 });
  const clustered = nodes.data?.database === 'postgres';
  return (
    <Page
      title="Nodes"
      about={
        nodes.data &&
        (clustered
          ? `${counted(nodes.data.items.length, 'node')} on PostgreSQL. Any takes messages, and the others take over when one stops.`
          : 'One node, on its own SQLite database.')
      }
    >
      <Loaded query={nodes}>
        {({ items }) => (
          <>
            {new Set(items.map((node) => node.version)).size > 1 && (
              <Notice tone="warn">These nodes run different versions, as they do during an upgrade.</Notice>
            )}
            <div className="card">
              <Rows
                label="Nodes"
                rows={items}
                rowKey={(node) => node.number}
                columns={[
                  {
                    title: 'Node',
                    cell: (node) => (
                      <>
                        <strong>{node.name}</strong>{' '}
                        <span className="dim">
                          no. {node.number}
                          {node.is_this && ', serves this page'}
                        </span>
                      </>
                    ),
                  },
                  { title: 'Health', cell: (node) => <NodeHealth node={node} /> },
                  { title: 'Version', cell: (node) => node.version },
                  { title: 'Started', cell: (node) => <Time at={node.started_at} /> },
                  { title: 'Ports that run only here', fit: 'rest', cell: (node) => <OwnPorts node={node} /> },
                  { title: 'Running', fit: 'end', cell: (node) => whole(node.running) },
                ]}
              />
            </div>
            {!clustered && (
              <Notice tone="plain">
                <Prose text="To share the work among several, move the data to PostgreSQL with `wharf migrate-store`, and start each with `wharf serve --database URL`." />
              </Notice>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function NodeHealth({ node }: { node: Api['Node'] }) {
  return node.is_late ? (
    <span className="pill" data-tone="bad">
      Silent since <Time at={node.seen_at} />
    </span>
  ) : (
    <span className="pill" data-tone="good">
      Up
    </span>
  );
}

function OwnPorts({ node }: { node: Api['Node'] }) {
  const selected = useSelectedApplication();
  const ports = node.ports.filter(({ application }) => !selected || application === selected);
  return (
    <p className="wrapped">
      {ports.length === 0 && <span className="dim">None</span>}
      {ports.slice(0, MOST_PORTS).map(({ application, port }, at) => (
        <Fragment key={at}>
          {at > 0 && ', '}
          <Link to={artifactPath('ports', application, port)}>{selected ? port : `${application} / ${port}`}</Link>
        </Fragment>
      ))}
      {ports.length > MOST_PORTS && ` and ${ports.length - MOST_PORTS} more`}
    </p>
  );
}
