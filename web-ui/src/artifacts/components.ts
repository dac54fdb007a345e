import type { Api } from '../api/client';
import type { Plugin } from '../document/types';
import { resolve, type Schema } from '../forms/schema';

/** In running order, which is the catalogue's. */
export const stagesOf = (catalogue: Api['Catalogue']) => [...new Set(catalogue.components.map(({ stage }) => stage))];

export function stageOf(catalogue: Api['Catalogue'], { use, action }: Plugin): Api['PipelineStage'] {
  if (use === 'envelope' && action === 'unwrap') return 'Disassemble';
  return catalogue.components.find((kind) => kind.name === use)?.stage ?? 'Any';
}

/** A component's own settings, and those that all have. */
export function componentSchema(catalogue: Api['Catalogue'], use: string): Schema {
  const own = resolve(catalogue.components.find((kind) => kind.name === use)?.schema);
  const common = {
    message_type: {
      type: 'string',
      description: 'The type of each message that it emits. Left out, the type carries on.',
    },
    when: {
      type: 'string',
      description: 'An expression. A message for which it does not hold passes this component by.',
    },
    label: { type: 'string', description: 'A port can override the settings of a component that has one.' },
  };
  return { ...own, properties: { ...own.properties, ...common } };
}
