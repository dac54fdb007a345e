//! The `sftp` adapters: the file engine on an SSH server.

mod session;

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use model::Setup;
use model::adapter::{Kind, Receiver, Sender};
use russh_sftp::client::RawSftpSession;
use russh_sftp::client::error::Error;
use russh_sftp::protocol::{FileAttributes, FileType, OpenFlags, Packet, StatusCode};
use tokio::sync::Semaphore;
use uuid::Uuid;

use self::session::{Account, POSIX_RENAME, Session, SftpConfig};
use crate::file::{self, Claiming, Done, EntryKind, Existing, FileReceive, FileSend, Files, Stamp, remote_path};
use crate::remote::Shared;

/// The most that every server must take in one request.
const CHUNK: usize = 32_000;
/// Requests of one file that are under way at once, so that the round trip does not limit a transfer.
const WINDOW: usize = 64;
/// Servers limit the files that a session has open.
const OPERATIONS: usize = 16;

#[derive(Clone)]
struct Sftp(Arc<Site>);

struct Site {
    account: Account,
    session: Shared<Session>,
    turns: Semaphore,
}

pub(crate) fn receiver() -> Kind<dyn Receiver> {
    crate::parts::kind("sftp", file::CONTEXT, |(site, files, claiming): (SftpConfig, FileReceive, Claiming), setup| {
        file::inbox("sftp", Sftp::new(site, setup)?, files, claiming.in_place, setup)
    })
}

pub(crate) fn sender() -> Kind<dyn Sender> {
    crate::parts::kind("sftp", file::CONTEXT, |(site, files): (SftpConfig, FileSend), setup| {
        file::outbox(Sftp::new(site, setup)?, files, setup)
    })
}

impl Sftp {
    fn new(config: SftpConfig, setup: &Setup) -> Option<Sftp> {
        let account = Account::new(config, setup)?;
        Some(Sftp(Arc::new(Site { account, session: Shared::default(), turns: Semaphore::new(OPERATIONS) })))
    }

    /// Runs `work` with the session and the server's name for `path`.
    async fn at<T, Work: Future<Output = Result<T, Error>>>(
        &self,
        path: &Path,
        work: impl FnOnce(Arc<Session>, String) -> Work,
    ) -> io::Result<T> {
        let Site { account, session: shared, turns } = &*self.0;
        let session = shared.get(Session::is_alive, account.connect()).await;
        let session = session.map_err(|cause| io::Error::new(ErrorKind::NotConnected, cause))?;
        let _turn = turns.acquire().await;
        match work(session.clone(), name_of(path)).await {
            Ok(done) => Ok(done),
            Err(Error::Status(status)) => {
                let kind = match status.status_code {
                    StatusCode::NoSuchFile => ErrorKind::NotFound,
                    StatusCode::PermissionDenied => ErrorKind::PermissionDenied,
                    _ => ErrorKind::Other,
                };
                Err(io::Error::new(kind, format!("the server answered: {}", status.error_message)))
            }
            Err(error) => {
                shared.discard(&session).await;
                let cause = if matches!(error, Error::Timeout) { account.server.silence() } else { error.to_string() };
                Err(io::Error::new(ErrorKind::ConnectionAborted, format!("the connection was lost: {cause}")))
            }
        }
    }

    /// A server that only takes uploads will not say, and then its rename must refuse a name that is taken.
    async fn exists(&self, path: &Path) -> io::Result<bool> {
        match self.stamp(path).await {
            Err(error) if file::is_lost(&error) => Err(error),
            found => Ok(found.is_ok()),
        }
    }

    async fn plain_rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.at(from, |session, from| async move { session.sftp.rename(from, name_of(to)).await.map(drop) }).await
    }
}

impl Files for Sftp {
    fn show(&self, path: &Path) -> String {
        let path = remote_path(path);
        self.0.account.server.url(path.strip_prefix('/').map_or_else(|| format!("~/{path}"), Into::into))
    }

    fn enter(&self, folder: &Path) -> impl Done<()> {
        self.at(folder, move |session, _| async move {
            let mut missing = vec![];
            for folder in folder.ancestors().map(name_of) {
                match session.sftp.stat(&folder).await {
                    Err(Error::Status(status)) if status.status_code == StatusCode::NoSuchFile => missing.push(folder),
                    // A server may let files be put in a folder that it will not describe.
                    Ok(_) | Err(Error::Status(_)) => break,
                    Err(error) => return Err(error),
                }
            }
            for folder in missing.iter().rev() {
                // Another message may have made it meanwhile.
                if let Err(error) = session.sftp.mkdir(folder, FileAttributes::empty()).await {
                    session.sftp.stat(folder).await.map_err(|_| error)?;
                }
            }
            Ok(())
        })
    }

    fn list(&self, folder: &Path) -> impl Done<Vec<(OsString, Stamp)>> {
        self.at(folder, |session, folder| async move {
            let (handle, mut entries) = (session.sftp.opendir(folder).await?.handle, vec![]);
            let read = async {
                while let Some(page) = until_end(session.sftp.readdir(&handle).await)? {
                    let inside = page.files.into_iter().filter(|file| file::is_plain_name(&file.filename));
                    entries.extend(inside.map(|file| (file.filename.into(), stamp(&file.attrs))));
                }
                Ok(entries)
            };
            close(&session.sftp, &handle, read.await).await
        })
    }

