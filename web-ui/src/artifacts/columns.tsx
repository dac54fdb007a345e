import { asText, getIn } from '../document/json';
import { labelOf } from '../document/labels';
import type { Json, JsonObject, Plugin, Section } from '../document/types';
import type { Column } from '../ui/Rows';

export interface Listed {
  application: string;
  name: string;
  definition: Json | undefined;
  constants?: JsonObject;
}

const read = (row: Listed, key: string) => getIn(row.definition, [key]);
const text = (title: string, key: string, leftOut = '–'): Column<Listed> => ({
  title,
  cell: (row) => asText(read(row, key)) || <span className="dim">{leftOut}</span>,
});
const choice = (key: string, standard = ''): Column<Listed> => ({
  title: labelOf(key),
  cell: (row) => labelOf(asText(read(row, key) ?? standard)),
});
const tags = (title: string, names: (row: Listed) => string[]): Column<Listed> => ({
  title,
  cell: (row) =>
    names(row).map((name, at) => (
      <span className="tag" key={at}>
        {name}
      </span>
    )),
});
const description: Column<Listed> = {
  title: 'Description',
  fit: 'rest',
  cell: (row) => <span className="dim">{asText(read(row, 'description'))}</span>,
};

/** What each list shows after the name. */
export const COLUMNS: Record<Exclude<Section, 'ports'>, Column<Listed>[]> = {
  message_types: [
    choice('format'),
    tags('Promotions', (row) => Object.keys(read(row, 'promotions') ?? {})),
    text('Schema', 'schema'),
    description,
  ],
  maps: [choice('language'), text('Source', 'source', 'Any'), text('Target', 'target'), description],
  pipelines: [
    tags('Components', (row) => ((read(row, 'components') ?? []) as Plugin[]).map((one) => labelOf(one.use))),
    description,
  ],
  schemas: [choice('type'), description],
  functions: [description],
  variables: [choice('scope', 'flow'), text('Default', 'default'), description],
  constants: [{ title: 'Value', fit: 'rest', cell: (row) => <code>{asText(row.definition)}</code> }],
  authentications: [{ ...choice('type'), fit: 'rest' }],
  send_port_groups: [
    tags('Ports', (row) => (read(row, 'ports') ?? []) as string[]),
    { title: 'Subscription', fit: 'rest', cell: (row) => <code>{asText(read(row, 'subscription'))}</code> },
  ],
};
