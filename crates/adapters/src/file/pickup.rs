//! Taking files from a folder.
//!
//! Files are claimed in batches, by renaming them into a hidden folder that is never used again. So a file's place there
//! names it for good, and commits with its message as [`Incoming::claim`]. Whatever a crash leaves in such a folder is
//! simply handed over again, and the bus publishes only what it has not seen.
//!
//! Where files cannot be moved aside they are taken in place, and a file's name, stamp and checksum are its claim.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::join_all;
use model::adapter::{BoxFuture, Incoming, Intake, Payload, Receiver, Refusal};
use model::{Room, size_text};
use tokio::sync::Notify;
use uuid::Uuid;

use super::context_of_received;
use super::files::{EntryKind, Existing, Files, Stamp, is_lost, short, with_suffix};
use super::place::{IfExists, Placement, probe};
use super::settling::{Pattern, Settling, age};
use crate::remote::is_closed;

pub(crate) const CONTEXT: &[&str] = &["FileName", "FileStem", "FileSize", "FileModified", "Folder"];

const CLAIMS: &str = ".wharf-claimed-";
const BATCH_FILES: usize = 64;
const BATCH_BYTES: u64 = 8 << 20;
/// However often a folder changes, the rest between two looks is at least this, and some times what a listing takes.
const SHORTEST_REST: Duration = Duration::from_millis(25);
const PAUSE_WHEN_REFUSED: Duration = Duration::from_millis(500);
/// Another port's claims that are this old have been left behind.
const ABANDONED: Duration = Duration::from_secs(600);

pub(crate) struct Pickup<F> {
    pub files: F,
    pub folder: PathBuf,
    pub archive: Option<PathBuf>,
    pub pattern: Pattern,
    /// Names the port, in the names of its folders of claims.
    pub owner: String,
    pub settle: Duration,
    pub poll: Duration,
    pub in_place: bool,
}

/// One look at the folder, and the taking of all that was ready.
struct Round<'a, F> {
    port: &'a Pickup<F>,
    intake: &'a dyn Intake,
    /// What is wrong with single files, which stops no other.
    troubles: Vec<String>,
}

struct Loaded {
    name: OsString,
    stamp: Stamp,
    bytes: Bytes,
    room: Room,
}

/// A file whose message has been handed over.
struct Taken {
    path: PathBuf,
    stamp: Stamp,
    bytes: Bytes,
    claim: String,
}

/// Why a round ended early. No later file may go before the one at hand.
enum Halt {
    Refused(Refusal),
    Failed(io::Error),
}

type Queue = std::iter::Peekable<std::vec::IntoIter<(OsString, Stamp)>>;

impl<F: Files> Receiver for Pickup<F> {
    fn start(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), String>> {
        Box::pin(async move {
            let ran = self.run(&*intake).await;
            ran.map_err(|error| format!("files cannot be taken from {}: {error}", self.files.show(&self.folder)))
        })
    }

    fn check(&self) -> BoxFuture<'_, Result<String, String>> {
        Box::pin(async {
            // Taking files in place needs no right to write.
            for folder in std::iter::once(&self.folder).filter(|_| !self.in_place).chain(&self.archive) {
                probe(&self.files, folder).await?;
            }
            let folder = self.files.show(&self.folder);
            let entries =
                self.files.list(&self.folder).await.map_err(|error| format!("{folder} cannot be read: {error}"))?;
            let fitting =
                entries.iter().filter(|(name, stamp)| stamp.kind == EntryKind::File && self.pattern.matches(name));
            let written = if self.in_place { "" } else { " and written" };
            Ok(format!(
                "{folder} can be read{written}, and the pattern fits {}",
                crate::counted(fitting.count(), "file")
            ))
        })
    }
}

