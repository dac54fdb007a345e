//! What the file engine needs of a place that holds files.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use bytes::Bytes;
use tokio::sync::Notify;
use uuid::Uuid;

/// No method follows a link at the end of a path. The engine acts on the kinds `NotFound`, `AlreadyExists` and
/// `CrossesDevices`.
pub(crate) trait Files: Clone + Send + Sync + 'static {
    /// Creates the folder if need be, and refuses one that ports may not use. It is called before any other method.
    fn enter(&self, folder: &Path) -> impl Done<()>;

    fn list(&self, folder: &Path) -> impl Done<Vec<(OsString, Stamp)>>;

    fn stamp(&self, path: &Path) -> impl Done<Stamp>;

    /// Reads a file of `size` bytes. One that has grown yields more than that, but not all.
    fn read(&self, path: &Path, size: u64) -> impl Done<Bytes>;

    /// Writes and syncs a file, in place of any that has its name. If the place allows, `key` stays with the file.
    fn write(&self, path: &Path, bytes: Bytes, key: Uuid) -> impl Done<()>;

    /// The key that a file was written with.
    fn key(&self, path: &Path) -> impl Done<Option<Uuid>>;

    /// In one step, so that nobody sees a part of the file.
    fn rename(&self, from: &Path, to: &Path, existing: Existing) -> impl Done<()>;

    fn remove(&self, path: &Path) -> impl Done<()>;

    /// Fails unless it is empty.
    fn remove_folder(&self, folder: &Path) -> impl Done<()>;

    /// Makes the renames and removals in a folder last through a power cut.
    fn sync(&self, folder: &Path) -> impl Done<()>;

    /// Notifies `changed` of changes in the folder, for as long as the result is kept.
    fn watch(&self, folder: &Path, changed: Arc<Notify>) -> impl Done<Box<dyn Send + Sync>>;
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
