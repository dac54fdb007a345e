import { Group, Select } from '@mantine/core';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { applicationQuery, useNamesInView, type Stored } from '../api/applications';
import { useMay } from '../api/session';
import { NoApplications } from '../applications/NoApplications';
import { subscriptionTo } from '../document/ports';
import { namesIn, type JsonObject, type Section } from '../document/types';
import { FormContext } from '../forms/form';
import { LeaveWarning, SaveButtons, SaveTrouble } from '../forms/Saving';
import { PortBadges, PortTrouble } from '../ports/PortRuns';
import { artifactPath, useNavigation, usePathParams, useQueryParams, type Search } from '../shell/navigation';
import { NotFound } from '../shell/Shell';
import { ReplayButton } from '../trials/Replay';
import { announce } from '../ui/Dialog';
import { Loaded } from '../ui/Loaded';
import { Page } from '../ui/Page';
import { ArtifactForm } from './ArtifactForm';
import { ArtifactMenu, UsedBy } from './ArtifactMenu';
import { abilityFor, KINDS } from './kinds';
import { useArtifact } from './useArtifact';

export function ArtifactPage({ section }: { section: Section }) {
  const { application, name } = usePathParams();
  const search = useQueryParams();
  const [inView, may] = [useNamesInView(), useMay()];
  const offered = inView.filter((one) => may(abilityFor(section), one));
  const app = application ?? search.app ?? search.in ?? offered[0] ?? inView[0];
  // Picking another Application for a new artifact keeps what has been typed.
  const stored = useQuery({
    ...applicationQuery(app ?? ''),
    enabled: !!app,
    placeholderData: name ? undefined : keepPreviousData,
  });
  if (!app)
    return (
      <Page title={`New ${KINDS[section].singular}`}>
        <NoApplications />
      </Page>
    );
  return (
    <Loaded query={stored}>
      {(stored) => (
        <Editor key={`${application}/${name}`} stored={stored} section={section} existing={name} offered={offered} />
      )}
    </Loaded>
  );
}

function Editor({
  stored,
  section,
  existing,
  offered,
}: {
  stored: Stored;
  section: Section;
  existing?: string;
  offered: string[];
}) {
  const search = useQueryParams();
  const { leave, setParams } = useNavigation();
  const { draft, name, dirty, nameField, save } = useArtifact(stored, section, existing, presetOf(search));
  const app = stored.document.application;
  const { singular, plural } = KINDS[section];
  const done = () => {
    announce(`${name} is saved.`);
    if (search.flow) leave({ to: `/tracking/${encodeURIComponent(search.flow)}`, search: { run: search.run } });
    else if (!existing) leave({ to: artifactPath(section, app, name) });
  };
  if (existing && !dirty && !namesIn(stored.document, section).includes(existing)) {
    return <NotFound what={`${app} has no ${singular} called ${existing}.`} />;
  }
  const livePort = section === 'ports' && existing ? { application: app, name: existing } : undefined;
  const picker = !existing && !search.app && (
    <Select
      label="Application"
      w={200}
      data={offered}
      value={app}
      onChange={(chosen) => setParams({ in: chosen ?? undefined })}
    />
  );
  return (
    <FormContext value={draft.form}>
      <Page
        title={existing ?? `New ${singular}`}
        parent={{ to: `/${section}`, label: plural }}
        badges={livePort && <PortBadges {...livePort} />}
        about={
          <>
            In {app}
            {existing && <UsedBy application={app} section={section} name={existing} />}
          </>
        }
        actions={
          <>
            {dirty && draft.form.valid && <ReplayButton application={app} document={() => draft.form.document} />}
            <SaveButtons draft={draft} dirty={dirty} isNew={!existing} onSave={() => save(done)} />
            {existing && <ArtifactMenu stored={stored} section={section} name={existing} dirty={dirty} />}
          </>
        }
      >
        <SaveTrouble draft={draft} onSaved={done} />
        {livePort && <PortTrouble {...livePort} />}
        <ArtifactForm
          section={section}
          nameField={
            nameField && (
              <Group align="start" wrap="nowrap">
                <div style={{ flex: 1 }}>{nameField}</div>
                {picker}
              </Group>
            )
          }
        />
        <LeaveWarning when={dirty} />
      </Page>
    </FormContext>
  );
}

/** A link can start a new port off: `?type=send&subscribe=Order`. */
function presetOf({ type, subscribe }: Search): JsonObject | undefined {
  if (type === 'alerts') return { adapter: { use: 'alerts' } };
  if (type === 'send') return { type, adapter: { use: 'file' }, subscription: subscribe && subscriptionTo(subscribe) };
}
