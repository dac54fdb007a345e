import { Button, Stack } from '@mantine/core';
import { Plus } from 'lucide-react';
import { Fragment } from 'react';
import { wiringOf, type Wiring } from '../diagram/graph';
import { useForm } from '../forms/form';
import { artifactPath, Link } from '../shell/navigation';
import { Card } from '../ui/Page';

const MOST_PORTS = 6;
const MOST_TYPES = 4;

/** The ports on the other side of the bus, and the next step if there are none. */
export function WiringCard() {
  const { document, name, readOnly, saved } = useForm();
  const app = document.application;
  const all = wiringOf(document);
  const own = all.find((one) => one.name === name);
  if (!own || own.takes.length + own.publishes.length === 0) return null;
  const others = all.filter((one) => one !== own);
  const undiscerning = others.filter((one) => one.takesAny);
  const type = (type: string) => <Link to={artifactPath('message_types', app, type)}>{type}</Link>;
  const ports = (ports: Wiring[]) => (
    <>
      {ports.slice(0, MOST_PORTS).map(({ name }, at) => (
        <Fragment key={name}>
          {at > 0 && ', '}
          <Link to={artifactPath('ports', app, name)}>{name}</Link>
        </Fragment>
      ))}
      {ports.length > MOST_PORTS && ` and ${ports.length - MOST_PORTS} more`}
    </>
  );
  return (
    <Card title="On the bus">
      <Stack gap={8} align="start">
        {own.takes.slice(0, MOST_TYPES).map((taken) => {
          const sources = others.filter((one) => one.publishes.includes(taken));
          return (
            <p key={taken}>
              Takes {type(taken)}
              {sources.length > 0 && <> from {ports(sources)}</>}.
            </p>
          );
        })}
        {own.publishes.slice(0, MOST_TYPES).map((published) => {
          const takers = others.filter((one) => one.takes.includes(published));
          return (
            <Fragment key={published}>
              <p>
                Publishes {type(published)}
                {takers.length > 0 ? (
                  <> for {ports(takers)}</>
                ) : undiscerning.length > 0 ? (
                  <>, which {ports(undiscerning)} may take</>
                ) : (
                  ', which no port subscribes to yet'
                )}
                .
              </p>
              {takers.length + undiscerning.length === 0 && !readOnly && saved([]) !== undefined && (
                <Button
                  component={Link}
                  to="/ports/new"
                  search={{ in: app, type: 'send', subscribe: published }}
                  leftSection={<Plus size={14} />}
                  h={28}
                >
                  Add a send port for {published}
                </Button>
              )}
            </Fragment>
          );
        })}
        {Math.max(own.takes.length, own.publishes.length) > MOST_TYPES && (
          <Link to="/diagram" search={{ app }}>
            See all its types in the flow diagram
          </Link>
        )}
      </Stack>
    </Card>
  );
}
