//! One control connection, and the commands that the file engine needs.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use rustls::client::Resumption;
use suppaftp::list::ListParser;
use suppaftp::tokio::{AsyncRustlsConnector, AsyncRustlsFtpStream};
use suppaftp::types::FileType;
use suppaftp::{FtpError, FtpResult, Mode, Status};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::file::{EntryKind, Existing, Stamp, is_plain_name, remote_path};
use crate::remote::{Encryption, Server};

/// The `timeout` holds for each piece of a transfer.
const PIECE: usize = 256 << 10;

pub(super) struct Session {
    ftp: AsyncRustlsFtpStream,
    /// Where the login started.
    home: String,
    timeout: Duration,
    /// Whether a transfer was left unfinished, so that its reply may still come.
    in_transfer: bool,
    /// Whether `SIZE` has worked. A server that forbids it answers as if no file were there.
    tells_sizes: bool,
}

impl Session {
    pub async fn connect(server: &Server) -> Result<Session, String> {
        let describe = |error| match error {
            FtpError::SecureError(cause) => Server::failed_handshake(cause),
            error => convert(error).to_string(),
        };
        let steps = async {
            let stream = server.dial().await?;
            let peer = stream.peer_addr().map_err(|error| error.to_string())?.ip();
            let ftp = match server.encryption {
                Encryption::Tls => {
                    let secured = AsyncRustlsFtpStream::connect_secure_implicit_with_stream(
                        stream,
                        connector(server).await?,
                        &server.host,
                    );
                    secured.await.map_err(describe)?
                }
                Encryption::Starttls => {
                    let plain = AsyncRustlsFtpStream::connect_with_stream(stream).await.map_err(describe)?;
                    let secured = plain.into_secure(connector(server).await?, &server.host).await;
                    secured.map_err(|error| format!("AUTH TLS failed: {}", describe(error)))?
                }
                Encryption::None => AsyncRustlsFtpStream::connect_with_stream(stream).await.map_err(describe)?,
            };
            // The address that a server names for data is wrong behind NAT, and could be anybody's.
            let mut ftp = ftp.passive_stream_builder(move |named| {
                Box::pin(async move {
                    let stream = TcpStream::connect((peer, named.port())).await;
                    stream
                        .and_then(|stream| stream.set_nodelay(true).map(|()| stream))
                        .map_err(FtpError::ConnectionError)
                })
            });
            ftp.set_mode(if peer.is_ipv6() { Mode::ExtendedPassive } else { Mode::Passive });
            let login = server
                .login
                .as_ref()
                .map_or(("anonymous", "wharf@"), |login| (&login.username, login.password.expose()));
            ftp.login(login.0, login.1).await.map_err(|error| match error {
                FtpError::UnexpectedResponse(_) if is_final(&error) => server.refused_login(convert(error)),
                error => describe(error),
            })?;
            if server.encryption == Encryption::Tls {
                for command in ["PBSZ 0", "PROT P"] {
                    ftp.custom_command(command, &[Status::CommandOk]).await.map_err(describe)?;
                }
            }
            let _always_on = ftp.opts("UTF8", Some("ON")).await;
            ftp.transfer_type(FileType::Binary).await.map_err(describe)?;
            let home = ftp.pwd().await.map_err(describe)?;
            Ok(Session { ftp, home, timeout: server.timeout.0, in_transfer: false, tells_sizes: false })
        };
        server.connect(steps).await
    }

    pub async fn tested(mut self) -> Option<Session> {
        within(self.timeout, self.ftp.noop()).await.ok().map(|()| self)
    }

    pub fn is_in_step(&self) -> bool {
        !self.in_transfer
    }

    /// In full, since the session's own folder changes.
    pub fn name_of(&self, path: &Path) -> String {
        remote_path(&Path::new(&self.home).join(path).components().collect::<std::path::PathBuf>())
    }

    pub async fn make_folder(&mut self, folder: String) -> io::Result<()> {
        let mut missing = vec![];
        for folder in Path::new(&folder).ancestors().map(remote_path) {
            if refusal(within(self.timeout, self.ftp.cwd(&folder)).await)?.is_none() {
                break;
            }
            missing.push(folder);
        }
        for folder in missing.iter().rev() {
            // Another message may have made it meanwhile.
            if let Some(error) = refusal(within(self.timeout, self.ftp.mkdir(folder)).await)? {
                within(self.timeout, self.ftp.cwd(folder)).await.map_err(|_| error)?;
            }
        }
        Ok(())
    }

