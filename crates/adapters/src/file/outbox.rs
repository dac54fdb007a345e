//! A send port on the file engine.

use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use expr::{Part, Place, Template};
use model::adapter::{Attempt, BoxFuture, Delivery, Outgoing, Payload, SendError, Sender, Trouble};
use model::{Setup, size_text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::{EntryKind, Files};
use super::place::{self, IfExists, Placement};
use super::{context_of, context_of_received};
use crate::setting::Setting;

/// Writes each message as a file, which appears whole or not at all.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FileSend {
    /// It is created if need be. A relative one is under the first of the `file_roots`, or where a login starts.
    folder: String,
    /// The default is the message's id, with the extension of its format.
    file_name: Option<String>,
    /// What to do when the name is taken.
    #[serde(default)]
    if_exists: IfExists,
    /// What to do with the file.
    #[serde(default)]
    action: Action,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    /// Write the message to it.
    #[default]
    Write,
    /// Read it as a two-way port's response, and leave it.
    Fetch,
}

struct Outbox<F> {
    files: F,
    folder: Setting<String>,
    file_name: Option<Setting<PathBuf>>,
    if_exists: IfExists,
    action: Action,
    body_limit: u64,
}

struct Fetch<F> {
    files: F,
    path: PathBuf,
    body_limit: u64,
}

pub(crate) fn outbox(files: impl Files, config: FileSend, setup: &Setup) -> Option<Arc<dyn Sender>> {
    let FileSend { folder, file_name, if_exists, action } = config;
    let folder = Setting::new(&folder, Place::FileName, Ok, &setup.at("folder"));
    if let Some(Setting::Fixed(folder)) = &folder {
        setup.at("folder").check(files.locate(folder));
    }
    if action == Action::Fetch && !(setup.two_way && file_name.is_some()) {
        setup.at("action").problem("`fetch` needs a `file_name` and a `two_way` port");
    }
    let file_name = file_name.and_then(|name| Setting::new(&name, Place::FileName, parse_name, &setup.at("file_name")));
    Some(Arc::new(Outbox { files, folder: folder?, file_name, if_exists, action, body_limit: setup.limits.body }))
}

impl<F: Files> Sender for Outbox<F> {
    fn prepare(&self, outgoing: &Outgoing<'_>) -> Result<Box<dyn Delivery>, String> {
        let name = match &self.file_name {
            Some(name) => name.get(outgoing.scope)?,
            None => format!("{}.{}", outgoing.message_id, outgoing.format.extension()).into(),
        };
        let path = self.files.locate(&self.folder.get(outgoing.scope)?)?.join(&name);
        if self.action == Action::Fetch {
            return Ok(Box::new(Fetch { files: self.files.clone(), path, body_limit: self.body_limit }));
        }
        Ok(Box::new(Placement {
            files: self.files.labelling(&outgoing.content_type),
            one_folder: matches!(self.folder, Setting::Fixed(_)) && name.iter().count() == 1,
            name_is_unique: name.to_string_lossy().contains(&outgoing.message_id.to_string()),
            path,
            bytes: outgoing.bytes.clone(),
            key: outgoing.key,
            if_exists: self.if_exists,
        }))
    }

    fn check(&self) -> BoxFuture<'_, Result<String, String>> {
        Box::pin(async {
            let folder = self.files.locate(&match &self.folder {
                Setting::Fixed(folder) => folder.clone(),
                Setting::Varying { template, .. } => fixed_folder(template),
            })?;
            let shown = self.files.show(&folder);
            if self.action == Action::Fetch {
                let list = async {
                    self.files.admit(&folder).await?;
                    self.files.list(&folder).await
                };
                return list
                    .await
                    .map(|_| format!("{shown} can be read"))
                    .map_err(|error| format!("{shown} cannot be read: {error}"));
            }
            place::probe(&self.files, &folder).await?;
            Ok(format!("{shown} can be written"))
        })
    }
}

impl<F: Files> Delivery for Placement<F> {
    fn destination(&self) -> String {
        self.files.show(&self.path)
    }

    fn send<'a>(self: Box<Self>, attempt: Attempt<'a>) -> BoxFuture<'a, Result<Payload, SendError>> {
        let repeat = attempt.repeat;
        Box::pin(async move {
            // A task of its own, so that an attempt which is given up leaves no temporary file behind.
            let placed = tokio::spawn(async move { self.place(repeat).await }).await;
            let path = placed.map_err(|panic| SendError::new(Trouble::Passing, panic.to_string()))??;
            Ok(Payload { context: context_of(&path), ..Payload::default() })
        })
    }
}

impl<F: Files> Delivery for Fetch<F> {
    fn destination(&self) -> String {
        self.files.show(&self.path)
    }

    fn send<'a>(self: Box<Self>, _: Attempt<'a>) -> BoxFuture<'a, Result<Payload, SendError>> {
        Box::pin(async move {
            let Fetch { files, path, body_limit } = &*self;
            let failure = |trouble, cause: String| {
                SendError::new(trouble, format!("{} cannot be read: {cause}", files.show(path)))
            };
            let unread = |error: std::io::Error| {
                let trouble = match error.kind() {
                    ErrorKind::NotConnected => Trouble::Unreachable,
                    ErrorKind::NotFound | ErrorKind::InvalidInput | ErrorKind::InvalidFilename => Trouble::Permanent,
                    _ => Trouble::Passing,
                };
                failure(trouble, error.to_string())
            };
            files.admit(path.parent().unwrap_or(path)).await.map_err(unread)?;
            let stamp = files.stamp(path).await.map_err(unread)?;
            if stamp.kind != EntryKind::File {
                return Err(failure(Trouble::Permanent, "it is a folder, a link or a special file".into()));
            }
            if stamp.size > *body_limit {
                return Err(failure(
                    Trouble::Permanent,
                    format!("it is larger than the `body` limit of {}", size_text(*body_limit)),
                ));
            }
            let bytes = files.read(path, stamp.size).await.map_err(unread)?;
            if bytes.len() as u64 != stamp.size {
                return Err(failure(Trouble::Passing, "it is being changed".into()));
            }
            Ok(Payload { bytes, content_type: None, context: context_of_received(path, stamp) })
        })
    }
}

/// The deepest folder that every rendering of the template lies under.
fn fixed_folder(template: &Template) -> String {
    let fixed = |part: &Part| match part {
        Part::Literal(text) => Some(text.clone()),
        Part::Value(expression) => expression.fixed().map(|value| value.to_text().to_string()),
    };
    let start: String = template.parts().iter().map_while(fixed).collect();
    start.trim_end_matches(|c| c != '/').into()
}

/// It may lead into a folder below, but never out.
fn parse_name(text: String) -> Result<PathBuf, String> {
    let stays_inside = Path::new(&text).components().all(|part| matches!(part, Component::Normal(_)));
    if text.is_empty() || text.ends_with('/') || !stays_inside {
        return Err(format!("{} is not the name of a file inside `folder`", expr::quote(&text)));
    }
    Ok(text.into())
}
