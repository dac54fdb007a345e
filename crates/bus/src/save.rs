//! Saving Applications.

use foldhash::HashMap;
use model::document::{Difference, PortKind, References, differences, secrets};
use model::{Json, Location, Problem};
use stages::Revision;
use store::{Saving, Variables};

use crate::application::Compiled;
use crate::{Bus, Error, Result};

/// Who makes a change, and on what terms.
#[derive(Debug, Clone)]
pub struct Change {
    pub author: String,
    /// Whether the author may change authentications, or where they are sent.
    pub may_edit_authentications: bool,
    /// Refuses the change unless this is the current revision. 0 stands for no Application.
    pub based_on: Option<i64>,
    /// Checks it and says what would differ, but saves nothing.
    pub dry_run: bool,
}

#[derive(Debug, Clone)]
pub struct Saved {
    pub revision: i64,
    pub differences: Vec<Difference>,
}

/// What an edit makes of the current revision.
pub(crate) struct Edited {
    /// A secret or a `state` that it leaves out keeps its value.
    pub document: Json,
    pub kind: EditKind,
}

#[derive(PartialEq)]
pub(crate) enum EditKind {
    Ordinary,
    /// It changes a name, and so nothing about where any secret goes.
    Rename {
        section: String,
        old: String,
        new: String,
    },
    Delete,
}

impl Change {
    /// By someone who may do anything.
    pub fn by(author: &str) -> Change {
        Change { author: author.into(), may_edit_authentications: true, based_on: None, dry_run: false }
    }
}

impl Bus {
    /// Validates the whole Application and, if anything differs, makes it the new revision and puts it to work.
    pub async fn save(&self, document: Json, change: Change) -> Result<Saved> {
        let name = document["application"].as_str().unwrap_or_default().to_owned();
        self.edit(&name, change, |_| Ok(Edited { document, kind: EditKind::Ordinary })).await
    }

    /// Saves what `edit` makes of the current document, which it gets with its secrets. No other save comes between.
    pub(crate) async fn edit(
        &self,
        name: &str,
        change: Change,
        edit: impl FnOnce(Option<Json>) -> Result<Edited> + Send + 'static,
    ) -> Result<Saved> {
        let (bus, name) = (self.clone(), name.to_owned());
        self.uninterrupted(async move {
            let _saving = bus.0.saving.lock().await;
            let _everywhere = match &bus.core().cluster.nodes {
                Some(nodes) => Some(nodes.lock_saves().await?),
                None => None,
            };
            bus.catch_up().await?;
            let previous = bus.core().store.application(&name, None).await?;
            let existing = previous.as_ref().filter(|previous| !previous.deleted);
            let current = existing.map_or(0, |existing| existing.revision);
            if change.based_on.is_some_and(|based_on| based_on != current) {
                return Err(Error::Stale { current });
            }
            let edited = edit(existing.map(store::Application::with_secrets))?;
            bus.save_now(&name, previous, edited, &change).await
        })
        .await
    }

    /// Compiles a draft of an Application as a save would, for trying it out.
    pub async fn draft(&self, mut document: Json, may_edit_authentications: bool) -> Result<Revision> {
        let previous =
            self.core().store.application(document["application"].as_str().unwrap_or_default(), None).await?;
        self.accept(&mut document, previous.as_ref(), may_edit_authentications)
    }

    async fn save_now(
        &self,
        name: &str,
        previous: Option<store::Application>,
        edited: Edited,
        change: &Change,
    ) -> Result<Saved> {
        let (core, Edited { mut document, kind }) = (self.core(), edited);
        let trusted = change.may_edit_authentications || kind != EditKind::Ordinary;
        let revision = self.accept(&mut document, previous.as_ref(), trusted)?;
        let (running, based_on) = (self.app(name).ok(), previous.as_ref().map_or(0, |previous| previous.revision));
        let before = previous.as_ref().map_or_else(|| serde_json::json!({}), store::Application::with_secrets);
        let created = previous.as_ref().is_none_or(|previous| previous.deleted);
        let unsaved =
            Saved { revision: if created { 0 } else { based_on }, differences: differences(&before, &document) };
        if running.is_some() && unsaved.differences.is_empty() && kind != EditKind::Delete {
            return Ok(unsaved);
        }

        let check = async {
            match &previous {
                Some(previous) => self.check_stranding(previous, &revision).await,
                None => Ok(()),
            }
        };
        if change.dry_run {
            return check.await.map(|()| unsaved);
        }
        let variables = match &previous {
            Some(previous) => Some(core.store.variables(previous.id).await?),
            None => None,
        };
        let saving = Saving {
            name,
            document: &document,
            author: &change.author,
            based_on,
            ports: revision.ports.values().map(|port| (port.name.clone(), port.is_ordered())).collect(),
            renamed_port: match &kind {
                EditKind::Rename { section, old, new } if section == "ports" => Some((old, new)),
                _ => None,
            },
            deletes: kind == EditKind::Delete,
        };
        let mut writer = core.writer.lock().await;
        let saved = writer.save(&saving, check).await?;
        let variables =
            variables.unwrap_or(Variables { application: saved.id, version: 0, values: Default::default() });
        let app = self.install(
            running,
            variables,
            Compiled { number: saved.revision, revision, document, ports: saved.ports },
        );
        drop(writer);
        core.cluster.announce_save();
        app.run_ports();
        if kind == EditKind::Delete {
            self.0.applications.write().remove(name);
        }
        let _tried_again_soon = self.take_duties().await;
        tracing::info!(application = name, revision = saved.revision, author = change.author, "saved");
        Ok(Saved { revision: saved.revision, ..unsaved })
    }

