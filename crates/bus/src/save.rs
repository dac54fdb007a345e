//! Loading and saving Applications.

use std::sync::Arc;

use foldhash::HashMap;
use model::document::{PortKind, State, secrets};
use model::{Json, Location, Name, Problem};
use stages::Revision;
use store::{Saving, Variables};

use crate::application::{App, Compiled};
use crate::{Bus, Error, Result};

pub struct Save {
    /// The whole Application. A secret or a `state` that it leaves out keeps its value.
    pub document: Json,
    /// Refuses the save unless this is the current revision. 0 stands for no Application.
    pub based_on: Option<i64>,
    pub author: String,
}

#[derive(Debug, Clone, Copy)]
pub struct Saved {
    pub revision: i64,
    pub created: bool,
}

impl Bus {
    /// Validates the document and, if anything differs, makes it the new revision and puts it to work.
    pub async fn save(&self, save: Save) -> Result<Saved> {
        let bus = self.clone();
        self.uninterrupted(async move {
            let _saving = bus.0.saving.lock().await;
            bus.save_now(save).await
        })
        .await
    }

    /// Changes one port's state, as a new revision.
    pub async fn set_state(&self, application: &str, port: &str, state: State, author: &str) -> Result<Saved> {
        let (bus, app, port, author) = (self.clone(), self.app(application)?, Name::from(port), author.to_owned());
        self.uninterrupted(async move {
            let _saving = bus.0.saving.lock().await;
            let live = app.live();
            let Some((current, _)) = live.port(&port) else {
                let known = model::suggest(&port, live.revision.ports.keys().map(Name::as_str));
                return Err(Error::NotFound(format!("there is no port `{port}`; {known}")));
            };
            let mut document = live.document.clone();
            if current.state != state {
                document["ports"][port.as_str()]["state"] = serde_json::json!(state);
            }
            bus.save_now(Save { document, based_on: None, author }).await
        })
        .await
    }

    /// An Application that no longer compiles, say because a folder has left `file_roots`, does not stop the others.
    pub(crate) async fn load(&self) -> Result<()> {
        let store = &self.core().store;
        for mut stored in store.applications(None).await? {
            secrets::restore(&mut stored.document, &stored.secrets);
            match self.compile(&stored.document) {
                Ok(revision) => {
                    let compiled = Compiled { number: stored.revision, revision, document: stored.document, ports: store.ports(stored.id).await? };
                    self.add(store.variables(stored.id).await?, compiled);
                }
                Err(problems) => problems.iter().for_each(|problem| {
                    tracing::error!(application = %stored.name, "it will not run until this is mended and saved: {problem}");
                }),
            }
        }
        Ok(())
    }

    async fn save_now(&self, save: Save) -> Result<Saved> {
        let (core, Save { mut document, based_on, author }) = (self.core(), save);
        let name = document["application"].as_str().unwrap_or_default().to_owned();
        let previous = core.store.applications(Some(&name)).await?.pop();
        let current = previous.as_ref().map_or(0, |previous| previous.revision);
        if based_on.is_some_and(|based_on| based_on != current) {
            return Err(Error::Stale { current });
        }
        if let Some(previous) = &previous {
            secrets::restore(&mut document, &previous.secrets);
            keep_states(&mut document, &previous.document);
        }
        let running = self.app(&name).ok();
        // As text, because the order of keys matters: it is the order of assignments.
        if running.as_ref().map(|app| app.live().document.to_string()) == Some(document.to_string()) {
            return Ok(Saved { revision: current, created: false });
        }
        let revision = self.compile(&document).map_err(Error::Invalid)?;

        let mut writer = core.writer.lock().await;
        let mut variables = None;
        if let Some(previous) = &previous {
            self.check_stranding(previous, &revision).await?;
            variables = Some(core.store.variables(previous.id).await?);
        }
        let ports = revision.ports.values().map(|port| (port.name.clone(), port.is_ordered())).collect();
        let saved = writer
            .save(&Saving { name: &name, document: &document, author: &author, based_on: current, ports })
            .await?;
        let compiled = Compiled { number: saved.revision, revision, document, ports: saved.ports };
        let app = match running {
            Some(app) => {
                app.swap(compiled);
                app
            }
            None => self.add(
                variables.unwrap_or(Variables { application: saved.id, version: 0, values: Default::default() }),
                compiled,
            ),
        };
        drop(writer);
        app.run_ports();
        tracing::info!(application = name, revision = saved.revision, author, "saved");
        Ok(Saved { revision: saved.revision, created: previous.is_none() })
    }

    fn add(&self, variables: Variables, compiled: Compiled) -> Arc<App> {
        let name = compiled.revision.name.clone();
        let app = App::new(self.core().clone(), variables, compiled);
        self.0.applications.write().insert(name, app.clone());
        app
    }

    /// Compiles it, and checks that it wants nothing that another Application has.
    fn compile(&self, document: &Json) -> std::result::Result<Revision, Vec<Problem>> {
        let revision = tokio::task::block_in_place(|| stages::compile(document, &self.0.catalogue, self.limits()))?;
        let others: Vec<_> =
            self.apps().iter().map(|app| app.live()).filter(|live| live.revision.name != revision.name).collect();
        let taken = others
            .iter()
            .flat_map(|live| live.revision.claims.iter().map(|(resource, _)| (resource, &live.revision.name)));
        let taken: HashMap<_, _> = taken.collect();
        let clashes = revision.claims.iter().filter_map(|(resource, location)| {
            let message = format!("{resource} is already taken by the Application {}", taken.get(resource)?);
            Some(Problem { location: location.clone(), message })
        });
        let clashes: Vec<_> = clashes.collect();
        if clashes.is_empty() { Ok(revision) } else { Err(clashes) }
    }

    /// Refuses a revision in which waiting or held messages could never go on. Call it while holding the writer.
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
