import { isObject } from '../document/json';

/** A value in a sample, with the path that promotes it. */
export interface SampleValue {
  name: string;
  path: string;
  text: string;
}

const MOST_VALUES = 300;
const XML_NAME = /^[A-Za-z_][\w.-]*$/;

/** The values of JSON, once for each path. A key that XPath cannot spell makes it a JSONPath. */
export function jsonValues(sample: string): SampleValue[] {
  const found = new Map<string, SampleValue>();
  const walk = (value: unknown, keys: (string | null)[]) => {
    if (found.size >= MOST_VALUES) return;
    if (Array.isArray(value)) return value.forEach((item) => walk(item, [...keys, null]));
    if (isObject(value)) return Object.entries(value).forEach(([key, item]) => walk(item, [...keys, key]));
    const path = keys.every((key) => key === null || XML_NAME.test(key))
      ? '/' + keys.flatMap((key, at) => key ?? (typeof keys[at - 1] === 'string' ? [] : 'item')).join('/')
      : '$' + keys.map((key) => (key === null ? '[*]' : `[${JSON.stringify(key)}]`)).join('');
    if (!found.has(path))
      found.set(path, { name: tokenName(keys.findLast((key) => key !== null) ?? ''), path, text: String(value) });
  };
  walk(
    JSON.parse(sample, (_key, value: unknown, context?: { source?: string }) =>
      typeof value === 'number' ? (context?.source ?? value) : value,
    ),
    [],
  );
  return [...found.values()];
}

/** The values of XML, and the `known` prefixes together with those that the paths need. */
export function xmlValues(sample: string, known: Record<string, string>) {
  const document = new DOMParser().parseFromString(sample.trim(), 'application/xml');
  const error = document.querySelector('parsererror');
  if (error) throw new Error(error.querySelector('div')?.textContent ?? error.textContent);
  const [found, namespaces] = [new Map<string, SampleValue>(), { ...known }];
  const step = ({ namespaceURI: uri, prefix, localName }: Element | Attr, isElement: boolean) => {
    if (!uri) return isElement && known[''] ? `Q{}${localName}` : localName;
    if (isElement && uri === known['']) return localName;
    let chosen = Object.keys(namespaces).find((key) => key && namespaces[key] === uri) ?? prefix ?? 'ns';
    while ((namespaces[chosen] ?? uri) !== uri) chosen += '2';
    if (chosen !== 'xml') namespaces[chosen] = uri;
    return `${chosen}:${localName}`;
  };
  const add = (node: Element | Attr, path: string) => {
    if (!found.has(path)) found.set(path, { name: tokenName(node.localName), path, text: node.textContent });
  };
  const walk = (element: Element, above: string) => {
    if (found.size >= MOST_VALUES) return;
    const path = `${above}/${step(element, true)}`;
    for (const attribute of element.attributes) {
      if (!/^xmlns(:|$)/.test(attribute.name)) add(attribute, `${path}/@${step(attribute, false)}`);
    }
    if (element.childElementCount === 0) add(element, path);
    for (const child of element.children) walk(child, path);
  };
  walk(document.documentElement, '');
  return { values: [...found.values()], namespaces };
}

/** `order_id` gives `OrderId`. */
function tokenName(key: string): string {
  const name = key
    .split(/[^\p{L}\d]+/u)
    .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
    .join('');
  return /^\p{L}/u.test(name) ? name : `Value${name}`;
}
