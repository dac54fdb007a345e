import { queryString, type Search } from '../shell/navigation';

export const isTerm = (key: string) => key.startsWith('promoted.') || key.startsWith('variable.');

const PASSED_ON = ['status', 'port', 'message_type', 'flow_id', 'from', 'to', 'cause'];

export const WINDOWS: Record<string, { label: string; minutes: number }> = {
  '15m': { label: 'Last 15 minutes', minutes: 15 },
  '1h': { label: 'Last hour', minutes: 60 },
  '1d': { label: 'Last 24 hours', minutes: 1440 },
  '7d': { label: 'Last 7 days', minutes: 10_080 },
};

/** The API's filter for what the page's address says. */
export function filterOf(search: Search): Search {
  const own = Object.entries(search).filter(([key, value]) => value && (PASSED_ON.includes(key) || isTerm(key)));
  const minutes = WINDOWS[search.window ?? '']?.minutes;
  const from = minutes && { from: new Date(Date.now() - minutes * 60_000).toISOString() };
  return { application: search.app, ...Object.fromEntries(own), ...from };
}

/** The names of search terms are the user's, so the generated types cannot list them. */
export const withFilter = (filter: Search) => ({ querySerializer: () => queryString(filter) });
