//! The server's own file system, kept within `file_roots`.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use notify::{RecursiveMode, Watcher};
use tokio::sync::Notify;
use uuid::Uuid;

use super::files::{Done, EntryKind, Existing, Files, Stamp};

#[derive(Clone)]
pub(crate) struct Disk {
    roots: Arc<[PathBuf]>,
}

impl Disk {
    pub fn new(roots: Vec<PathBuf>) -> Disk {
        Disk { roots: roots.iter().map(|root| tidy(root)).collect() }
    }

    fn real_path(&self, path: &Path) -> io::Result<PathBuf> {
        let real = resolve(path)?;
        let is_inside = self.roots.iter().any(|root| resolve(root).is_ok_and(|root| real.starts_with(root)));
        if is_inside { Ok(real) } else { Err(io::Error::new(ErrorKind::InvalidInput, self.outside(&real))) }
    }

    fn outside(&self, path: &Path) -> String {
        let roots: Vec<_> = self.roots.iter().map(|root| root.to_string_lossy()).collect();
        format!("{} is outside the server's `file_roots` ({})", path.display(), roots.join(", "))
    }
}

impl Files for Disk {
    /// The absolute path of a `folder` setting. Links are checked later, by [`Files::enter`].
    fn locate(&self, folder: &str) -> Result<PathBuf, String> {
        let first = self.roots.first().ok_or("the server has no `file_roots`, so no port may use files")?;
        let path = tidy(&first.join(folder));
        if self.roots.iter().any(|root| path.starts_with(root)) { Ok(path) } else { Err(self.outside(&path)) }
    }

    fn show(&self, path: &Path) -> String {
        path.display().to_string()
    }

    fn admit(&self, folder: &Path) -> impl Done<()> {
        let disk = self.clone();
        blocking(folder, move |folder| disk.real_path(folder).map(drop))
    }

    fn enter(&self, folder: &Path) -> impl Done<()> {
        let disk = self.clone();
        blocking(folder, move |folder| {
            let real = disk.real_path(folder)?;
            let missing = real.ancestors().take_while(|folder| !folder.is_dir()).count();
            if missing > 0 {
                fs::create_dir_all(&real)?;
            }
            real.ancestors().skip(1).take(missing).try_for_each(sync_folder)
        })
    }

    fn list(&self, folder: &Path) -> impl Done<Vec<(OsString, Stamp)>> {
        blocking(folder, |folder| {
            let mut entries = vec![];
            for entry in fs::read_dir(folder)? {
                let entry = entry?;
                match entry.metadata() {
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    metadata => entries.push((entry.file_name(), stamp(&metadata?)?)),
                }
            }
            Ok(entries)
        })
    }

    fn stamp(&self, path: &Path) -> impl Done<Stamp> {
        blocking(path, |path| stamp(&fs::symlink_metadata(path)?))
    }

    fn read(&self, path: &Path, size: u64) -> impl Done<Bytes> {
        blocking(path, move |path| {
            let mut bytes = Vec::with_capacity(size as usize + 1);
            os::open(path)?.take(size + 1).read_to_end(&mut bytes)?;
            Ok(bytes.into())
        })
    }

