import { useDebouncedValue } from '@mantine/hooks';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { api, data, type Api } from '../api/client';

const TYPING_PAUSE = 400;

/** Runs a message through a draft whenever either changes. Nothing is sent or stored. */
export function useDryRun(app: string, request: Api['DryRunRequest'] | undefined) {
  const [settled] = useDebouncedValue(request && JSON.stringify(request), TYPING_PAUSE);
  const query = useQuery({
    queryKey: ['dry run', app, settled],
    queryFn: ({ signal }) =>
      data(
        api.POST('/api/v1/applications/{app}/dry-run', {
          params: { path: { app } },
          body: JSON.parse(settled ?? '') as Api['DryRunRequest'],
          signal,
        }),
      ),
    enabled: !!settled,
    placeholderData: keepPreviousData,
    gcTime: 0,
    meta: { trial: true },
  });
  return request ? query : { data: undefined, error: null };
}