    pub async fn list(&mut self, folder: String) -> io::Result<Vec<(String, Stamp)>> {
        // As an argument, the folder's name would be read as a pattern.
        within(self.timeout, self.ftp.cwd(folder)).await?;
        let lines = within(self.timeout, self.ftp.list(Some("-a"))).await?;
        let entry = |line: &String| {
            let unknown = |_| {
                io::Error::other(format!("the server lists files in a form that is not known: {}", expr::quote(line)))
            };
            let file = ListParser::parse_posix(line).or_else(|_| ListParser::parse_dos(line)).map_err(unknown)?;
            let kind = match (file.is_directory(), file.is_file()) {
                (true, _) => EntryKind::Folder,
                (_, true) => EntryKind::File,
                _ => EntryKind::Other,
            };
            Ok((
                file.name().to_owned(),
                Stamp { kind, size: file.size() as u64, modified: file.modified(), identity: 0 },
            ))
        };
        // Pipes, sockets and devices, and the line that sums up.
        let is_entry = |line: &&String| !line.starts_with(['p', 's', 'b', 'c', 't']) && !line.trim().is_empty();
        let mut entries = lines.iter().filter(is_entry).map(entry).collect::<io::Result<Vec<_>>>()?;
        entries.retain(|(name, _)| is_plain_name(name));
        Ok(entries)
    }

    /// The start of 1970 if the server does not tell.
    pub async fn modified(&mut self, path: String) -> io::Result<SystemTime> {
        match within(self.timeout, self.ftp.mdtm(path)).await {
            Ok(time) => Ok(jiff::tz::Offset::UTC
                .to_timestamp(time)
                .ok()
                .and_then(|time| time.try_into().ok())
                .unwrap_or(UNIX_EPOCH)),
            failed => refusal(failed).map(|_| UNIX_EPOCH),
        }
    }

    pub async fn stamp(&mut self, path: String) -> io::Result<Stamp> {
        let size =
            self.size(&path).await?.ok_or_else(|| io::Error::new(ErrorKind::NotFound, "there is no such file"))?;
        Ok(Stamp { kind: EntryKind::File, size, modified: self.modified(path).await?, identity: 0 })
    }

    pub async fn read(&mut self, path: String, size: u64) -> io::Result<Bytes> {
        let mut transfer = match within(self.timeout, self.ftp.retr_as_stream(&path)).await {
            Ok(transfer) => transfer,
            Err(error) => return Err(self.explain(error, &path).await),
        };
        self.in_transfer = true;
        let mut bytes = Vec::with_capacity(size as usize + 1);
        while within(self.timeout, async { transfer.read_buf(&mut bytes).await.map_err(FtpError::ConnectionError) })
            .await?
            > 0
        {
            if bytes.len() as u64 > size {
                return Ok(bytes.into());
            }
        }
        within(self.timeout, transfer.finish()).await?;
        self.in_transfer = false;
        Ok(bytes.into())
    }

    pub async fn write(&mut self, path: String, bytes: Bytes) -> io::Result<()> {
        let mut transfer = within(self.timeout, self.ftp.put_with_stream(&path)).await?;
        self.in_transfer = true;
        for piece in bytes.chunks(PIECE) {
            within(self.timeout, async { transfer.write_all(piece).await.map_err(FtpError::ConnectionError) }).await?;
        }
        within(self.timeout, transfer.finish()).await?;
        self.in_transfer = false;
        // To a server, a data connection that breaks can look like the end of the file.
        match self.size(&path).await? {
            Some(size) if size != bytes.len() as u64 => {
                Err(io::Error::other(format!("only {size} bytes of it arrived")))
            }
            _ => Ok(()),
        }
    }

    /// Some servers replace a file that has the name, and others refuse.
    pub async fn rename(&mut self, from: String, to: String, existing: Existing) -> io::Result<()> {
        if existing == Existing::Keep && self.exists(&to).await? {
            return Err(ErrorKind::AlreadyExists.into());
        }
        let Some(error) = refusal(within(self.timeout, self.ftp.rename(&from, &to)).await)? else { return Ok(()) };
        if existing == Existing::Keep || !self.exists(&from).await? || !self.exists(&to).await? {
            return Err(self.explain(error, &from).await);
        }
        self.remove(to.clone()).await?;
        within(self.timeout, self.ftp.rename(from, to)).await
    }

