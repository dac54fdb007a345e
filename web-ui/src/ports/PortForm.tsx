import { Button, Stack, Tabs, VisuallyHidden } from '@mantine/core';
import { ArrowRight, CircleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { fits, isTwoWay } from '../document/ports';
import type { Port } from '../document/types';
import { useForm } from '../forms/form';
import { Problems } from '../forms/Labelled';
import type { Schema } from '../forms/schema';
import { useNavigation, useQueryParams } from '../shell/navigation';
import { PortTrial } from '../trials/PortTrial';
import { CurlCard } from './CurlCard';
import { DeliveryTab } from './DeliveryTab';
import { ExceptionsTab } from './ExceptionsTab';
import { GeneralTab } from './GeneralTab';
import { LegTab } from './LegTab';
import { WiringCard } from './WiringCard';

/** Any other setting in the schema goes to the Delivery tab. */
const KEYS = {
  general: ['type', 'mode', 'state', 'description', 'adapter', 'adapter_message_type'],
  solicit: ['solicit', 'subscription'],
  response: ['response', 'response_subscription', 'response_timeout', 'response_from'],
  exceptions: ['exception_message_type'],
};

export function PortForm({ schema, nameField }: { schema: Schema; nameField: ReactNode }) {
  const form = useForm();
  const { setParams } = useNavigation();
  const port = form.get([]) as Port;
  const receives = port.type === 'receive';
  const delivery = Object.keys(schema.properties ?? {}).filter(
    (key) => !Object.values(KEYS).flat().includes(key) && fits(port, key),
  );
  const direction = (inbound: boolean) => (inbound ? 'Adapter → Bus' : 'Bus → Adapter');
  const tabs = [
    {
      id: 'general',
      label: 'General',
      note: 'Type and adapter',
      keys: KEYS.general,
      panel: <GeneralTab schema={schema} nameField={nameField} />,
    },
    {
      id: 'solicit',
      label: 'Solicit',
      note: direction(receives),
      keys: KEYS.solicit,
      panel: <LegTab leg="solicit" inbound={receives} schema={schema} />,
    },
    {
      id: 'response',
      label: 'Response',
      note: direction(!receives),
      keys: KEYS.response,
      panel: <LegTab leg="response" inbound={!receives} schema={schema} />,
    },
    { id: 'exceptions', label: 'Exceptions', note: 'On failure', keys: KEYS.exceptions, panel: <ExceptionsTab /> },
    {
      id: 'delivery',
      label: 'Delivery',
      note: !receives ? 'Retry, order, pace' : isTwoWay(port) ? 'Tracking' : 'Repeats, tracking',
      keys: delivery,
      panel: <DeliveryTab schema={schema} keys={delivery} />,
    },
  ].filter(({ id }) => id !== 'response' || isTwoWay(port));
  const asked = useQueryParams().tab;
  return (
    <div className="editor">
      <Tabs
        className="card"
        value={tabs.find(({ id }) => id === asked)?.id ?? 'general'}
        onChange={(tab) => setParams({ tab: tab ?? undefined })}
        keepMountedMode="display-none"
      >
        <Tabs.List px={4} style={{ flexWrap: 'nowrap', overflowX: 'auto' }}>
          {tabs.map(({ id, label, note, keys }) => (
            <Tabs.Tab key={id} value={id} px={12}>
              <Stack gap={4} align="start">
                <span style={{ display: 'flex', gap: 5, fontWeight: 600 }}>
                  {label}
                  {keys.some((key) => form.problems([key], true).length > 0) && (
                    <>
                      <CircleAlert size={13} color="var(--bad)" />
                      <VisuallyHidden>has a problem</VisuallyHidden>
                    </>
                  )}
                </span>
                <span className="dim" style={{ fontSize: 11 }}>
                  {note}
                </span>
              </Stack>
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {tabs.map(({ id, panel }) => (
          <Tabs.Panel key={id} value={id} p={16}>
            <Stack gap={16}>
              <Problems path={[]} />
              {panel}
              {id === 'general' && !receives && form.saved([]) === undefined && (
                <Button
                  variant="default"
                  ml="auto"
                  rightSection={<ArrowRight size={14} />}
                  onClick={() => setParams({ tab: 'solicit' })}
                >
                  Next: its subscription and map
                </Button>
              )}
            </Stack>
          </Tabs.Panel>
        ))}
      </Tabs>
      <aside aria-label="Try it">
        <WiringCard />
        <CurlCard />
        {!form.readOnly && <PortTrial />}
      </aside>
    </div>
  );
}
