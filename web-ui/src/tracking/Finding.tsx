import { Button } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { Search, SearchX } from 'lucide-react';
import { useEffect, useEffectEvent } from 'react';
import { useDocumentsInView } from '../api/applications';
import { labelOf } from '../document/labels';
import { Link, useNavigation, useSelectedApplication } from '../shell/navigation';
import { Empty } from '../ui/Empty';
import { Loaded } from '../ui/Loaded';
import { find } from './find';

/** Works out what a typed value is, and goes there. */
export function Finding({ text }: { text: string }) {
  const [documents, application, { leave }] = [useDocumentsInView().data, useSelectedApplication(), useNavigation()];
  const found = useQuery({
    queryKey: ['find', application, text],
    queryFn: () => find(text, documents ?? [], application),
    enabled: !!documents,
    // The message may be on its way.
    refetchInterval: 3000,
    gcTime: 0,
  });
  const only =
    found.data?.flow ?? (found.data?.terms.length === 1 ? { to: '/tracking', search: found.data.terms[0] } : undefined);
  const follow = useEffectEvent(() => only && leave(only));
  const settled = !!only;
  useEffect(() => void follow(), [settled]);
  return (
    <Loaded query={{ data: only ? undefined : found.data, error: found.error }}>
      {({ terms }) =>
        terms.length === 0 ? (
          <Empty
            icon={SearchX}
            title={`Nothing has the value “${text}”`}
            text="A message is found by the whole value of a promotion or variable, or by the id of its run or flow. To search by another value, promote it in its Message Type."
          >
            <Button component={Link} to="/tracking" variant="default">
              Show all runs
            </Button>
          </Empty>
        ) : (
          <Empty icon={Search} title={`“${text}” is the value of several things`} text="Which one do you mean?">
            {terms.map((term) => (
              <Button key={Object.keys(term).join()} component={Link} to="/tracking" search={term} variant="default">
                {Object.keys(term).map(labelOf)}
              </Button>
            ))}
          </Empty>
        )
      }
    </Loaded>
  );
}
