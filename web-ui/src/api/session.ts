import { queryOptions } from '@tanstack/react-query';
import { createContext, use } from 'react';
import { api, data, isRefusal, type Api } from './client';

/** Null when nobody is logged in. */
export const sessionQuery = queryOptions({
  queryKey: ['session'],
  queryFn: () =>
    data(api.GET('/api/v1/session')).catch((error: unknown) => {
      if (isRefusal(error, 401)) return null;
      throw error;
    }),
});

export const CallerContext = createContext<Api['Caller'] | null>(null);
export const useCaller = () => use(CallerContext)!;

type Ability = 'operate' | 'contribute' | 'bodies' | 'authentications';

/** It only decides what is offered. The server decides what is allowed. */
export function useMay(): (ability: Ability, application: string) => boolean {
  const { administrator, grants = {} } = useCaller().rights;
  return (ability, application) => {
    const held = [grants[application], grants['*']].filter((grant) => grant?.role !== undefined);
    const contributes = held.some((grant) => grant?.role === 'contributor');
    const abilities = {
      operate: held.some((grant) => grant?.role !== 'viewer'),
      contribute: contributes,
      bodies: held.some((grant) => grant?.bodies),
      authentications: contributes && held.some((grant) => grant?.authentications),
    };
    return administrator === true || abilities[ability];
  };
}
