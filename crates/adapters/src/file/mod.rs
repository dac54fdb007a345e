//! The `file` adapters: folders on the server's own disks and mounts.
//!
//! [`pickup`] and [`place`] are the engine, and know a place for files only as [`Files`].

mod disk;
mod files;
mod pickup;
mod place;
mod settling;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use expr::{Part, Place, Template};
use model::adapter::{Attempt, BoxFuture, Delivery, Kind, Outgoing, Payload, Receiver, SendError, Sender};
use model::document::Period;
use model::{Context, Setup};
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use self::disk::Disk;
use self::files::Files;
use self::pickup::Pickup;
use self::place::{IfExists, Placement};
use self::settling::Pattern;
use crate::setting::Setting;

/// Takes the files that appear in a folder, oldest first, and removes each once its message is stored.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FileReceive {
    /// It must lie under the server's `file_roots`, and a relative one is under the first. It is created if need be.
    folder: String,
    /// The names to take, in any letter case, such as `*.xml` or `order-*.{csv,txt}`. Hidden and temporary names are
    /// passed over.
    #[serde(default = "default_pattern")]
    pattern: String,
    /// How long a file must stay unchanged before it is taken.
    #[serde(default = "default_settle")]
    settle: Period,
    /// The longest time between two looks at the folder. A local folder is also looked at when it changes.
    #[serde(default = "default_poll")]
    poll: Period,
    /// Move each file here instead of removing it.
    archive_folder: Option<String>,
}

/// Writes each message as a file, which appears whole and synced or not at all.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FileSend {
    /// It must lie under the server's `file_roots`, and a relative one is under the first. It is created if need be.
    folder: String,
    /// The default is the message's id, with the extension of its format.
    file_name: Option<String>,
    /// What to do when the name is taken.
    #[serde(default)]
    if_exists: IfExists,
}

struct Outbox {
    disk: Disk,
    folder: Setting<String>,
    file_name: Option<Setting<PathBuf>>,
    if_exists: IfExists,
}

pub(crate) fn receiver(disk: Disk) -> Kind<dyn Receiver> {
    Kind::new("file", pickup::CONTEXT, move |config: FileReceive, setup| {
        crate::require_one_way("file", setup);
        let locate = |key: &str, text: &str| {
            let setup = setup.at(key);
            setup.check(disk.locate(&setup.fixed(text, Place::FileName)?))
        };
        let folder = locate("folder", &config.folder);
        let archive = config.archive_folder.and_then(|text| locate("archive_folder", &text));
        if archive.is_some() && archive == folder {
            setup.at("archive_folder").problem("files archived in `folder` itself would be taken again");
        }
        if config.poll.0.is_zero() {
            setup.at("poll").problem("`poll` must be more than zero");
        }
        let at_pattern = setup.at("pattern");
        let pattern = at_pattern.check(Pattern::new(&at_pattern.fixed(&config.pattern, Place::Setting)?))?;
        let (files, owner, settle, poll) = (disk.clone(), owner(setup), config.settle.0, config.poll.0);
        Some(Arc::new(Pickup { files, folder: folder?, archive, pattern, owner, settle, poll }) as _)
    })
}

pub(crate) fn sender(disk: Disk) -> Kind<dyn Sender> {
    Kind::new("file", &["FileName", "Folder"], move |config: FileSend, setup| {
        let folder = Setting::new(&config.folder, Place::FileName, Ok, &setup.at("folder"));
        if let Some(Setting::Fixed(folder)) = &folder {
            setup.at("folder").check(disk.locate(folder));
        }
        let file_name =
            config.file_name.and_then(|name| Setting::new(&name, Place::FileName, parse_name, &setup.at("file_name")));
        Some(Arc::new(Outbox { disk: disk.clone(), folder: folder?, file_name, if_exists: config.if_exists }) as _)
    })
}

impl Sender for Outbox {
    fn prepare(&self, outgoing: &Outgoing<'_>) -> Result<Box<dyn Delivery>, String> {
        let name = match &self.file_name {
            Some(name) => name.get(outgoing.scope)?,
            None => format!("{}.{}", outgoing.message_id, outgoing.format.extension()).into(),
        };
        Ok(Box::new(Placement {
            files: self.disk.clone(),
            one_folder: matches!(self.folder, Setting::Fixed(_)) && name.iter().count() == 1,
            name_is_unique: name.to_string_lossy().contains(&outgoing.message_id.to_string()),
            path: self.disk.locate(&self.folder.get(outgoing.scope)?)?.join(name),
            bytes: outgoing.bytes.clone(),
            key: outgoing.key,
            if_exists: self.if_exists,
        }))
    }

    fn check(&self) -> BoxFuture<'_, Result<String, String>> {
        Box::pin(async {
            let folder = self.disk.locate(&match &self.folder {
                Setting::Fixed(folder) => folder.clone(),
                Setting::Varying { template, .. } => fixed_folder(template),
            })?;
            place::probe(&self.disk, &folder).await?;
            Ok(format!("{} can be written", folder.display()))
        })
    }
}

impl<F: Files> Delivery for Placement<F> {
    fn destination(&self) -> String {
        self.path.display().to_string()
    }

    fn send<'a>(self: Box<Self>, attempt: Attempt<'a>) -> BoxFuture<'a, Result<Payload, SendError>> {
        let repeat = attempt.repeat;
        Box::pin(async move {
            // A task of its own, so that an attempt which is given up leaves no temporary file behind.
            let placed = tokio::spawn(async move { self.place(repeat).await }).await;
            let path =
                placed.map_err(|panic| SendError::new(model::adapter::Trouble::Passing, panic.to_string()))??;
            Ok(Payload { context: context_of(&path), ..Payload::default() })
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

fn context_of(path: &Path) -> Context {
    let mut context = Context::default();
    context.push("FileName", path.file_name().unwrap_or_default().display());
    context.push("Folder", path.parent().unwrap_or(path).display());
    context
}

/// It may lead into a folder below, but never out.
fn parse_name(text: String) -> Result<PathBuf, String> {
    let stays_inside = Path::new(&text).components().all(|part| matches!(part, Component::Normal(_)));
    if text.is_empty() || text.ends_with('/') || !stays_inside {
        return Err(format!("{} is not the name of a file inside `folder`", expr::quote(&text)));
    }
    Ok(text.into())
}

/// Tells one port's claims from another's in a folder that they share.
fn owner(setup: &Setup) -> String {
    let port = format!("{}{}", setup.application.application, setup.location.pointer());
    files::short(uuid::Uuid::new_v5(&uuid::Uuid::NAMESPACE_URL, port.as_bytes()))
}

fn default_pattern() -> String {
    "*".into()
}

fn default_settle() -> Period {
    Period::seconds(2)
}

fn default_poll() -> Period {
    Period::seconds(5)
}
