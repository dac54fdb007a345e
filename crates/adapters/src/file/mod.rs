//! The file engine, and the `file` adapters: folders on the server's own disks and mounts.
//!
//! [`pickup`] and [`place`] are the engine, and know a place for files only as [`Files`].

mod disk;
mod files;
mod outbox;
mod pickup;
mod place;
mod settling;

use std::path::Path;
use std::sync::Arc;

use expr::Place;
use model::adapter::{Kind, Receiver, Sender};
use model::document::Period;
use model::{Context, Setup};
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use self::disk::Disk;
pub(crate) use self::files::{
    Done, EntryKind, Existing, Files, Stamp, is_lost, is_plain_name, remote_path, reserve_name,
};
pub(crate) use self::outbox::{FileSend, outbox};
pub(crate) use self::pickup::CONTEXT;
use self::pickup::Pickup;
pub(crate) use self::settling::Pattern;

/// Takes the files that appear in a folder, oldest first, and removes each once its message is stored.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct FileReceive {
    /// It is created if need be. A relative one is under the first of the `file_roots`, or where a login starts.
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

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Claiming {
    /// For a server that allows no new folders or renaming: take files where they lie, without first moving them aside.
    /// Then only one port may read the folder, and a file must not be replaced just as it is being removed.
    #[serde(default)]
    pub in_place: bool,
}

pub(crate) fn receiver(disk: Disk) -> Kind<dyn Receiver> {
    Kind::new("file", CONTEXT, move |config, setup| inbox("file", disk.clone(), config, false, setup))
}

pub(crate) fn sender(disk: Disk) -> Kind<dyn Sender> {
    Kind::new("file", CONTEXT, move |config, setup| outbox(disk.clone(), config, setup))
}

pub(crate) fn inbox(
    adapter: &str,
    files: impl Files,
    config: FileReceive,
    in_place: bool,
    setup: &Setup,
) -> Option<Arc<dyn Receiver>> {
    crate::require_one_way(adapter, setup);
    crate::require_poll(config.poll, setup);
    let locate = |key: &str, text: &str| {
        let setup = setup.at(key);
        setup.check(files.locate(&setup.fixed(text, Place::FileName)?))
    };
    let folder = locate("folder", &config.folder);
    let archive = config.archive_folder.and_then(|text| locate("archive_folder", &text));
    if archive.is_some() && archive == folder {
        setup.at("archive_folder").problem("files archived in `folder` itself would be taken again");
    }
    let at_pattern = setup.at("pattern");
    let pattern = at_pattern.check(Pattern::new(&at_pattern.fixed(&config.pattern, Place::Setting)?))?;
    let (owner, settle, poll) = (owner(setup), config.settle.0, config.poll.0);
    Some(Arc::new(Pickup { files, folder: folder?, archive, pattern, owner, settle, poll, in_place }))
}

fn context_of(path: &Path) -> Context {
    let mut context = Context::default();
    context.push("FileName", path.file_name().unwrap_or_default().display());
    context.push("Folder", path.parent().unwrap_or(path).display());
    context
}

fn context_of_received(path: &Path, stamp: Stamp) -> Context {
    let mut context = context_of(path);
    context.push("FileStem", path.file_stem().unwrap_or_default().display());
    context.push("FileSize", stamp.size);
    context.push("FileModified", format_args!("{:.3}", jiff::Timestamp::try_from(stamp.modified).unwrap_or_default()));
    context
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
