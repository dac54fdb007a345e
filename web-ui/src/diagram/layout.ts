import { MarkerType, type Edge, type Node } from '@xyflow/react';
import { describeAdapter } from '../document/ports';
import { type Application } from '../document/types';
import { wiringOf, type Wiring } from './graph';

const PORT = { width: 250, height: 84, pitch: 98 };
const TYPE = { width: 190, height: 38 };
const BUS = { x: 345, width: 230, head: 36 };

/** Three columns: receive ports, the bus with the Message Types that cross it, and subscribers. */
export function layOut(document: Application, published: string[]): { nodes: Node[]; edges: Edge[] } {
  const { application } = document;
  const wiring = wiringOf(document);
  const sources = wiring.filter(({ port }) => port.type === 'receive');
  // Types follow the ports that publish them, and subscribers the types that they take, so that few lines cross.
  const types = [
    ...new Set([
      ...sources.flatMap((one) => [...one.publishes, ...one.takes]),
      ...wiring.flatMap((one) => [...one.publishes, ...one.takes]),
      ...published.filter((name) => document.message_types?.[name]),
    ]),
  ];
  const rank = ({ takes }: Wiring) =>
    takes.length > 0 ? takes.reduce((sum, type) => sum + types.indexOf(type), 0) / takes.length : -1;
  const subscribers = wiring.filter(({ port }) => port.type !== 'receive').sort((a, b) => rank(a) - rank(b));

  const height = Math.max(
    sources.length * PORT.pitch,
    subscribers.length * PORT.pitch,
    types.length * (TYPE.height + 14) + 2 * BUS.head,
    200,
  );
  const column = (ports: Wiring[], x: number): Node[] =>
    ports.map(({ name, port }, at) => ({
      id: `port/${name}`,
      type: 'port',
      data: { application, name, port, adapter: describeAdapter(port, document.constants) },
      width: PORT.width,
      height: PORT.height,
      position: { x, y: ((at + 0.5) * height) / ports.length - PORT.height / 2 },
    }));
  const nodes: Node[] = [
    {
      id: 'bus',
      type: 'bus',
      data: { application },
      position: { x: BUS.x, y: 0 },
      width: BUS.width,
      height,
      zIndex: -1,
    },
    ...types.map((name, at) => ({
      id: `type/${name}`,
      type: 'messageType',
      data: { application, name },
      ...TYPE,
      position: {
        x: BUS.x + (BUS.width - TYPE.width) / 2,
        y: BUS.head + ((at + 0.5) * (height - 2 * BUS.head)) / types.length - TYPE.height / 2,
      },
    })),
    ...column(sources, 0),
    ...column(subscribers, 2 * BUS.x + BUS.width - PORT.width),
  ];
  return { nodes, edges: wiring.flatMap(edgesOf) };
}

function edgesOf({ name, port, publishes, takes, takesAny }: Wiring): Edge[] {
  const receives = port.type === 'receive';
  const edge = (other: string, toBus: boolean): Edge => {
    // Every line is drawn from left to right, and a response has its arrow at the start.
    const forward = toBus === receives;
    const arrow = {
      type: MarkerType.ArrowClosed,
      width: 20,
      height: 20,
      markerUnits: 'userSpaceOnUse',
      color: '#8a93a2',
    };
    return {
      id: `${name}/${toBus}/${other}`,
      data: { port: name },
      source: receives ? `port/${name}` : other,
      target: receives ? other : `port/${name}`,
      ...(forward ? { markerEnd: arrow } : { markerStart: arrow }),
      className:
        other === `type/${port.exception_message_type}` && toBus ? 'exception' : forward ? undefined : 'response',
    };
  };
  return [
    ...publishes.map((type) => edge(`type/${type}`, true)),
    ...takes.map((type) => edge(`type/${type}`, false)),
    ...(takesAny ? [edge('bus', false)] : []),
  ];
}
