//! Putting stored revisions to work: all of them at the start, and then those that other nodes save.

use std::sync::Arc;

use model::{Json, Name, Problem};
use stages::Revision;
use store::Variables;

use crate::application::{App, Compiled};
use crate::{Bus, Result};

impl Bus {
    /// Call this while holding `saving`.
    pub(crate) async fn catch_up(&self) -> Result<()> {
        let core = self.core();
        if !core.cluster.is_shared() {
            return Ok(());
        }
        let edition = core.store.edition().await?;
        if core.writer.lock().await.edition() != edition {
            self.load().await?;
            core.writer.lock().await.set_edition(edition);
        }
        Ok(())
    }

    /// An Application that does not compile, say because a folder is not among `file_roots`, does not stop the others.
    pub(crate) async fn load(&self) -> Result<()> {
        let mut changed: Vec<(Option<Arc<App>>, Name)> = vec![];
        for (name, number) in self.core().store.all_applications().await? {
            let running = self.app(&name).ok();
            if running.as_ref().is_none_or(|app| app.live().number != number) {
                changed.push((running, name));
            }
        }
        // Those that run come first, since a new one may have an address that one of them gave up.
        changed.sort_by_key(|(running, _)| running.is_none());
        for (running, name) in changed {
            let stored = self.core().store.application(&name, None).await?;
            if let Some(stored) = stored.filter(|stored| running.is_some() || !stored.deleted) {
                self.load_one(running, stored).await?;
            }
        }
        Ok(())
    }

    async fn load_one(&self, running: Option<Arc<App>>, stored: store::Application) -> Result<()> {
        let (core, mut document) = (self.core(), stored.with_secrets());
        let compiled = if running.is_some() { self.compile_alone(&document) } else { self.compile(&document) };
        let (revision, stays) = match compiled {
            Ok(revision) => (revision, !stored.deleted),
            Err(problems) => {
                for problem in problems {
                    tracing::error!(application = %stored.name, "it will not run here until this is mended: {problem}");
                }
                // An old revision must not go on, so it gives way to one with no ports.
                document = serde_json::json!({"application": stored.name});
                let (Some(_), Ok(empty)) = (&running, self.compile_alone(&document)) else { return Ok(()) };
                (empty, false)
            }
        };
        let (ports, variables) = (core.store.ports(stored.id).await?, core.store.variables(stored.id).await?);
        let writer = core.writer.lock().await;
        let app = self.install(running, variables, Compiled { number: stored.revision, revision, document, ports });
        drop(writer);
        app.run_ports();
        if !stays {
            self.0.applications.write().remove(&stored.name);
        }
        Ok(())
    }

    /// Call this while holding the writer.
    pub(crate) fn install(&self, running: Option<Arc<App>>, variables: Variables, compiled: Compiled) -> Arc<App> {
        if let Some(app) = running {
            app.swap(compiled);
            return app;
        }
        let name = compiled.revision.name.clone();
        let app = App::new(self.core().clone(), variables, compiled);
        self.0.applications.write().insert(name, app.clone());
        app
    }

    /// Compiles it, and checks that it wants nothing that another Application has.
    pub(crate) fn compile(&self, document: &Json) -> std::result::Result<Revision, Vec<Problem>> {
        let revision = self.compile_alone(document)?;
        let others: Vec<_> =
            self.apps().iter().map(|app| app.live()).filter(|live| live.revision.name != revision.name).collect();
        let taken: foldhash::HashSet<_> =
            others.iter().flat_map(|live| &live.revision.claims).map(|(resource, _)| resource).collect();
        // The other one is not named, since the author may have no right to know of it.
        let clashes =
            revision.claims.iter().filter(|(resource, _)| taken.contains(resource)).map(|(resource, location)| {
                Problem {
                    location: location.clone(),
                    message: format!("{resource} is already taken by another Application"),
                }
            });
        let clashes: Vec<_> = clashes.collect();
        if clashes.is_empty() { Ok(revision) } else { Err(clashes) }
    }

    fn compile_alone(&self, document: &Json) -> std::result::Result<Revision, Vec<Problem>> {
        tokio::task::block_in_place(|| stages::compile(document, &self.0.catalogue, self.limits()))
    }
}
