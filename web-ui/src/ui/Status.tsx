import { Ban, Check, CirclePause, Clock, CornerUpRight, Play, X, type LucideIcon } from 'lucide-react';
import type { Api } from '../api/client';
import { labelOf } from '../document/labels';
import { moment } from './format';
import type { Tone } from './Notice';

export const STATUSES: Record<Api['Status'], { tone: Tone; icon: LucideIcon }> = {
  waiting: { tone: 'info', icon: Clock },
  running: { tone: 'info', icon: Play },
  completed: { tone: 'good', icon: Check },
  exception: { tone: 'odd', icon: CornerUpRight },
  error: { tone: 'bad', icon: X },
  suspended: { tone: 'warn', icon: CirclePause },
  terminated: { tone: 'plain', icon: Ban },
};

export const isHeld = (status: string) => status === 'error' || status === 'suspended';

export function RunStatus({ status }: { status: Api['Status'] }) {
  const { tone, icon: Icon } = STATUSES[status];
  return (
    <span className="pill" data-tone={tone}>
      <Icon size={12} strokeWidth={2.5} />
      {labelOf(status)}
    </span>
  );
}

export function healthOf({ state = 'started', trouble, opens_at }: Partial<Api['PortHealth']>): {
  tone: Tone;
  label: string;
} {
  if (state !== 'started') return { tone: state === 'stopped' ? 'warn' : 'plain', label: labelOf(state) };
  if (opens_at) return { tone: 'info', label: `Opens ${moment(opens_at).replace(/:00$/, '')}` };
  return trouble ? { tone: 'bad', label: 'Failing' } : { tone: 'good', label: 'Started' };
}

export function Health({ port }: { port: Partial<Api['PortHealth']> }) {
  const { tone, label } = healthOf(port);
  return (
    <span className="pill" data-tone={tone} title={port.trouble ?? undefined}>
      {label}
    </span>
  );
}

export function Time({ at }: { at: string }) {
  return (
    <time dateTime={at} title={at}>
      {moment(at)}
    </time>
  );
}
