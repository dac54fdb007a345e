import { useDocumentVisibility } from '@mantine/hooks';
import { skipToken, useQuery } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import { useSelectedApplication } from '../shell/navigation';
import { cache, type Api } from './client';

export type LivePort = Api['PortHealth'] & { application: string };

/** The stream ends each minute and is back within a second, which is no outage. */
const PATIENCE = 4000;

/** Feeds `useLive` from the server's events. Returns whether the server has gone away. */
export function useEvents(enabled: boolean): boolean {
  // A browser has six connections to a server, so a tab that nobody looks at gives its own back.
  const visible = useDocumentVisibility() === 'visible';
  const [outages, setOutages] = useState(0);
  useEffect(() => {
    if (!enabled || !visible) return;
    let timer: number | undefined;
    const events = new EventSource('/api/v1/events');
    events.onmessage = (event: MessageEvent<string>) => {
      clearTimeout(timer);
      timer = undefined;
      setOutages(0);
      cache.setQueryData(['live'], JSON.parse(event.data));
    };
    events.onerror = () => {
      timer ??= window.setTimeout(() => {
        setOutages((count) => count + 1);
        void cache.invalidateQueries({ queryKey: ['session'] });
      }, PATIENCE);
    };
    return () => {
      clearTimeout(timer);
      events.close();
    };
  }, [enabled, visible, outages]);
  return enabled && outages > 0;
}

export const useLive = () =>
  useQuery<Api['LiveApplication'][]>({ queryKey: ['live'], queryFn: skipToken, meta: { trial: true } }).data;

export const useLiveApplication = (name: string) => useLive()?.find((one) => one.application === name);

/** The ports of the Selected Application, or of all. Undefined until the first event. */
export function useLivePorts(): LivePort[] | undefined {
  const selected = useSelectedApplication();
  return useLive()
    ?.filter(({ application }) => !selected || application === selected)
    .flatMap(({ application, ports }) => ports.map((port) => ({ ...port, application })));
}

export const countRuns = (ports: Api['PortHealth'][], ...statuses: Api['Status'][]) =>
  ports.reduce((total, port) => statuses.reduce((sum, status) => sum + port.ledger[status], total), 0);