    fn stamp(&self, path: &Path) -> impl Done<Stamp> {
        self.at(path, |session, path| async move { Ok(stamp(&session.sftp.lstat(path).await?.attrs)) })
    }

    fn read(&self, path: &Path, size: u64) -> impl Done<Bytes> {
        self.at(path, move |session, path| async move {
            let sftp = &session.sftp;
            let handle = &sftp.open(path, OpenFlags::READ, FileAttributes::empty()).await?.handle;
            // A server may answer with less than was asked for, anywhere.
            let chunk = |start: u64| async move {
                let (mut bytes, wanted) = (vec![], CHUNK.min((size + 1 - start) as usize));
                while bytes.len() < wanted {
                    let more = sftp.read(handle, start + bytes.len() as u64, (wanted - bytes.len()) as u32).await;
                    let Some(more) = until_end(more)?.filter(|more| !more.data.is_empty()) else { break };
                    bytes.extend_from_slice(&more.data);
                }
                Ok(bytes)
            };
            let read = stream::iter((0..=size).step_by(CHUNK)).map(chunk).buffered(WINDOW).try_concat().await;
            close(sftp, handle, read.map(Bytes::from)).await
        })
    }

    fn write(&self, path: &Path, bytes: Bytes, _: Uuid) -> impl Done<()> {
        self.at(path, |session, path| async move {
            let (sftp, flags) = (&session.sftp, OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::TRUNCATE);
            let handle = &sftp.open(path, flags, FileAttributes::empty()).await?.handle;
            let chunk =
                |start: usize| sftp.write(handle, start as u64, bytes[start..bytes.len().min(start + CHUNK)].to_vec());
            let chunks = stream::iter((0..bytes.len()).step_by(CHUNK)).map(chunk).buffered(WINDOW);
            let mut written = chunks.map_ok(drop).try_collect().await;
            if written.is_ok() && session.syncs {
                written = sftp.fsync(handle).await.map(drop);
            }
            close(sftp, handle, written).await
        })
    }

    /// By the standard, a rename fails if the name is taken, and does not say why. Some servers replace the file.
    async fn rename(&self, from: &Path, to: &Path, existing: Existing) -> io::Result<()> {
        if existing == Existing::Keep {
            let _reserved = file::reserve_name(to).await;
            return if self.exists(to).await? {
                Err(ErrorKind::AlreadyExists.into())
            } else {
                self.plain_rename(from, to).await
            };
        }
        let in_one_step = self.at(from, |session, from| async move {
            if !session.replaces {
                return Ok(false);
            }
            let text = |text: String| [&(text.len() as u32).to_be_bytes(), text.as_bytes()].concat();
            match session.sftp.extended(POSIX_RENAME, [text(from), text(name_of(to))].concat()).await? {
                Packet::Status(status) if status.status_code == StatusCode::Ok => Ok(true),
                Packet::Status(status) => Err(status.into()),
                _ => Err(Error::UnexpectedPacket),
            }
        });
        if in_one_step.await? {
            return Ok(());
        }
        match self.plain_rename(from, to).await {
            Err(_) if self.exists(from).await? && self.exists(to).await? => {
                self.remove(to).await?;
                self.plain_rename(from, to).await
            }
            renamed => renamed,
        }
    }

    fn remove(&self, path: &Path) -> impl Done<()> {
        self.at(path, |session, path| async move { session.sftp.remove(path).await.map(drop) })
    }

    fn remove_folder(&self, folder: &Path) -> impl Done<()> {
        self.at(folder, |session, folder| async move { session.sftp.rmdir(folder).await.map(drop) })
    }
}

/// A server may report a failed write only when the file is closed.
async fn close<T>(sftp: &RawSftpSession, handle: &str, outcome: Result<T, Error>) -> Result<T, Error> {
    if matches!(outcome, Ok(_) | Err(Error::Status(_))) {
        let closed = sftp.close(handle).await;
        return outcome.and_then(|done| closed.map(|_| done));
    }
    outcome
}

fn until_end<T>(answer: Result<T, Error>) -> Result<Option<T>, Error> {
    match answer {
        Err(Error::Status(status)) if status.status_code == StatusCode::Eof => Ok(None),
        answer => answer.map(Some),
    }
}

fn name_of(path: &Path) -> String {
    Some(remote_path(path)).filter(|name| !name.is_empty()).unwrap_or(".".into())
}

fn stamp(attributes: &FileAttributes) -> Stamp {
    let kind = match attributes.file_type() {
        FileType::Dir => EntryKind::Folder,
        // Some servers state no type for a plain file.
        _ if attributes.permissions.unwrap_or(0) & 0o170000 == 0 => EntryKind::File,
        FileType::File => EntryKind::File,
        _ => EntryKind::Other,
    };
    let modified = UNIX_EPOCH + Duration::from_secs(attributes.mtime.unwrap_or(0).into());
    Stamp { kind, size: attributes.size.unwrap_or(0), modified, identity: 0 }
}