    /// Making a folder is the one thing that FTP does only if the name is free. Returns whether the folder is ours to
    /// remove, which it is not on a server that forbids making it.
    pub async fn lock(&mut self, folder: &str) -> io::Result<bool> {
        let (began, mut was_missing) = (Instant::now(), false);
        while refusal(within(self.timeout, self.ftp.mkdir(folder)).await)?.is_some() {
            let is_missing = refusal(within(self.timeout, self.ftp.cwd(folder)).await)?.is_some();
            // Its holder may have let go between the two commands.
            if std::mem::replace(&mut was_missing, is_missing) && is_missing {
                return Ok(false);
            }
            if !is_missing {
                within(self.timeout, self.ftp.cwd(&self.home)).await?;
                // Its holder has died.
                if began.elapsed() > self.timeout {
                    break;
                }
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        }
        Ok(true)
    }

    pub async fn unlock(&mut self, folder: String) -> io::Result<()> {
        within(self.timeout, self.ftp.rmdir(folder)).await
    }

    pub async fn remove(&mut self, path: String) -> io::Result<()> {
        within(self.timeout, self.ftp.rm(path)).await
    }

    pub async fn remove_folder(&mut self, folder: String) -> io::Result<()> {
        // Windows keeps a folder that a session is in.
        within(self.timeout, self.ftp.cwd(&self.home)).await?;
        within(self.timeout, self.ftp.rmdir(folder)).await
    }

    /// `None` if there is no such file.
    async fn size(&mut self, path: &str) -> io::Result<Option<u64>> {
        match within(self.timeout, self.ftp.size(path)).await {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(None),
            size => size.map(|size| Some(size as u64)).inspect(|_| self.tells_sizes = true),
        }
    }

    async fn exists(&mut self, path: &str) -> io::Result<bool> {
        let size = self.size(path).await?;
        if self.tells_sizes {
            return Ok(size.is_some());
        }
        // The first half of a rename, which any other command cancels.
        let asked = self.ftp.custom_command(format!("RNFR {path}"), &[Status::RequestFilePending]);
        Ok(refusal(within(self.timeout, asked).await)?.is_none())
    }

    /// One code stands both for a file that is missing and for one that is forbidden.
    async fn explain(&mut self, error: io::Error, path: &str) -> io::Error {
        let is_missing = error.kind() == ErrorKind::PermissionDenied && matches!(self.exists(path).await, Ok(false));
        if is_missing { io::Error::new(ErrorKind::NotFound, error) } else { error }
    }
}

/// Servers demand that data connections resume the TLS session of their own control connection.
async fn connector(server: &Server) -> Result<AsyncRustlsConnector, String> {
    let mut config = Arc::unwrap_or_clone(server.trust.config().await?);
    config.resumption = Resumption::default();
    Ok(tokio_rustls::TlsConnector::from(Arc::new(config)).into())
}

async fn within<T>(timeout: Duration, exchange: impl Future<Output = FtpResult<T>>) -> io::Result<T> {
    let silence = |_| io::Error::new(ErrorKind::ConnectionAborted, "there was no answer within the `timeout`");
    tokio::time::timeout(timeout, exchange).await.map_err(silence)?.map_err(convert)
}

/// Tells the server's no from the loss of the server.
fn refusal<T>(outcome: io::Result<T>) -> io::Result<Option<io::Error>> {
    match outcome {
        Err(error) if crate::file::is_lost(&error) => Err(error),
        outcome => Ok(outcome.err()),
    }
}

fn is_final(error: &FtpError) -> bool {
    matches!(error, FtpError::UnexpectedResponse(response) if response.body.starts_with(b"5"))
}

fn convert(error: FtpError) -> io::Error {
    let FtpError::UnexpectedResponse(response) = &error else {
        return io::Error::new(ErrorKind::ConnectionAborted, error);
    };
    let kind = match response.body.as_slice() {
        [b'5', b'5', b'0', ..] => ErrorKind::PermissionDenied,
        [b'4' | b'5', b'2', ..] | [..=b'3', ..] => ErrorKind::ConnectionAborted,
        _ => ErrorKind::Other,
    };
    io::Error::new(kind, format!("the server answered {}", String::from_utf8_lossy(&response.body).trim()))
}
