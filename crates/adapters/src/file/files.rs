//! What the file engine needs of a place that holds files.

use std::ffi::OsString;
use std::future::ready;
use std::hash::BuildHasher;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use arcstr::ArcStr;
use bytes::Bytes;
use foldhash::fast::FixedState;
use tokio::sync::{Mutex, MutexGuard, Notify};
use uuid::Uuid;

/// No method follows a link at the end of a path. The engine acts on the kinds `NotFound`, `AlreadyExists` and
/// `CrossesDevices`, on `NotConnected` for a server that cannot be reached, and on `ConnectionAborted` for one that was lost.
pub(crate) trait Files: Clone + Send + Sync + 'static {
    /// Whether a file appears only once it is whole, so that it needs no temporary name.
    const APPEARS_WHOLE: bool = false;

    /// The path of a `folder` setting. It does no I/O.
    fn locate(&self, folder: &str) -> Result<PathBuf, String> {
        Ok(folder.into())
    }

    /// For tracking and errors.
    fn show(&self, path: &Path) -> String;

    /// The same place, writing files that are labelled with this content type if it has such labels.
    fn labelling(&self, _content_type: &ArcStr) -> Self {
        self.clone()
    }

    /// Refuses a folder that ports may not use. This or `enter` is called before any method below.
    fn admit(&self, _folder: &Path) -> impl Done<()> {
        ready(Ok(()))
    }

    /// As `admit`, and creates the folder if need be.
    fn enter(&self, folder: &Path) -> impl Done<()>;

    fn list(&self, folder: &Path) -> impl Done<Vec<(OsString, Stamp)>>;

    fn stamp(&self, path: &Path) -> impl Done<Stamp>;

    /// Reads a file of `size` bytes. One that has grown yields more than that, but not all.
    fn read(&self, path: &Path, size: u64) -> impl Done<Bytes>;

    /// `None` if the file no longer has this stamp.
    fn read_unchanged(&self, path: &Path, stamp: Stamp) -> impl Done<Option<Bytes>> {
        async move {
            let bytes = self.read(path, stamp.size).await?;
            Ok((self.stamp(path).await? == stamp).then_some(bytes))
        }
    }

    /// Writes and syncs a file, in place of any that has its name. If the place allows, `key` stays with the file.
    fn write(&self, path: &Path, bytes: Bytes, key: Uuid) -> impl Done<()>;

    /// As `write`, but fails if the name is taken. It is called only if a file appears whole.
    fn write_new(&self, _path: &Path, _bytes: Bytes, _key: Uuid) -> impl Done<()> {
        ready(Err(ErrorKind::Unsupported.into()))
    }

    /// The key that a file was written with.
    fn key(&self, _path: &Path) -> impl Done<Option<Uuid>> {
        ready(Ok(None))
    }

    /// In one step, so that nobody sees a part of the file.
    fn rename(&self, from: &Path, to: &Path, existing: Existing) -> impl Done<()>;

    /// Keeps an existing file, also one that another node or installation puts there at the same moment.
    fn rename_contested(&self, from: &Path, to: &Path) -> impl Done<()> {
        self.rename(from, to, Existing::Keep)
    }

    fn remove(&self, path: &Path) -> impl Done<()>;

    /// Leaves a file that no longer has this stamp. Where the place allows, none can come between the look and the removal.
    fn remove_unchanged(&self, path: &Path, stamp: Stamp) -> impl Done<()> {
        async move { if self.stamp(path).await? == stamp { self.remove(path).await } else { Ok(()) } }
    }

    /// Fails unless it is empty.
    fn remove_folder(&self, folder: &Path) -> impl Done<()>;

    /// Makes the renames and removals in a folder last through a power cut.
    fn sync(&self, _folder: &Path) -> impl Done<()> {
        ready(Ok(()))
    }

    /// Notifies `changed` of changes in the folder, for as long as the result is kept.
    fn watch(&self, _folder: &Path, _changed: Arc<Notify>) -> impl Done<Box<dyn Send + Sync>> {
        ready(Err(ErrorKind::Unsupported.into()))
    }
}

pub(crate) trait Done<T>: Future<Output = io::Result<T>> + Send {}

impl<T, F: Future<Output = io::Result<T>> + Send> Done<T> for F {}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Existing {
    Keep,
    Replace,
}

/// Two equal stamps mean that a file has not changed. Renaming keeps it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub kind: EntryKind,
    pub size: u64,
    pub modified: SystemTime,
    /// Differs for another file under the same name, where the place can tell.
    pub identity: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum EntryKind {
    File,
    Folder,
    /// A link, pipe or device.
    Other,
}

/// Whether the trouble is the server's, and says nothing about one file.
pub(crate) fn is_lost(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotConnected | ErrorKind::ConnectionAborted)
}

/// A path as a server knows it, with slashes on any system.
pub(crate) fn remote_path(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Whether a name from a server's listing is that of something in the folder itself.
pub(crate) fn is_plain_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', std::path::MAIN_SEPARATOR])
}

/// For a server whose rename may replace a file: is held from finding a name free until it is taken, so that two of
/// our own files never meet there.
pub(crate) async fn reserve_name(path: &Path) -> MutexGuard<'static, ()> {
    static NAMES: [Mutex<()>; 64] = [const { Mutex::const_new(()) }; 64];
    let name = path.file_name().unwrap_or_default().to_ascii_lowercase();
    NAMES[FixedState::default().hash_one(name) as usize % NAMES.len()].lock().await
}

/// Sixteen hex digits, for a name.
pub(super) fn short(id: Uuid) -> String {
    let (high, low) = id.as_u64_pair();
    format!("{:016x}", high ^ low)
}

/// `order.xml` as `order-SUFFIX.xml`. A long name is cut to keep within the usual 255 bytes.
pub(super) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let last_dot = |name: &str| name.rfind('.').filter(|dot| *dot > 0 && name.len() - dot <= 16).unwrap_or(name.len());
    let mut dot = last_dot(&name);
    // A consumer's `*.xml.gz` must still match.
    if [".gz", ".zst", ".zip", ".pgp", ".gpg"].contains(&&name[dot..]) {
        dot = last_dot(&name[..dot]);
    }
    let (stem, extension) = name.split_at(dot);
    let stem = &stem[..stem.floor_char_boundary(254 - suffix.len() - extension.len())];
    path.with_file_name(format!("{stem}-{suffix}{extension}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suffix_keeps_the_extension_and_the_length() {
        for (name, suffixed) in
            [("a.xml", "a-1.xml"), ("a", "a-1"), ("v1.2.csv", "v1.2-1.csv"), ("a.xml.gz", "a-1.xml.gz")]
        {
            assert_eq!(with_suffix(&Path::new("/out").join(name), "1"), Path::new("/out").join(suffixed));
        }
        let long = with_suffix(Path::new(&("é".repeat(125) + ".json")), "0123456789abcdef");
        assert!(long.as_os_str().len() <= 255 && long.to_str().unwrap().ends_with("é-0123456789abcdef.json"));
    }
}
