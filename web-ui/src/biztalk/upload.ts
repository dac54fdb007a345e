import { api, data } from '../api/client';
import { isObject } from '../document/json';
import { labelOf } from '../document/labels';
import type { Application, Json } from '../document/types';

/** Of any other file, the report needs only the name. */
const READ = /\.(xml|xsd|xslt?|btm|btp|btproj|odx|btm\.cs|xsd\.cs)$/i;
const MADE_BY_TOOLS = /\/(bin|obj|\.git|\.vs|\.svn)\//i;

/** Has the server convert the files of a chosen folder. It saves nothing. */
export async function convert(chosen: File[]) {
  const folder = chosen[0]?.webkitRelativePath.split('/')[0] ?? '';
  const files = [];
  for (const file of chosen.filter((file) => !MADE_BY_TOOLS.test(file.webkitRelativePath))) {
    const path = file.webkitRelativePath.slice(folder.length + 1);
    files.push({ path, content: READ.test(path) ? await base64(file) : '' });
  }
  return { folder, ...(await data(api.POST('/api/v1/import/biztalk', { body: { files } }))) };
}

export type Conversion = Awaited<ReturnType<typeof convert>>;

/** The bytes as they are, since most of these files are UTF-16. */
const base64 = (file: File) =>
  new Promise<string>((done, failed) => {
    const reader = new FileReader();
    reader.onload = () => done((reader.result as string).split(',')[1] ?? '');
    reader.onerror = () => failed(new Error(`${file.webkitRelativePath} cannot be read.`));
    reader.readAsDataURL(file);
  });

/** Such as "Password of Orders". A key has several lines. */
export function describeSecret(document: Application, variable: string) {
  for (const [name, settings] of Object.entries(document.authentications ?? {})) {
    const [key] = Object.entries(settings ?? {}).find(([, value]) => value === `\${${variable}}`) ?? [];
    if (key) return { label: `${labelOf(key)} of ${name}`, isKey: key === 'private_key' };
  }
  return { label: variable, isKey: false };
}

/** Puts each secret in the place of its `${NAME}`, which the API would take as the password itself. */
export function withSecrets(document: Application, secrets: Record<string, string>): Application {
  const fill = (value: Json | undefined): Json | undefined => {
    if (typeof value === 'string')
      return value.replace(/\$\{(\w+)\}/g, (whole, name: string) => secrets[name] ?? whole);
    return isObject(value) ? Object.fromEntries(Object.entries(value).map(([key, one]) => [key, fill(one)])) : value;
  };
  const filled = (['constants', 'authentications'] as const).filter((key) => document[key]);
  return { ...document, ...Object.fromEntries(filled.map((key) => [key, fill(document[key])])) };
}
