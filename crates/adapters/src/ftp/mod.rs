//! The `ftp` adapters: the file engine on an FTP server, in passive mode.

mod session;

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use model::Setup;
use model::adapter::{BoxFuture, Kind, Receiver, Sender};
use schemars::JsonSchema;
use serde::Deserialize;
use uuid::Uuid;

use self::session::Session;
use crate::file::{self, Claiming, Done, EntryKind, Existing, FileReceive, FileSend, Files, Stamp, remote_path};
use crate::remote::{Encryption, Pool, Protocol, Server, ServerConfig};

/// Files on an FTP server, with TLS.
#[derive(Deserialize, JsonSchema)]
struct FtpConfig {
    /// The most connections that the port opens.
    #[serde(default = "default_connections")]
    connections: std::num::NonZeroU8,
}

const FTP: Protocol =
    Protocol { scheme: "ftp", ports: &[(Encryption::Starttls, 21), (Encryption::Tls, 990), (Encryption::None, 21)] };

#[derive(Clone)]
struct Ftp(Arc<Site>);

struct Site {
    server: Server,
    pool: Pool<Session>,
    connections: usize,
}

pub(crate) fn receiver() -> Kind<dyn Receiver> {
    type Config = (ServerConfig, FtpConfig, FileReceive, Claiming);
    crate::parts::kind("ftp", file::CONTEXT, |(server, ftp, files, claiming): Config, setup| {
        file::inbox("ftp", Ftp::new(server, ftp, setup)?, files, claiming.in_place, setup)
    })
}

pub(crate) fn sender() -> Kind<dyn Sender> {
    crate::parts::kind("ftp", file::CONTEXT, |(server, ftp, files): (ServerConfig, FtpConfig, FileSend), setup| {
        file::outbox(Ftp::new(server, ftp, setup)?, files, setup)
    })
}

impl Ftp {
    fn new(server: ServerConfig, config: FtpConfig, setup: &Setup) -> Option<Ftp> {
        let (server, connections) = (Server::new(server, &FTP, setup)?, config.connections.get().into());
        Some(Ftp(Arc::new(Site { server, pool: Pool::new(connections), connections })))
    }

    /// Runs `work` with a session and the server's name for `path`.
    async fn at<T>(
        &self,
        path: &Path,
        work: impl for<'a> FnOnce(&'a mut Session, String) -> BoxFuture<'a, io::Result<T>>,
    ) -> io::Result<T> {
        let session = self.0.pool.lease(Session::tested, Session::connect(&self.0.server)).await;
        let mut session = session.map_err(|cause| io::Error::new(ErrorKind::NotConnected, cause))?;
        let name = session.name_of(path);
        let outcome = work(&mut session, name).await;
        if !outcome.as_ref().is_err_and(file::is_lost) && session.is_in_step() {
            session.give_back();
        }
        outcome
    }
}

impl Files for Ftp {
    fn show(&self, path: &Path) -> String {
        self.0.server.url(remote_path(path))
    }

    fn enter(&self, folder: &Path) -> impl Done<()> {
        self.at(folder, |session, folder| Box::pin(session.make_folder(folder)))
    }

    /// A listing has times to the minute at best, which would neither order files nor show that one was replaced.
    async fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, Stamp)>> {
        let listed = self.at(folder, |session, folder| Box::pin(session.list(folder))).await?;
        let dated = stream::iter(listed).map(|(name, mut stamp): (String, Stamp)| async move {
            if stamp.kind == EntryKind::File {
                stamp.modified = self.at(&folder.join(&name), |session, path| Box::pin(session.modified(path))).await?;
            }
            Ok((name.into(), stamp))
        });
        let dated: Vec<io::Result<_>> = dated.buffered(self.0.connections).collect().await;
        dated.into_iter().collect()
    }

    fn stamp(&self, path: &Path) -> impl Done<Stamp> {
        self.at(path, |session, path| Box::pin(session.stamp(path)))
    }

    fn read(&self, path: &Path, size: u64) -> impl Done<Bytes> {
        self.at(path, move |session, path| Box::pin(session.read(path, size)))
    }

    fn write(&self, path: &Path, bytes: Bytes, _: Uuid) -> impl Done<()> {
        self.at(path, |session, path| Box::pin(session.write(path, bytes)))
    }

    async fn rename(&self, from: &Path, to: &Path, existing: Existing) -> io::Result<()> {
        let (_reserved, to) = (file::reserve_name(to).await, to.to_owned());
        self.at(from, |session, from| Box::pin(session.rename(from, session.name_of(&to), existing))).await
    }

    async fn rename_contested(&self, from: &Path, to: &Path) -> io::Result<()> {
        let name = to.file_name().unwrap_or_default().to_ascii_lowercase();
        let lock =
            to.with_file_name(format!(".wharf-{}.lock", Uuid::new_v5(&Uuid::NAMESPACE_URL, name.as_encoded_bytes())));
        let (_reserved, to) = (file::reserve_name(to).await, to.to_owned());
        let rename = self.at(from, |session, from| {
            Box::pin(async move {
                let (lock, to) = (session.name_of(&lock), session.name_of(&to));
                let is_locked = session.lock(&lock).await?;
                let renamed = session.rename(from, to, Existing::Keep).await;
                if is_locked && !renamed.as_ref().is_err_and(file::is_lost) {
                    // One that stays only delays the next file of this name.
                    let _stays = session.unlock(lock).await;
                }
                renamed
            })
        });
        rename.await
    }

    fn remove(&self, path: &Path) -> impl Done<()> {
        self.at(path, |session, path| Box::pin(session.remove(path)))
    }

    fn remove_folder(&self, folder: &Path) -> impl Done<()> {
        self.at(folder, |session, folder| Box::pin(session.remove_folder(folder)))
    }
}

fn default_connections() -> std::num::NonZeroU8 {
    std::num::NonZeroU8::MIN.saturating_add(3)
}
