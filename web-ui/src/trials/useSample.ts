import { useEffect, useState } from 'react';

/** A sample may be a real message, so it is kept in memory only, until the page is closed. */
const samples = new Map<string, string>();

/** A sample that was pasted for a Message Type is offered wherever that type is tried. */
export function useSample(application: string, messageType = '') {
  const key = `${application}/${messageType}`;
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed !== undefined) samples.set(key, typed);
  }, [key, typed]);
  return [typed ?? samples.get(key) ?? '', setTyped] as const;
}
