import { asText, keepKeys } from './json';
import { labelOf } from './labels';
import type { JsonObject, Leg, Port } from './types';

export const isTwoWay = (port: Port) => port.type === 'loopback' || (port.type !== 'null' && port.mode === 'two_way');

export const pipelineName = (leg?: Leg) => (typeof leg?.pipeline === 'string' ? leg.pipeline : leg?.pipeline?.name);

/** Whether a port of this type and mode has the setting. The server refuses one that does not fit. */
export function fits(port: Port, key: string): boolean {
  const [receives, sends, twoWay] = [port.type === 'receive', port.type === 'send', isTwoWay(port)];
  const rules: [boolean, string[]][] = [
    [receives || sends, ['adapter', 'mode']],
    [receives || twoWay, ['adapter_message_type']],
    [twoWay, ['response']],
    [!receives, ['subscription', 'ordered', 'ordering_key', 'concurrency', 'rate_limit', 'service_window']],
    [sends, ['retry', 'backup_adapter']],
    [receives && twoWay, ['response_subscription', 'response_timeout', 'response_from', 'durable']],
    [receives && !twoWay, ['deduplicate']],
  ];
  return rules.find(([, keys]) => keys.includes(key))?.[0] ?? true;
}

export const withFittingKeys = (port: Port) => keepKeys(port, (key) => fits(port, key)) as Port;

/** YAML's unquoted `null` is stored as it is written. */
export const portType = (port: Port): Port['type'] => port.type ?? 'null';

export const describePort = (port: Port) =>
  labelOf(portType(port)) + (port.mode === 'two_way' && port.adapter ? ', two-way' : '');

/** Such as `http /orders`. */
export function describeAdapter({ type, adapter }: Port, constants?: JsonObject): string {
  if (!adapter) return type === 'loopback' ? 'back onto the bus' : 'discards';
  const place = [
    'url',
    'path',
    'queue',
    'topic',
    'address',
    'to',
    'database',
    'bucket',
    'container',
    'host',
    'folder',
    'cron',
    'every',
  ]
    .map((key) => adapter[key])
    .find(Boolean);
  return `${adapter.use} ${withConstants(asText(place), constants)}`.trim();
}

export const withConstants = (template: string, constants?: JsonObject) =>
  template.replace(/\{\{\s*Constant\.([\w-]+)\s*\}\}/g, (token, name: string) => asText(constants?.[name] ?? token));

export const subscriptionTo = (messageType: string) => `{{Message.MessageType}} == ${JSON.stringify(messageType)}`;
