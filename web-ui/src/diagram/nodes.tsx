import { Handle, Position, type Node, type NodeProps } from '@xyflow/react';
import { FileType } from 'lucide-react';
import type { Api } from '../api/client';
import { countRuns, useLiveApplication } from '../api/live';
import { describeAdapter, describePort } from '../document/ports';
import type { Port } from '../document/types';
import { artifactPath, Link } from '../shell/navigation';
import { compact } from '../ui/format';
import { Health } from '../ui/Status';

type Props<T> = NodeProps<Node<T & { application: string; name: string }>>;

const handles = (
  <>
    <Handle type="target" position={Position.Left} isConnectable={false} />
    <Handle type="source" position={Position.Right} isConnectable={false} />
  </>
);

export function PortNode({ data: { application, name, port } }: Props<{ port: Port }>) {
  const live = useLiveApplication(application)?.ports.find((one) => one.name === name);
  const runs = (label: string, tone: string, ...statuses: Api['Status'][]) => {
    const count = countRuns(live ? [live] : [], ...statuses);
    return (
      (count > 0 || label === 'done') && (
        <Link
          className="pill"
          data-tone={tone}
          to="/tracking"
          search={{ app: application, port: name, status: statuses.join() }}
        >
          {compact(count)} {label}
        </Link>
      )
    );
  };
  return (
    <div className="port-node nopan" role="group" aria-label={`Port ${name}`}>
      {handles}
      <div>
        <Link className="node-name clip" to={artifactPath('ports', application, name)}>
          {name}
        </Link>
        {live && (live.trouble || live.state !== 'started') ? (
          <Health port={live} />
        ) : (
          <span className="dim small">{describePort(port)}</span>
        )}
      </div>
      <code className="dim clip" style={{ fontSize: 11 }}>
        {describeAdapter(port) || 'no adapter'}
      </code>
      <div>
        {runs('done', 'plain', 'completed')}
        {runs('waiting', 'info', 'waiting', 'running')}
        {runs('held', 'bad', 'error', 'suspended')}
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
      <Link className="node-name clip" to={artifactPath('message_types', application, name)}>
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
