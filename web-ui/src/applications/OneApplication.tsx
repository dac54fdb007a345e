import { Button } from '@mantine/core';
import { Boxes } from 'lucide-react';
import type { ReactNode } from 'react';
import { useNamesInView } from '../api/applications';
import { Link } from '../shell/navigation';
import { Empty } from '../ui/Empty';
import { Page } from '../ui/Page';
import { NoApplications } from './NoApplications';

/** For a page that shows one Application at a time. */
export function OneApplication({ title, children }: { title: string; children: (application: string) => ReactNode }) {
  const [first, ...others] = useNamesInView();
  if (first === undefined)
    return (
      <Page title={title}>
        <NoApplications />
      </Page>
    );
  if (others.length === 0) return children(first);
  return (
    <Page title={title}>
      <Empty icon={Boxes} title="Choose an Application" text="This page shows one at a time.">
        {[first, ...others].map((app) => (
          <Button key={app} component={Link} to={location.pathname} search={{ app }} variant="default">
            {app}
          </Button>
        ))}
      </Empty>
    </Page>
  );
}
