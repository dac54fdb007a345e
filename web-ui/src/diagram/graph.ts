import { asText } from '../document/json';
import { isTwoWay, pipelineName } from '../document/ports';
import { namesIn, type Application, type Leg, type Port } from '../document/types';

/** Which Message Types a port puts on the bus and takes from it, as far as its configuration tells. */
export interface Wiring {
  name: string;
  port: Port;
  publishes: string[];
  takes: string[];
  /** It has a subscription that names no type. */
  takesAny: boolean;
}

export function wiringOf(document: Application): Wiring[] {
  const known = new Set(namesIn(document, 'message_types'));
  const groups = Object.values<{ subscription: string; ports: string[] }>(document.send_port_groups ?? {});
  const received = (name: string) => {
    const port = document.ports?.[name];
    return port?.type === 'receive' ? through(document, port.solicit, [port.adapter_message_type ?? ''], true) : [];
  };
  // One that names no type may name the receive port, as BizTalk's filters often do.
  const typesOf = (expression: string) => {
    const named = typesNamedIn(expression);
    return named.length > 0 ? named : comparedWith(/Config\.PortName/, expression).flatMap(received);
  };
  return Object.entries<Port>(document.ports ?? {}).map(([name, port]) => {
    const receives = port.type === 'receive';
    const expressions = [
      receives ? port.response_subscription : port.subscription,
      ...groups.filter((group) => group.ports.includes(name)).map((group) => group.subscription),
    ];
    const named = expressions
      .filter(Boolean)
      .map((expression) => typesOf(asText(expression)).filter((type) => known.has(type)));
    const takes = [...new Set(named.flat())];
    const carried = port.type === 'loopback' ? through(document, port.solicit, takes, false) : [];
    const entering = port.adapter_message_type ? [port.adapter_message_type] : carried;
    const published =
      receives || isTwoWay(port) ? through(document, receives ? port.solicit : port.response, entering, true) : [];
    return {
      name,
      port,
      takes,
      takesAny: named.some((types) => types.length === 0),
      publishes: [...new Set([...published, port.exception_message_type ?? ''])].filter((type) => known.has(type)),
    };
  });
}

function typesNamedIn(expression: string): string[] {
  const qualified = [...expression.matchAll(/(?<!Request\.)Promoted\.([\w-]+)\.\w/g)];
  return [...comparedWith(/Message\.MessageType/, expression), ...qualified.map(([, type = '']) => type)];
}

/** The texts that a token is asked to be equal to, or among. */
function comparedWith(token: RegExp, expression: string): string[] {
  const comparison = new RegExp(token.source + /\s*(?:\}\})?\s*(?:==|in)\s*(\[[^\]]*\]|"[^"]*"|'[^']*')/.source, 'g');
  const literals = [...expression.matchAll(comparison)].flatMap(([, list = '']) => [
    ...list.matchAll(/"([^"]*)"|'([^']*)'/g),
  ]);
  return literals.map((match) => match[1] ?? match[2] ?? '');
}

/** The types that messages may have after a leg. */
function through(document: Application, leg: Leg | undefined, types: string[], inbound: boolean): string[] {
  const target = (map?: string) => document.maps?.[map ?? '']?.target;
  const mapped = (types: string[]) => {
    const universal = target(leg?.map?.universal);
    return universal ? [universal] : types.map((type) => target(leg?.map?.typed?.[type]) ?? type);
  };
  const piped = (types: string[]) =>
    (document.pipelines?.[pipelineName(leg) ?? '']?.components ?? []).reduce(
      (types, { message_type, rules, roots, when }) => {
        const classified = ((rules ?? []) as { message_type: string }[]).map((rule) => rule.message_type);
        const rooted = Object.values(roots ?? {}).map(asText);
        const stated = message_type ? [asText(message_type)] : [];
        return [...stated, ...(message_type && !when ? [] : types), ...classified, ...rooted];
      },
      types,
    );
  return inbound ? mapped(piped(types)) : piped(mapped(types));
}
