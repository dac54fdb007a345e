import { api, data, isRefusal } from '../api/client';
import { namesIn, promotionNames, type Application } from '../document/types';
import type { Search, Target } from '../shell/navigation';
import { withFilter } from './filter';

const ID = /^[\da-f]{16}$/i;

/** Every term that `text` could be meant as. `Id=4711` names one. */
export function termsFor(text: string, documents: Application[]): [name: string, value: string][] {
  const names = [
    ...new Set(documents.flatMap(promotionNames).map((name) => `promoted.${name}`)),
    ...new Set(documents.flatMap((document) => namesIn(document, 'variables')).map((name) => `variable.${name}`)),
  ];
  const [, key = '', value = ''] = /^([\w.-]+)\s*[=:]\s*(.+)$/.exec(text) ?? [];
  const named = names.filter((name) =>
    [name, name.slice(name.indexOf('.') + 1)].some((one) => one.toLowerCase() === key.toLowerCase()),
  );
  return named.length > 0 ? named.map((name) => [name, value]) : names.map((name) => [name, text]);
}

/** Where a typed value leads: to the run or flow with that id, or to each term that has runs with that value. */
export async function find(
  text: string,
  documents: Application[],
  application?: string,
): Promise<{ flow?: Target; terms: Search[] }> {
  if (ID.test(text)) {
    const run = await data(api.GET('/api/v1/runs/{run}', { params: { path: { run: text } } })).catch(
      (error: unknown) => {
        if (!isRefusal(error, 404)) throw error;
      },
    );
    if (run) return { flow: { to: `/tracking/${run.flow_id}`, search: { run: run.id } }, terms: [] };
  }
  const found = await runsWith(text, documents, application, 1);
  return { terms: found.filter(({ runs }) => runs.length > 0).map(({ term }) => term) };
}

/** The newest runs under each term that `text` could be meant as. */
export function runsWith(text: string, documents: Application[], application: string | undefined, limit: number) {
  return Promise.all(
    termsFor(text, documents).map(async ([name, value]) => {
      const term: Search = { [name]: value };
      const page = await data(api.GET('/api/v1/runs', withFilter({ application, limit: String(limit), ...term })));
      return { term, runs: page.items };
    }),
  );
}
