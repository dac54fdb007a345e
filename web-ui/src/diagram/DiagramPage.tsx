import '@xyflow/react/dist/style.css';
import './diagram.css';
import { Button } from '@mantine/core';
import { useInterval, useViewportSize } from '@mantine/hooks';
import { useQuery } from '@tanstack/react-query';
import { Background, Controls, Panel, ReactFlow, useReactFlow } from '@xyflow/react';
import { Plus, Workflow } from 'lucide-react';
import { useEffect, useMemo, useState } from 'react';
import { applicationQuery } from '../api/applications';
import { countRuns, useLiveApplication } from '../api/live';
import { useMay } from '../api/session';
import { OneApplication } from '../applications/OneApplication';
import { namesIn, type Application } from '../document/types';
import { Link } from '../shell/navigation';
import { Empty } from '../ui/Empty';
import { Loaded } from '../ui/Loaded';
import { Page } from '../ui/Page';
import { layOut } from './layout';
import { BusNode, PortNode, TypeNode } from './nodes';

const NODE_TYPES = { port: PortNode, messageType: TypeNode, bus: BusNode };
const FIT = { padding: '40px', maxZoom: 1.25, minZoom: 0.4 } as const;
const ACTIVE_FOR = 4000;

export function DiagramPage() {
  return <OneApplication title="Flow diagram">{(app) => <Diagram key={app} app={app} />}</OneApplication>;
}

function Diagram({ app }: { app: string }) {
  const stored = useQuery({ ...applicationQuery(app), refetchInterval: 10_000 });
  const add = useMay()('contribute', app) && (
    <Button component={Link} to="/ports/new" search={{ in: app }} leftSection={<Plus size={15} />}>
      New port
    </Button>
  );
  const empty = stored.data && namesIn(stored.data.document, 'ports').length === 0;
  return (
    <Page
      title="Flow diagram"
      about={`${app}, drawn from its configuration. A name opens its editor, and a count its runs.`}
      actions={!empty && add}
    >
      <Loaded query={stored}>
        {({ document }) =>
          empty ? (
            <Empty
              icon={Workflow}
              title="Nothing to draw yet"
              text="Ports appear on either side of the bus, joined by the Message Types that they publish and take."
            >
              {add}
            </Empty>
          ) : (
            <Canvas document={document} />
          )
        }
      </Loaded>
    </Page>
  );
}

function Canvas({ document }: { document: Application }) {
  // A type that a script or template chooses is known only once it has been published.
  const published = Object.keys(useLiveApplication(document.application)?.message_types ?? {}).join('/');
  const { nodes, edges } = useMemo(() => layOut(document, published.split('/')), [document, published]);
  const active = useActivePorts(document.application);
  return (
    <div className="card diagram">
      <ReactFlow
        nodes={nodes}
        edges={edges.map((edge) => ({
          ...edge,
          animated: edge.className !== 'exception' && active.has(edge.data?.port as string),
        }))}
        nodeTypes={NODE_TYPES}
        fitView
        fitViewOptions={FIT}
        minZoom={0.1}
        onlyRenderVisibleElements={nodes.length > 100}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        panOnScroll
      >
        <Background gap={18} color="var(--strong-line)" />
        <Controls showInteractive={false} fitViewOptions={FIT} orientation="horizontal" style={{ margin: 6 }} />
        <Panel position="bottom-left" className="legend dim small">
          <span data-tone="info">Moving now</span>
          <span data-tone="plain">Response</span>
          <span data-tone="odd">Exception</span>
        </Panel>
        <Refit nodes={nodes.length} />
      </ReactFlow>
    </div>
  );
}

function Refit({ nodes }: { nodes: number }) {
  const { fitView } = useReactFlow();
  const { width, height } = useViewportSize();
  useEffect(() => {
    // The canvas measures itself a moment after the window has changed.
    const timer = setTimeout(() => void fitView(FIT), 50);
    return () => clearTimeout(timer);
  }, [fitView, width, height, nodes]);
  return null;
}

/** The ports that have completed a run in the last few seconds. */
function useActivePorts(application: string): Set<string> {
  const ports = useLiveApplication(application)?.ports ?? [];
  const counts = new Map(ports.map((port) => [port.name, countRuns([port], 'completed')]));
  const [earlier, setEarlier] = useState([counts, counts]);
  useInterval(() => setEarlier(([, last]) => [last ?? counts, counts]), ACTIVE_FOR / 2, { autoInvoke: true });
  return new Set([...counts].filter(([name, count]) => count > (earlier[0]?.get(name) ?? count)).map(([name]) => name));
}
