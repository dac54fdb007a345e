import { Handle, Position, type Node, type NodeProps } from '@xyflow/react';
import { ArrowLeftRight, FileType } from 'lucide-react';
import { useLiveApplication } from '../api/live';
import { describePort, portType } from '../document/ports';
import type { Port } from '../document/types';
import { AdapterIcon } from '../ports/AdapterIcon';
import { PortRuns, useLivePort } from '../ports/PortRuns';
import { artifactPath, Link } from '../shell/navigation';
import { compact } from '../ui/format';
import { Health, healthOf } from '../ui/Status';

type Props<T> = NodeProps<Node<T & { application: string; name: string }>>;

const handles = (
  <>
    <Handle type="target" position={Position.Left} isConnectable={false} />
    <Handle type="source" position={Position.Right} isConnectable={false} />
  </>
);

export function PortNode({ data: { application, name, port, adapter } }: Props<{ port: Port; adapter: string }>) {
  const live = useLivePort({ application, name });
  const maps = [port.solicit, port.response].flatMap(
    (leg) => leg?.map?.universal ?? Object.values(leg?.map?.typed ?? {}),
  );
  return (
    <div className="port-node nopan" role="group" aria-label={`Port ${name}`}>
      {handles}
      <div>
        <AdapterIcon name={port.adapter?.use ?? portType(port)} />
        <Link className="node-name clip" title={`${name}: ${adapter}`} to={artifactPath('ports', application, name)}>
          {name}
        </Link>
        {live && healthOf(live).tone !== 'good' ? (
          <Health port={live} />
        ) : (
          <span className="dim small">{describePort(port)}</span>
        )}
      </div>
      <code className="dim clip" style={{ fontSize: 11 }}>
        {adapter}
      </code>
      <div>
        <PortRuns application={application} name={name} />
        {maps.length > 0 && (
          <span className="node-map dim" title={`Maps with ${maps.join(', ')}`}>
            <ArrowLeftRight size={11} />
            <span className="clip">{maps.join(', ')}</span>
          </span>
        )}
      </div>
    </div>
  );
}

export function TypeNode({ data: { application, name } }: Props<unknown>) {
  const published = useLiveApplication(application)?.message_types[name] ?? 0;
  return (
    <div className="type-node nopan" role="group" aria-label={`Message Type ${name}`}>
      {handles}
      <FileType size={14} />
      <Link className="node-name clip" title={name} to={artifactPath('message_types', application, name)}>
        {name}
      </Link>
      <Link
        className="pill"
        data-tone="plain"
        to="/tracking"
        search={{ app: application, message_type: name }}
        title="Published since the server started"
      >
        {compact(published)}
      </Link>
    </div>
  );
}

export function BusNode() {
  return <div className="bus-node eyebrow">{handles}Bus</div>;
}