impl<F: Files> Pickup<F> {
    async fn run(&self, intake: &dyn Intake) -> io::Result<()> {
        self.files.enter(&self.folder).await?;
        let (changed, mut settling) = (Arc::new(Notify::new()), Settling::default());
        // Polling finds everything without it.
        let _watch = self.files.watch(&self.folder, changed.clone()).await;
        let mut is_first = true;
        while !is_closed(intake) {
            self.files.enter(&self.folder).await?;
            if let Some(archive) = &self.archive {
                let named = |error| io::Error::other(format!("the `archive_folder` cannot be used: {error}"));
                self.files.enter(archive).await.map_err(named)?;
            }
            let began = Instant::now();
            let entries = self.files.list(&self.folder).await?;
            let listed = Instant::now();
            // The trouble that ended the last start is over, and a backlog may make this round long.
            if std::mem::take(&mut is_first) {
                intake.report(None);
            }
            let mut round = Round { port: self, intake, troubles: vec![] };
            let (claims, files) = round.sort_out(entries);
            let (ready, next_ready) = settling.look(files, (began, listed), self.settle);
            let mut rest = SHORTEST_REST.max((listed - began) * 4);
            let mut next = next_ready.into_iter().fold(Instant::now() + self.poll, Instant::min);
            match round.take(claims, ready).await {
                Ok(()) => {}
                Err(Halt::Failed(error)) => return Err(error),
                Err(Halt::Refused(refusal)) => {
                    round.troubles.insert(0, format!("files are waiting, because {refusal}"));
                    (rest, next) = (rest.max(PAUSE_WHEN_REFUSED), listed);
                }
            }
            if !is_closed(intake) {
                intake.report(round.summary());
            }
            let wait = async {
                tokio::time::sleep(rest).await;
                tokio::time::timeout_at(next.into(), changed.notified()).await
            };
            tokio::select! {
                _ = wait => {}
                () = intake.closed() => {}
            }
        }
        Ok(())
    }
}

