import { queryOptions, useQueries, useQuery } from '@tanstack/react-query';
import { parseExactly } from '../document/json';
import type { Application } from '../document/types';
import { useSelectedApplication } from '../shell/navigation';
import { api, data } from './client';

export interface Stored {
  document: Application;
  revision: number;
}

export const applicationsQuery = queryOptions({
  queryKey: ['applications'],
  queryFn: async () => (await data(api.GET('/api/v1/applications'))).items,
  refetchInterval: 15_000,
});

export const catalogueQuery = queryOptions({
  queryKey: ['catalogue'],
  queryFn: () => data(api.GET('/api/v1/catalogue')),
  staleTime: Infinity,
});

export async function readApplication(app: string): Promise<Stored> {
  const read = await api.GET('/api/v1/applications/{app}', { params: { path: { app } }, parseAs: 'text' });
  const revision = Number(read.response.headers.get('ETag')?.replace(/\D/g, ''));
  return { document: parseExactly(read.data ?? '') as Application, revision };
}

export const applicationQuery = (app: string) =>
  queryOptions({ queryKey: ['application', app], queryFn: () => readApplication(app), staleTime: 2000 });

/** The shell has loaded it before any page is shown. */
export const useCatalogue = () => useQuery(catalogueQuery).data!;

export const useApplicationNames = () => useQuery(applicationsQuery).data?.map((one) => one.application) ?? [];

/** The Selected Application, or else all that the user may see. */
export function useNamesInView(): string[] {
  const [selected, all] = [useSelectedApplication(), useApplicationNames()];
  return selected ? all.filter((name) => name === selected) : all;
}

export function useDocumentsInView() {
  return useQueries({
    queries: useNamesInView().map(applicationQuery),
    combine: (results) => ({
      data: results.some((one) => one.isPending) ? undefined : results.flatMap((one) => one.data?.document ?? []),
      error: results.find((one) => one.error)?.error ?? null,
    }),
  });
}
