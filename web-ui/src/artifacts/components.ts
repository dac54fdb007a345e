import type { Api } from '../api/client';
import { resolve, type Schema } from '../forms/schema';

export const STAGES = ['Decode', 'Disassemble', 'Any', 'Assemble', 'Encode'];

export function stageOf(use: string): string {
  if (/decode|decompress|decrypt|verify|transcode/.test(use)) return 'Decode';
  if (/encode|compress|encrypt|sign/.test(use)) return 'Encode';
  if (/^(json_to|xml_to_(csv|flat)|envelope)/.test(use)) return 'Assemble';
  return /split|_to_/.test(use) ? 'Disassemble' : 'Any';
}

/** A component's own settings, and the two that all have. */
export function componentSchema(catalogue: Api['Catalogue'], use: string): Schema {
  const own = resolve(catalogue.components.find((kind) => kind.name === use)?.schema);
  const common = {
    message_type: {
      type: 'string',
      description: 'The type of each message that it emits. Left out, the type carries on.',
    },
    label: { type: 'string', description: 'A port can override the settings of a component that has one.' },
  };
  return { ...own, properties: { ...own.properties, ...common } };
}