impl<F: Files> Round<'_, F> {
    /// Returns this port's folders of claims, and the files that it wants.
    fn sort_out(&mut self, entries: Vec<(OsString, Stamp)>) -> (Vec<PathBuf>, Vec<(OsString, Stamp)>) {
        let (mut claims, mut files) = (vec![], vec![]);
        for (name, stamp) in entries {
            match (stamp.kind, name.to_str().and_then(|name| name.strip_prefix(CLAIMS))) {
                (EntryKind::Folder, Some(rest)) if rest.starts_with(&self.port.owner) => {
                    claims.push(self.port.folder.join(name));
                }
                (EntryKind::Folder, Some(_)) if stamp.modified.elapsed().is_ok_and(|age| age > ABANDONED) => {
                    self.note(&name, "holds files that another port claimed; start that port, or move them back");
                }
                (EntryKind::Folder, _) => {}
                _ if !self.port.pattern.matches(&name) => {}
                (EntryKind::Other, _) => self.note(&name, "is a link or a special file, so it is left alone"),
                (EntryKind::File, _) => files.push((name, stamp)),
            }
        }
        claims.sort();
        (claims, files)
    }

    async fn take(&mut self, claims: Vec<PathBuf>, ready: Vec<(OsString, Stamp)>) -> Result<(), Halt> {
        let Pickup { files, folder, owner, .. } = self.port;
        for claims in claims {
            let mut left = files.list(&claims).await?;
            left.sort_unstable_by(|a, b| age(a).cmp(&age(b)));
            let mut left = left.into_iter().peekable();
            loop {
                let batch = self.load(&claims, &mut left).await?;
                self.hand_over(&claims, batch).await?;
                if left.peek().is_none() {
                    break;
                }
            }
        }
        let mut ready = ready.into_iter().peekable();
        while ready.peek().is_some() && !is_closed(self.intake) {
            let batch = self.load(folder, &mut ready).await?;
            if self.port.in_place {
                self.hand_over(folder, batch).await?;
            } else if !batch.is_empty() {
                let now = jiff::Timestamp::now().as_microsecond();
                let claims = folder.join(format!("{CLAIMS}{owner}-{now}-{}", short(Uuid::new_v4())));
                let batch = self.claim(&claims, batch).await?;
                self.hand_over(&claims, batch).await?;
            }
        }
        Ok(())
    }

    /// Reads the next batch. Files are read before they are claimed, so that an unreadable one stays where it is.
    async fn load(&mut self, folder: &Path, queue: &mut Queue) -> Result<Vec<Loaded>, Halt> {
        let (mut batch, mut size, limit) = (vec![], 0, self.intake.limits().body);
        let within = folder.strip_prefix(&self.port.folder).unwrap_or(folder);
        while let Some((name, stamp)) =
            queue.peek().cloned().filter(|_| batch.len() < BATCH_FILES && size < BATCH_BYTES)
        {
            if stamp.size > limit {
                self.note(
                    within.join(&name),
                    format!("is larger than the `body` limit of {}, so it is left alone", size_text(limit)),
                );
                queue.next();
                continue;
            }
            let grown = |mut room: Room| if room.grow(stamp.size) { Ok(room) } else { Err(Refusal::short_of_memory()) };
            let room = match self.intake.room().and_then(grown) {
                Ok(room) => room,
                Err(refusal) if batch.is_empty() => return Err(Halt::Refused(refusal)),
                Err(_) => break,
            };
            queue.next();
            size += stamp.size;
            batch.push(Loaded { name, stamp, bytes: Bytes::new(), room });
        }
        let (files, in_place) = (&self.port.files, self.port.in_place);
        let reads = batch.iter().map(|file| async {
            let path = folder.join(&file.name);
            if in_place {
                files.read_unchanged(&path, file.stamp).await
            } else {
                files.read(&path, file.stamp.size).await.map(Some)
            }
        });
        let contents = join_all(reads).await;
        let mut loaded = vec![];
        for (file, read) in batch.into_iter().zip(contents) {
            // One of another size has changed since it was listed.
            let bytes = self.judge(read, &within.join(&file.name), "cannot be read")?.flatten();
            loaded.extend(
                bytes.filter(|bytes| bytes.len() as u64 == file.stamp.size).map(|bytes| Loaded { bytes, ..file }),
            );
        }
        Ok(loaded)
    }

    /// Returns the files that are now ours, and are still as they were read.
    async fn claim(&mut self, claims: &Path, batch: Vec<Loaded>) -> io::Result<Vec<Loaded>> {
        let Pickup { files, folder, .. } = self.port;
        files.enter(claims).await?;
        let moves = batch.iter().map(|file| async {
            let (from, to) = (folder.join(&file.name), claims.join(&file.name));
            files.rename(&from, &to, Existing::Replace).await?;
            let is_unchanged = files.stamp(&to).await? == file.stamp;
            if !is_unchanged {
                // It must settle again. If its name is taken by now, it is finished, and the next round finds it here.
                let _taken = files.rename(&to, &from, Existing::Keep).await;
            }
            Ok(is_unchanged)
        });
        let (moved, mut kept) = (join_all(moves).await, vec![]);
        for (file, verdict) in batch.into_iter().zip(moved) {
            if self.judge(verdict, file.name.as_ref(), "cannot be moved")? == Some(true) {
                kept.push(file);
            }
        }
        Ok(kept)
    }

    /// A file that has gone is passed over, and one with trouble is noted. A lost server ends the round.
    fn judge<T>(&mut self, outcome: io::Result<T>, file: &Path, trouble: &str) -> io::Result<Option<T>> {
        match outcome {
            Ok(found) => return Ok(Some(found)),
            Err(error) if is_lost(&error) => return Err(error),
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => self.note(file, format!("{trouble}: {error}")),
        }
        Ok(None)
    }

    /// `claims` is where the files lie, which is the port's own folder if they are taken in place.
    async fn hand_over(&mut self, claims: &Path, batch: Vec<Loaded>) -> Result<(), Halt> {
        let Pickup { files, folder, archive, .. } = self.port;
        // Or a power cut could bring back, under its old name, a file whose message is stored.
        files.sync(claims).await?;
        files.sync(folder).await?;
        let (taken, messages): (Vec<_>, Vec<_>) = batch.into_iter().map(|file| self.message(claims, file)).unzip();
        let (mut stored, mut refusal) = (vec![], None);
        for (file, outcome) in taken.into_iter().zip(self.intake.accept_all(messages).await) {
            match outcome {
                Ok(_) => stored.push(file),
                Err(refused) => refusal = refusal.or(Some(refused)),
            }
        }
        let disposals = stored.iter().map(|file| self.dispose(file, claims == folder));
        let (disposed, mut gone) = (join_all(disposals).await, vec![]);
        for (Taken { path, claim, .. }, disposed) in stored.into_iter().zip(disposed) {
            match disposed {
                Ok(()) => gone.push(claim),
                Err(error) => self.note(
                    path.strip_prefix(folder).unwrap_or(&path),
                    format!("was received, but cannot be removed or archived: {error}"),
                ),
            }
        }
        if let Some(archive) = archive {
            files.sync(archive).await?;
        }
        files.sync(claims).await?;
        gone.into_iter().for_each(|claim| self.intake.release(claim));
        if claims != folder {
            let _not_empty = files.remove_folder(claims).await;
        }
        refusal.map_or(Ok(()), |refusal| Err(Halt::Refused(refusal)))
    }

    fn message(&self, claims: &Path, file: Loaded) -> (Taken, Incoming) {
        let (Loaded { name, stamp, bytes, room }, folder) = (file, &self.port.folder);
        let place = if claims == folder {
            let mut checksum = flate2::Crc::new();
            checksum.update(&bytes);
            let modified = jiff::Timestamp::try_from(stamp.modified).unwrap_or_default();
            format!("{} {modified} {} {} {}", self.port.files.show(folder), stamp.size, stamp.identity, checksum.sum())
        } else {
            claims.file_name().unwrap_or_default().display().to_string()
        };
        let claim = format!("{place}/{}", name.as_encoded_bytes().escape_ascii());
        let payload = Payload {
            bytes: bytes.clone(),
            content_type: None,
            context: context_of_received(&folder.join(&name), stamp),
        };
        let incoming = Incoming { claim: Some(claim.clone()), ..Incoming::new(payload, room) };
        (Taken { path: claims.join(name), stamp, bytes, claim }, incoming)
    }

    /// Removes or archives a file. An archived file never replaces another, and one that has been replaced in its place
    /// is another message.
    async fn dispose(&self, file: &Taken, in_place: bool) -> io::Result<()> {
        let (files, path) = (&self.port.files, &file.path);
        let remove =
            async { if in_place { files.remove_unchanged(path, file.stamp).await } else { files.remove(path).await } };
        let Some(archive) = &self.port.archive else { return remove.await };
        if in_place && files.stamp(path).await? != file.stamp {
            return Ok(());
        }
        let (bytes, key) = (file.bytes.clone(), Uuid::new_v5(&Uuid::NAMESPACE_URL, file.claim.as_bytes()));
        let to = archive.join(path.file_name().unwrap_or_default());
        let moved = match files.rename(path, &to, Existing::Keep).await {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                files.rename(path, &with_suffix(&to, &short(key)), Existing::Replace).await
            }
            moved => moved,
        };
        if !moved.as_ref().is_err_and(|error| error.kind() == ErrorKind::CrossesDevices) {
            return moved;
        }
        let if_exists = IfExists::Suffix;
        let copy = Placement {
            files: files.clone(),
            path: to,
            bytes,
            key,
            if_exists,
            one_folder: true,
            name_is_unique: false,
        };
        copy.place(true).await.map_err(|error| io::Error::other(error.cause))?;
        remove.await
    }

    fn note(&mut self, file: impl AsRef<Path>, trouble: impl std::fmt::Display) {
        self.troubles.push(format!("{} {trouble}", self.port.files.show(&self.port.folder.join(file))));
    }

    fn summary(&self) -> Option<String> {
        const SHOWN: usize = 3;
        let shown = self.troubles[..self.troubles.len().min(SHOWN)].join("; ");
        match self.troubles.len() {
            0 => None,
            1..=SHOWN => Some(shown),
            all => Some(format!("{shown}; and {} more", all - SHOWN)),
        }
    }
}

impl From<io::Error> for Halt {
    fn from(error: io::Error) -> Halt {
        Halt::Failed(error)
    }
}
