import { expect, test } from 'vitest';
import { readApplicationFile } from '../document/yaml';
import { wiringOf } from './graph';

test('types are followed through pipelines, maps, groups and loopbacks', () => {
  const document = readApplicationFile(`
    application: A
    message_types: { Batch: {}, Item: {}, Order: {}, Quote: {}, Failed: {} }
    maps: { ToOrder: { target: Order }, ToQuote: { target: Quote } }
    pipelines: { Split: { components: [{ use: split, message_type: Item }] } }
    send_port_groups: { All: { subscription: 'Message.MessageType in ["Order", "Quote"]', ports: [Member] } }
    ports:
      In: { type: receive, adapter_message_type: Batch, exception_message_type: Failed, solicit: { pipeline: Split, map: { typed: { Item: ToOrder } } } }
      Loop: { type: loopback, subscription: '{{Promoted.Order.Id}} == 1', solicit: { map: { universal: ToQuote } } }
      Member: { type: send }
      FromIn: { type: send, subscription: '{{Config.PortName}} == "In"' }
      Any: { type: send, subscription: 'true' }`);
  expect(
    wiringOf(document).map(({ name, takes, takesAny, publishes }) => [name, takesAny ? 'any' : takes, publishes]),
  ).toEqual([
    ['In', [], ['Order', 'Failed']],
    ['Loop', ['Order'], ['Quote']],
    ['Member', ['Order', 'Quote'], []],
    ['FromIn', ['Order'], []],
    ['Any', 'any', []],
  ]);
});
