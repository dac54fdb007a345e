import { useParams, useRouter, useSearch, type RouterHistory } from '@tanstack/react-router';
import type { ComponentProps } from 'react';
import type { Section } from '../document/types';

export type Search = Record<string, string | undefined>;

export function queryString(search: Search): string {
  const text = new URLSearchParams(
    Object.entries(search).filter((pair): pair is [string, string] => !!pair[1]),
  ).toString();
  return text && `?${text}`;
}

/** Routes are made in a loop, so the router cannot infer their types. All their values are text. */
const textsOf = (values: unknown) => values as Search;

export const useQueryParams = (): Search => textsOf(useSearch({ strict: false }));
export const usePathParams = (): Search => textsOf(useParams({ strict: false }));

/** It is in the address, so that a link shows others the same view. */
export const useSelectedApplication = () => useQueryParams().app;

export const artifactPath = (section: Section, application: string, name: string) =>
  `/${section}/${encodeURIComponent(application)}/${encodeURIComponent(name)}`;

export interface Target {
  to: string;
  search?: Search;
}

/** Every address keeps the Selected Application, unless `search` says otherwise. */
export function useNavigation() {
  const history = useRouter().history as RouterHistory;
  const current = useQueryParams();
  const href = ({ to, search }: Target) => to + queryString({ app: current.app, ...search });
  return {
    href,
    go: (target: Target) => history.push(href(target)),
    /** For after a save or a deletion, when there is nothing left to warn of. */
    leave: (target: Target) => history.replace(href(target), undefined, { ignoreBlocker: true }),
    setParams: (change: Search) => history.replace(location.pathname + queryString({ ...current, ...change })),
  };
}

export function Link({ to, search, onClick, ...props }: Target & ComponentProps<'a'>) {
  const { href, go } = useNavigation();
  return (
    <a
      {...props}
      href={href({ to, search })}
      onClick={(event) => {
        onClick?.(event);
        if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
        event.preventDefault();
        go({ to, search });
      }}
    />
  );
}
