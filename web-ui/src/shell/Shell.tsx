import './shell.css';
import { Button, Modal } from '@mantine/core';
import { useQuery } from '@tanstack/react-query';
import { Outlet, useLocation } from '@tanstack/react-router';
import { Compass } from 'lucide-react';
import { useEffect, useRef, useState } from 'react';
import { applicationsQuery, catalogueQuery } from '../api/applications';
import type { Api } from '../api/client';
import { useEvents } from '../api/live';
import { CallerContext, sessionQuery } from '../api/session';
import { Empty } from '../ui/Empty';
import { Loaded } from '../ui/Loaded';
import { Notice } from '../ui/Notice';
import { Page } from '../ui/Page';
import { Header } from './Header';
import { LoginForm, LoginPage } from './Login';
import { Link, useSelectedApplication } from './navigation';
import { Sidebar } from './Sidebar';

export function Shell() {
  const session = useQuery(sessionQuery);
  // When a session ends the page stays, so that logging in again loses no unsaved work.
  const [caller, setCaller] = useState<Api['Caller']>();
  if (session.data && session.data !== caller) setCaller(session.data);
  if (!caller) return <Loaded query={session}>{() => <LoginPage />}</Loaded>;
  return (
    <CallerContext value={caller}>
      <Frame loggedIn={session.data !== null} />
      <Modal
        opened={session.data === null}
        onClose={() => undefined}
        withCloseButton={false}
        title="Your session has ended"
        size="sm"
        zIndex={250}
      >
        <LoginForm />
      </Modal>
    </CallerContext>
  );
}

function Frame({ loggedIn }: { loggedIn: boolean }) {
  const [catalogue, applications] = [useQuery(catalogueQuery), useQuery(applicationsQuery)];
  const selected = useSelectedApplication();
  const unreachable = useEvents(loggedIn);
  const main = useRef<HTMLElement>(null);
  const { pathname } = useLocation();
  // The window never scrolls, so the router cannot do this.
  useEffect(() => void main.current?.scrollTo(0, 0), [pathname]);
  const page = (all: Api['ApplicationSummary'][]) => {
    const found = all.find((one) => one.application === selected);
    if (selected && !found) return <NotFound what={`There is no Application called ${selected} that you may see.`} />;
    return (
      <>
        {found?.running === false && (
          <Notice tone="bad" banner>
            {selected} is not running, since it has stopped being valid. Mend what a save reports, and it starts again.
          </Notice>
        )}
        <Outlet />
      </>
    );
  };
  return (
    <div className="shell">
      <a className="skip" href="#main">
        Skip to the content
      </a>
      <Header />
      <Sidebar />
      <main ref={main} id="main" tabIndex={-1}>
        {unreachable && (
          <Notice tone="warn" banner>
            The server cannot be reached, so what you see may be out of date. Trying again…
          </Notice>
        )}
        <Loaded query={catalogue}>{() => <Loaded query={applications}>{page}</Loaded>}</Loaded>
      </main>
    </div>
  );
}

export function NotFound({ what = 'No page has this address.' }: { what?: string; data?: unknown }) {
  return (
    <Page title="Not found">
      <Empty icon={Compass} title="Nothing is here" text={what}>
        <Button component={Link} to="/" search={{ app: undefined }}>
          Go to the Dashboard
        </Button>
      </Empty>
    </Page>
  );
}

export function Crashed({ error }: { error: unknown }) {
  return (
    <Page title="This page failed" actions={<Button onClick={() => location.reload()}>Reload</Button>}>
      <Notice tone="bad">{String(error)}</Notice>
    </Page>
  );
}