    fn write(&self, path: &Path, bytes: Bytes, key: Uuid) -> impl Done<()> {
        blocking(path, move |path| {
            let mut file = match File::create_new(path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    fs::remove_file(path)?;
                    File::create_new(path)?
                }
                created => created?,
            };
            file.write_all(&bytes)?;
            os::set_key(&file, key);
            file.sync_all()
        })
    }

    fn key(&self, path: &Path) -> impl Done<Option<Uuid>> {
        blocking(path, |path| fs::symlink_metadata(path).map(|_| os::key(path)))
    }

    fn rename(&self, from: &Path, to: &Path, existing: Existing) -> impl Done<()> {
        let to = to.to_owned();
        blocking(from, move |from| match existing {
            Existing::Replace => fs::rename(from, to),
            Existing::Keep => os::rename_unless_taken(from, &to).unwrap_or_else(|| move_by_link(from, &to)),
        })
    }

    fn remove(&self, path: &Path) -> impl Done<()> {
        blocking(path, |path| fs::remove_file(path))
    }

    fn remove_folder(&self, folder: &Path) -> impl Done<()> {
        blocking(folder, |folder| fs::remove_dir(folder))
    }

    fn sync(&self, folder: &Path) -> impl Done<()> {
        blocking(folder, sync_folder)
    }

    fn watch(&self, folder: &Path, changed: Arc<Notify>) -> impl Done<Box<dyn Send + Sync>> {
        let handler = move |event: notify::Result<notify::Event>| {
            // Listing the folder is an access too.
            if !event.is_ok_and(|event| event.kind.is_access() || event.kind.is_remove()) {
                changed.notify_one();
            }
        };
        blocking(folder, |folder| {
            let mut watcher = notify::recommended_watcher(handler).map_err(io::Error::other)?;
            watcher.watch(folder, RecursiveMode::NonRecursive).map_err(io::Error::other)?;
            Ok(Box::new(watcher) as Box<dyn Send + Sync>)
        })
    }
}

fn blocking<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> impl Done<T> {
    let path = path.to_owned();
    async move { tokio::task::spawn_blocking(move || work(&path)).await? }
}

/// Without its `.` and `..` parts.
fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = tidied.pop(),
            part => tidied.push(part),
        }
    }
    tidied
}

/// With its links followed, as far as it exists.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    match (fs::canonicalize(path), path.parent().zip(path.file_name())) {
        (Err(error), Some((parent, name))) if error.kind() == ErrorKind::NotFound => Ok(resolve(parent)?.join(name)),
        (real, _) => real,
    }
}

fn stamp(metadata: &Metadata) -> io::Result<Stamp> {
    let kind = match metadata.file_type() {
        kind if kind.is_file() => EntryKind::File,
        kind if kind.is_dir() => EntryKind::Folder,
        _ => EntryKind::Other,
    };
    Ok(Stamp { kind, size: metadata.len(), modified: metadata.modified()?, identity: os::identity(metadata) })
}

fn sync_folder(folder: &Path) -> io::Result<()> {
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        // Windows and some network mounts have no such thing, and need none.
        Err(error) if cfg!(windows) || matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        synced => synced,
    }
}

/// For file systems such as NFS, whose rename always replaces. A link never does.
fn move_by_link(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to)?;
    fs::remove_file(from)
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod os {
    use std::os::unix::fs::MetadataExt;

    use rustix::fs::{CWD, Mode, OFlags, RenameFlags, XattrFlags};
    use rustix::io::Errno;

    use super::{File, Metadata, Path, Uuid, io};

    const KEY: &str = "user.wharf.key";

    /// The name may have become a link or a pipe since it was listed.
    pub fn open(path: &Path) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(rustix::fs::open(path, flags, Mode::empty())?.into())
    }

    /// `None` if the file system cannot.
    pub fn rename_unless_taken(from: &Path, to: &Path) -> Option<io::Result<()>> {
        match rustix::fs::renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
            Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => None,
            renamed => Some(renamed.map_err(Into::into)),
        }
    }

    pub fn set_key(file: &File, key: Uuid) {
        let _unsupported = rustix::fs::fsetxattr(file, KEY, key.as_bytes(), XattrFlags::empty());
    }

    pub fn key(path: &Path) -> Option<Uuid> {
        let mut key = [0; 16];
        rustix::fs::lgetxattr(path, KEY, &mut key).ok().map(|_| Uuid::from_bytes(key))
    }

    pub fn identity(metadata: &Metadata) -> u64 {
        metadata.ino()
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod os {
    use super::{File, Metadata, Path, Uuid, io};

    pub fn open(path: &Path) -> io::Result<File> {
        File::open(path)
    }

    pub fn rename_unless_taken(_: &Path, _: &Path) -> Option<io::Result<()>> {
        None
    }

    pub fn set_key(_: &File, _: Uuid) {}

    pub fn key(_: &Path) -> Option<Uuid> {
        None
    }

    pub fn identity(_: &Metadata) -> u64 {
        0
    }
}
