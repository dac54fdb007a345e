import { useCatalogue } from '../api/applications';
import { asText, getIn } from '../document/json';
import { labelOf } from '../document/labels';
import { Fields, ObjectField } from '../forms/Field';
import { useForm } from '../forms/form';
import { Section, type FieldProps } from '../forms/Labelled';
import { ChoiceField } from '../forms/scalars';
import { resolve, type Schema } from '../forms/schema';
import { TimeOfDay, TimeZone } from '../forms/times';

const GROUPS = {
  'When a send fails': ['retry', 'backup_adapter'],
  Ordering: ['ordered', 'ordering_key'],
  Pace: ['concurrency', 'rate_limit', 'service_window'],
  Repeats: ['deduplicate'],
  'What is kept': ['tracking', 'durable'],
};
/** What leaving one out means. The schema cannot say, since these may not be stated on every type of port. */
const DEFAULTS: Record<string, Schema> = {
  ordered: { default: false },
  durable: { default: true },
  concurrency: { default: 64 },
  rate_limit: { default: 'No limit' },
};

/** `keys` are the settings that this port has. One that no group names comes last. */
export function DeliveryTab({ schema, keys }: { schema: Schema; keys: string[] }) {
  const properties = Object.fromEntries(keys.map((key) => [key, { ...schema.properties?.[key], ...DEFAULTS[key] }]));
  const others = keys.filter((key) => !Object.values(GROUPS).flat().includes(key));
  return Object.entries({ ...GROUPS, Other: others }).map(([title, all]) => {
    const own = all.filter((key) => keys.includes(key));
    const special = own.flatMap((key) => (SPECIAL[key] ? { key, Special: SPECIAL[key] } : []));
    const plain = <Fields path={[]} schema={{ properties }} only={own.filter((key) => !SPECIAL[key])} />;
    const plainFirst = !SPECIAL[own[0] ?? ''];
    return (
      own.length > 0 && (
        <Section key={title} title={title}>
          {plainFirst && plain}
          {special.map(({ key, Special }) => (
            <Special key={key} path={[key]} label={labelOf(key)} schema={properties[key] ?? {}} />
          ))}
          {!plainFirst && plain}
        </Section>
      )
    );
  });
}

const SPECIAL: Record<string, (props: FieldProps) => React.ReactNode> = {
  retry: Retry,
  service_window: ServiceWindow,
  tracking: Tracking,
};

/** A port retries whether or not it states how, so the switch must not read as "retry or not". */
function Retry({ schema, ...props }: FieldProps) {
  const standard = (key: string) => asText(schema.properties?.[key]?.default);
  const description = useForm().get(props.path)
    ? 'A count of 0 turns retries off.'
    : `Without one, a send that may succeed later is tried again ${standard('count')} times, with growing pauses. A destination that cannot be reached is waited for, unless failures are published as exceptions or a caller is waiting.`;
  return <ObjectField {...props} label="Own retry policy" schema={{ ...schema, description }} />;
}

function Tracking(props: FieldProps) {
  const standard = resolve(useCatalogue().application).properties?.tracking?.default;
  const level = labelOf(asText(getIn(useForm().document, ['tracking']) ?? standard));
  return (
    <ChoiceField
      {...props}
      schema={{ ...props.schema, description: 'What is kept of a run that completes. A failed one is always kept.' }}
      leftOut={`As the Application: ${level}`}
    />
  );
}

function ServiceWindow(props: FieldProps) {
  const part = (key: string) => ({ path: [...props.path, key], label: labelOf(key), schema: {} });
  const form = useForm();
  const [from = '', to = ''] = ['from', 'to'].map((key) => asText(form.get([...props.path, key])));
  return (
    <ObjectField
      {...props}
      fresh={{ from: '08:00', to: '17:00', time_zone: Intl.DateTimeFormat().resolvedOptions().timeZone }}
    >
      <div className="fields" data-columns="3">
        <TimeOfDay {...part('from')} />
        <TimeOfDay {...part('to')} schema={{ description: to && to < from ? 'On the next day.' : undefined }} />
        <TimeZone {...part('time_zone')} />
      </div>
    </ObjectField>
  );
}