    /// Fills in what `document` leaves out, and compiles it. Unless its author is `trusted` with the authentications,
    /// it may neither change one nor send one anywhere new, since a secret that is left out keeps its value.
    fn accept(&self, document: &mut Json, previous: Option<&store::Application>, trusted: bool) -> Result<Revision> {
        if let Some(previous) = previous {
            secrets::restore(document, &previous.secrets);
            keep_states(document, &previous.document);
        }
        let revision = self.compile(document).map_err(Error::Invalid)?;
        if trusted {
            return Ok(revision);
        }
        let live = self.app(&revision.name).ok().map(|app| app.live());
        let allowed = live
            .as_ref()
            .map(|live| References::new(&live.document, &live.revision.references).exposures())
            .unwrap_or_default();
        let exposed = References::new(document, &revision.references)
            .exposures()
            .difference(&allowed)
            .next()
            .map(|(name, _)| name.to_string());
        let before = previous.map(store::Application::with_secrets).unwrap_or_default();
        let names = [&before, &*document]
            .into_iter()
            .flat_map(|either| either["authentications"].as_object())
            .flat_map(|all| all.keys());
        let changed =
            names.into_iter().find(|name| before["authentications"][name] != document["authentications"][name]);
        match changed.cloned().or(exposed) {
            Some(name) => Err(Error::Forbidden(format!(
                "changing the authentication `{name}`, or where it is sent, needs the `authentications` permission"
            ))),
            None => Ok(revision),
        }
    }

    /// Refuses a revision in which waiting or held messages could never go on.
    async fn check_stranding(&self, previous: &store::Application, revision: &Revision) -> Result<()> {
        let store = &self.core().store;
        let mut stranded: HashMap<Location, u64> = HashMap::default();
        for (port, _, runs) in
            store.ledger(previous.id).await?.into_iter().filter(|(_, status, _)| !status.is_finished())
        {
            let received = previous.document["ports"][port.as_str()]["type"] == "receive";
            if revision.ports.get(&port).is_none_or(|port| (port.kind == PortKind::Receive) != received) {
                *stranded.entry(Location::of(&["ports", &port])).or_default() += runs;
            }
        }
        let types = previous.document["message_types"].as_object();
        if types.is_some_and(|types| !types.keys().all(|name| revision.has_type(name))) {
            let lost = store.pending_types(previous.id).await?.into_iter().filter(|(name, _)| !revision.has_type(name));
            stranded.extend(lost.map(|(name, runs)| (Location::of(&["message_types", &name]), runs)));
        }
        let problems = stranded.into_iter().filter(|(_, runs)| *runs > 0).map(|(location, runs)| Problem {
            location,
            message: format!(
                "{runs} waiting or held message(s) still need it; let them finish, or terminate them, first"
            ),
        });
        let mut problems: Vec<_> = problems.collect();
        problems.sort_by_key(Problem::to_string);
        if problems.is_empty() { Ok(()) } else { Err(Error::Invalid(problems)) }
    }
}

fn keep_states(document: &mut Json, previous: &Json) {
    for (name, port) in document.get_mut("ports").and_then(Json::as_object_mut).into_iter().flatten() {
        if let (Some(port), Some(state)) = (port.as_object_mut(), previous["ports"][name].get("state")) {
            port.entry("state").or_insert_with(|| state.clone());
        }
    }
}
