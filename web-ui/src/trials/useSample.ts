import { skipToken, useQuery } from '@tanstack/react-query';
import { useEffect, useState } from 'react';
import { cache } from '../api/client';
import { namesIn, type Application } from '../document/types';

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
  const [typed, setTyped] = useState<{ text: string; messageType: string }>();
  const kept = useKeptSample(application, messageType);
  // It may be pasted before its type is chosen.
  const sample = typed?.messageType === messageType ? typed.text : kept || (typed?.text ?? '');
  useEffect(() => {
    if (sample !== kept) keepSample(application, messageType, sample);
  }, [application, messageType, sample, kept]);
  return [sample, (text: string) => setTyped({ text, messageType })] as const;
}

/** The type of the sample for a map that states no source. Its form and its trial share it. */
export function useSampleType(document: Application) {
  const queryKey = ['sample type', document.application];
  const chosen = useQuery<string>({ queryKey, queryFn: skipToken, gcTime: 0, meta: { trial: true } }).data;
  const choose = (type: string | null) => void cache.setQueryData(queryKey, type);
  return [chosen ?? namesIn(document, 'message_types')[0], choose] as const;
}
