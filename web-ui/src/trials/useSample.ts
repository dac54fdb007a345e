import { skipToken, useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import { cache } from '../api/client';

const keyOf = (application: string, messageType: string) => ['sample', application, messageType];

/** A sample may be a real message, so it is kept in memory only, until the page is closed. */
export const keepSample = (application: string, messageType: string, text: string) =>
  void cache.setQueryData(keyOf(application, messageType), text);

export const useKeptSample = (application: string, messageType = '') =>
  useQuery<string>({
    queryKey: keyOf(application, messageType),
    queryFn: skipToken,
    gcTime: Infinity,
    meta: { trial: true },
  }).data ?? '';

/** A sample that was pasted for a Message Type is offered wherever that type is tried. */
export function useSample(application: string, messageType = '') {
  const [typed, setTyped] = useState<string>();
  const kept = useKeptSample(application, messageType);
  const write = (text: string) => {
    setTyped(text);
    keepSample(application, messageType, text);
  };
  return [typed ?? kept, write] as const;
}
