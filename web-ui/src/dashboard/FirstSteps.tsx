import { Button } from '@mantine/core';
import { Check } from 'lucide-react';
import { useDocumentsInView } from '../api/applications';
import type { LivePort } from '../api/live';
import { useMay } from '../api/session';
import { artifactPath, Link } from '../shell/navigation';
import { Card } from '../ui/Page';

/** Leads from an empty Application to its first delivered message. */
export function FirstSteps({ ports }: { ports: LivePort[] }) {
  const [documents, may] = [useDocumentsInView().data, useMay()];
  if (!documents?.some((document) => may('contribute', document.application))) return null;
  const receiver = ports.find((port) => port.type === 'receive');
  const steps = [
    {
      title: 'Bring messages in',
      text: 'A receive port takes HTTP requests or files, and gives each message a Message Type.',
      done: !!receiver,
      verb: 'Add a receive port',
      to: '/ports/new',
    },
    {
      title: 'Send them on',
      text: 'A send port subscribes to a Message Type, can map it, and delivers it.',
      done: ports.some((port) => port.type !== 'receive'),
      verb: 'Add a send port',
      to: '/ports/new',
      search: { type: 'send' },
    },
    {
      title: 'Try it',
      text: 'The receive port has a curl line to paste. The message then shows in Tracking.',
      done: false,
      verb: 'Open the receive port',
      to: receiver && artifactPath('ports', receiver.application, receiver.name),
    },
  ];
  const next = steps.findIndex((step) => !step.done);
  return (
    <Card title="Your first integration">
      <ol className="steps">
        {steps.map(({ title, text, done, verb, to, search }, at) => (
          <li key={title}>
            <span className="stage-mark" data-tone={done ? 'good' : 'info'}>
              {done ? <Check size={12} strokeWidth={3} /> : at + 1}
            </span>
            <h3>{title}</h3>
            <p className="dim">{text}</p>
            {!done && to && (
              <Button component={Link} to={to} search={search} variant={at === next ? 'filled' : 'default'}>
                {verb}
              </Button>
            )}
          </li>
        ))}
      </ol>
    </Card>
  );
}
