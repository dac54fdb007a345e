import { notifications } from '@mantine/notifications';
import { MutationCache, QueryClient } from '@tanstack/react-query';
import createClient from 'openapi-fetch';
import type { components, paths } from './schema';

export type Api = components['schemas'];

/** A refused call throws a `Refusal`. */
export const api = createClient<paths>();

export async function data<T>(call: Promise<{ data?: T }>): Promise<T> {
  return (await call).data as T;
}

export class Refusal extends Error {
  constructor(
    readonly status: number,
    detail: string,
    readonly problems: Api['Mistake'][] = [],
  ) {
    super(detail);
  }
}

export const isRefusal = (error: unknown, status: number): error is Refusal =>
  error instanceof Refusal && error.status === status;

export const ifMatch = (revision: number) => ({ 'If-Match': `"${revision}"` });

export const cache: QueryClient = new QueryClient({
  defaultOptions: {
    // The server is often on the same machine, so being offline says nothing.
    queries: { networkMode: 'always', retry: (count, error) => !(error instanceof Refusal) && count < 2 },
    mutations: { networkMode: 'always' },
  },
  mutationCache: new MutationCache({
    onSuccess: (_result, _input, _context, mutation) =>
      mutation.meta?.changesNothing ? undefined : cache.invalidateQueries({ predicate: (query) => !query.meta?.trial }),
    onError: (error, _input, _context, mutation) => {
      if (!mutation.meta?.showsError) notifications.show({ color: 'red', message: error.message, autoClose: 10_000 });
    },
  }),
});

api.use({
  onRequest({ request }) {
    const token = cache.getQueryData<Api['Caller'] | null>(['session'])?.csrf_token;
    if (token && request.method !== 'GET') request.headers.set('X-CSRF-Token', token);
  },
  async onResponse({ response }) {
    if (response.ok) return;
    if (response.status === 401) cache.setQueryData(['session'], null);
    const refusal = (await response.json().catch(() => ({}))) as Partial<Api['Refusal']>;
    throw new Refusal(response.status, refusal.detail ?? `the server answered ${response.status}`, refusal.problems);
  },
  onError: ({ error }) => new Error('The server cannot be reached.', { cause: error }),
});
