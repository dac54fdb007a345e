import {
  createRootRoute,
  createRoute,
  createRouter,
  lazyRouteComponent,
  type RouteComponent,
} from '@tanstack/react-router';
import { AuditPage } from './access/AuditPage';
import { TokensPage } from './access/TokensPage';
import { UsersPage } from './access/UsersPage';
import { ApplicationsPage } from './applications/ApplicationsPage';
import { SettingsPage } from './applications/SettingsPage';
import { ArtifactList } from './artifacts/ArtifactList';
import { ArtifactPage } from './artifacts/ArtifactPage';
import { BizTalkPage } from './biztalk/BizTalkPage';
import { AlertsPage } from './dashboard/AlertsPage';
import { Dashboard } from './dashboard/Dashboard';
import { NodesPage } from './dashboard/NodesPage';
import { SECTIONS } from './document/types';
import { RevisionsPage } from './history/RevisionsPage';
import { Crashed, NotFound, Shell } from './shell/Shell';
import { queryString } from './shell/navigation';
import { FlowPage } from './tracking/FlowPage';
import { TrackingPage } from './tracking/TrackingPage';

const root = createRootRoute({ component: Shell, notFoundComponent: NotFound });
const page = (path: string, component: RouteComponent) => createRoute({ getParentRoute: () => root, path, component });

export const router = createRouter({
  routeTree: root.addChildren([
    page('/', Dashboard),
    page(
      '/diagram',
      lazyRouteComponent(() => import('./diagram/DiagramPage'), 'DiagramPage'),
    ),
    page('/tracking', TrackingPage),
    page('/tracking/$flow', FlowPage),
    page('/alerts', AlertsPage),
    page('/applications', ApplicationsPage),
    page('/applications/biztalk', BizTalkPage),
    page('/settings', SettingsPage),
    page('/revisions', RevisionsPage),
    page('/nodes', NodesPage),
    page('/users', UsersPage),
    page('/tokens', TokensPage),
    page('/audit', AuditPage),
    ...SECTIONS.flatMap((section) => [
      page(`/${section}`, () => <ArtifactList section={section} />),
      page(`/${section}/new`, () => <ArtifactPage section={section} />),
      page(`/${section}/$application/$name`, () => <ArtifactPage section={section} />),
    ]),
  ]),
  defaultErrorComponent: Crashed,
  // The router would read values as JSON, and so turn the order id 1.10 into 1.1.
  parseSearch: (text) => Object.fromEntries(new URLSearchParams(text)),
  stringifySearch: queryString,
});
