//! Changes to a part of an Application, and its history. Each is a save of the whole.

use model::document::{Difference, References, State, differences, secrets};
use model::{Json, Location, Problem};
use store::RevisionNote;

use crate::save::{EditKind, Edited};
use crate::{Bus, Change, Error, Result, Saved};

impl Bus {
    /// The given revision or else the current one, without its secrets, and its number.
    pub async fn document(&self, application: &str, revision: Option<i64>) -> Result<(Json, i64)> {
        self.stored(application, revision).await.map(|stored| (stored.document, stored.revision))
    }

    pub async fn revisions(&self, application: &str, before: i64, limit: usize) -> Result<Vec<RevisionNote>> {
        Ok(self.core().store.revisions(self.stored(application, None).await?.id, before, limit).await?)
    }

    /// From one revision to another. Revision 0 is empty.
    pub async fn differences(&self, application: &str, from: i64, to: i64) -> Result<Vec<Difference>> {
        let before =
            if from == 0 { serde_json::json!({}) } else { self.stored(application, Some(from)).await?.with_secrets() };
        Ok(differences(&before, &self.stored(application, Some(to)).await?.with_secrets()))
    }

    /// Saves an old revision again. Ports keep their states, and a secret that has been replaced since stays replaced.
    pub async fn roll_back(&self, application: &str, revision: i64, change: Change) -> Result<Saved> {
        let old = self.stored(application, Some(revision)).await?;
        self.edit_existing(application, change, move |mut current| {
            let mut document = old.document;
            secrets::restore(&mut document, &secrets::take(&mut current));
            secrets::restore(&mut document, &old.secrets);
            for (name, port) in document.get_mut("ports").and_then(Json::as_object_mut).into_iter().flatten() {
                port.as_object_mut()
                    .filter(|_| current["ports"].get(name).is_some())
                    .map(|port| port.shift_remove("state"));
            }
            Ok(Edited { document, kind: EditKind::Ordinary })
        })
        .await
    }

    /// Its history and finished runs stay. It is refused while any run is waiting or held.
    pub async fn delete(&self, application: &str, change: Change) -> Result<Saved> {
        let document = serde_json::json!({"application": application});
        self.edit_existing(application, change, |_| Ok(Edited { document, kind: EditKind::Delete })).await
    }

    pub async fn set_state(&self, application: &str, port: &str, state: State, change: Change) -> Result<Saved> {
        let port = port.to_owned();
        self.edit_existing(application, change, move |mut document| {
            if find(&document, "ports", &port)?
                .get("state")
                .map_or(state != State::Started, |now| *now != serde_json::json!(state))
            {
                document["ports"][&port]["state"] = serde_json::json!(state);
            }
            Ok(Edited { document, kind: EditKind::Ordinary })
        })
        .await
    }

    /// Adds or replaces one artifact or, with `None`, removes it.
    pub async fn set_artifact(
        &self,
        application: &str,
        section: &str,
        name: &str,
        definition: Option<Json>,
        change: Change,
    ) -> Result<Saved> {
        let (section, name) = (section.to_owned(), name.to_owned());
        self.edit_existing(application, change, move |mut document| {
            match definition {
                Some(definition) => document[&section][&name] = definition,
                None => {
                    find(&document, &section, &name)?;
                    document[&section].as_object_mut().map(|artifacts| artifacts.shift_remove(&name));
                }
            }
            Ok(Edited { document, kind: EditKind::Ordinary })
        })
        .await
    }

    /// Renames an artifact wherever it is used.
    pub async fn rename(
        &self,
        application: &str,
        section: &str,
        old: &str,
        new: &str,
        change: Change,
    ) -> Result<Saved> {
        let (app, section, old, new) = (self.app(application)?, section.to_owned(), old.to_owned(), new.to_owned());
        if section == "authentications" && !change.may_edit_authentications {
            return Err(Error::Forbidden("renaming an authentication needs the `authentications` permission".into()));
        }
        self.edit_existing(application, change, move |document| {
            find(&document, &section, &old)?;
            let refuse = |message: String| {
                Err(Error::Invalid(vec![Problem { location: Location::of(&[&section, &old]), message }]))
            };
            if document[&section].get(&new).is_some() {
                return refuse(format!("`{new}` is in `{section}` already"));
            }
            // Written between quotes in an expression, these would change what it says.
            if new.contains(['"', '\'']) {
                return refuse("the new name cannot have quotes".into());
            }
            if section == "variables" && app.variables.lock().values.get(&old).is_some() {
                return refuse(
                    "the variable has a stored value, which a new name would lose; note it and reset it first".into(),
                );
            }
            let document = References::new(&document, &app.live().revision.references).renamed(&section, &old, &new);
            Ok(Edited { document, kind: EditKind::Rename { section, old, new } })
        })
        .await
    }

    /// Each artifact of one section, without its secrets, with the places that use it. Also the revision.
    pub async fn artifacts(
        &self,
        application: &str,
        section: &str,
    ) -> Result<(Vec<(String, Json, Vec<Location>)>, i64)> {
        let (mut document, revision) = self.document(application, None).await?;
        let live = self.app(application).ok().map(|app| app.live());
        let references = live.as_ref().map(|live| References::new(&live.document, &live.revision.references));
        let used_by =
            |name: &str| references.iter().flat_map(|references| references.used_by(section, name)).cloned().collect();
        let artifacts = document[section].as_object_mut().map(std::mem::take).unwrap_or_default();
        Ok((
            artifacts.into_iter().map(|(name, definition)| (name.clone(), definition, used_by(&name))).collect(),
            revision,
        ))
    }

    async fn stored(&self, application: &str, revision: Option<i64>) -> Result<store::Application> {
        let stored = self.core().store.application(application, revision).await?.filter(|stored| !stored.deleted);
        stored.ok_or_else(|| match revision {
            Some(number) => Error::NotFound(format!("there is no revision {number} of `{application}`")),
            None => Error::no_application(application),
        })
    }

    async fn edit_existing(
        &self,
        application: &str,
        change: Change,
        edit: impl FnOnce(Json) -> Result<Edited> + Send + 'static,
    ) -> Result<Saved> {
        let missing = Error::no_application(application);
        self.edit(application, change, |current| edit(current.ok_or(missing)?)).await
    }
}

fn find<'a>(document: &'a Json, section: &str, name: &str) -> Result<&'a Json> {
    document[section].get(name).ok_or_else(|| {
        let known =
            document[section].as_object().into_iter().flat_map(|artifacts| artifacts.keys().map(String::as_str));
        Error::NotFound(format!("`{name}` is not in `{section}`; {}", model::suggest(name, known)))
    })
}
