import { Center, Loader } from '@mantine/core';
import type { ReactNode } from 'react';
import { Failure } from './Notice';

/** What has been loaded stays when a later refresh fails. */
export function Loaded<T>({
  query,
  children,
}: {
  query: { data: T | undefined; error?: Error | null };
  children: (data: T) => ReactNode;
}) {
  if (query.data !== undefined) return children(query.data);
  if (query.error) return <Failure error={query.error} />;
  return (
    <Center p={48} role="status" aria-label="Loading">
      <Loader size="sm" color="gray" />
    </Center>
  );
}
