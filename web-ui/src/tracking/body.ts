import { queryOptions } from '@tanstack/react-query';
import { api, isRefusal, type Api } from '../api/client';

/** More than this is not even fetched. */
const MOST_BYTES = 1 << 20;
const HEX_BYTES = 2048;

export interface Body {
  text: string;
  /** The body is longer than `text`. */
  cut: boolean;
  /** It is not text in a known encoding, so `text` is its first bytes in hex. */
  binary: boolean;
}

/** Null if none was kept. Without `step`, it is the body that a resume would start from. */
export const bodyQuery = (run: Api['RunWithSteps'], step?: number) =>
  queryOptions({
    queryKey: ['body', run.id, step ?? `held after ${run.steps.length}`],
    queryFn: async ({ signal }): Promise<Body | null> => {
      try {
        const { response } = await api.GET('/api/v1/runs/{run}/body', {
          params: { path: { run: run.id }, query: { step } },
          parseAs: 'stream',
          signal,
        });
        return decode(await readStart(response), response.headers.get('Content-Type') ?? '');
      } catch (error) {
        if (isRefusal(error, 404)) return null;
        throw error;
      }
    },
    // Each look at a body is written to the audit log.
    staleTime: Infinity,
    gcTime: 60_000,
  });

export const bodyAddress = (run: string, step?: number) =>
  `/api/v1/runs/${run}/body${step === undefined ? '' : `?step=${step}`}`;

async function readStart(response: Response): Promise<Uint8Array> {
  const [reader, bytes] = [response.body?.getReader(), new Uint8Array(MOST_BYTES + 1)];
  let length = 0;
  while (reader && length < bytes.length) {
    const { value } = await reader.read();
    if (!value) break;
    const part = value.subarray(0, bytes.length - length);
    bytes.set(part, length);
    length += part.length;
  }
  await reader?.cancel();
  return bytes.subarray(0, length);
}

export function decode(bytes: Uint8Array, contentType: string, cut = bytes.length > MOST_BYTES): Body {
  const start = String.fromCharCode(...bytes.subarray(0, 100));
  const marked = { '\xff\xfe': 'utf-16le', '\xfe\xff': 'utf-16be', '\xef\xbb': 'utf-8' }[start.slice(0, 2)];
  const encoding =
    marked ?? /charset="?([\w-]+)/i.exec(contentType)?.[1] ?? /^<\?xml[^>]*encoding=["']([\w-]+)/.exec(start)?.[1];
  try {
    return { text: new TextDecoder(encoding, { fatal: true }).decode(bytes, { stream: cut }), cut, binary: false };
  } catch {
    const hex = [...bytes.subarray(0, HEX_BYTES)].map(
      (byte, at) => byte.toString(16).padStart(2, '0') + (at % 16 === 15 ? '\n' : ' '),
    );
    return { text: hex.join('').trim(), cut: bytes.length > HEX_BYTES, binary: true };
  }
}
