//! Logging in to an SSH server whose key is known.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use expr::Place;
use model::Setup;
use model::document::{Authentication, Period, Secret};
use russh::client::{self, Handle, KeyboardInteractiveAuthResponse as Prompted};
use russh::keys::ssh_key::Fingerprint;
use russh::keys::{Algorithm, HashAlg, PrivateKey, PrivateKeyWithHashAlg, PublicKey, PublicKeyOrCertificate};
use russh_sftp::client::RawSftpSession;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::OnceCell;

use crate::remote::{Encryption, Protocol, Server, ServerConfig, default_timeout};

pub(super) const POSIX_RENAME: &str = "posix-rename@openssh.com";
const SSH: Protocol = Protocol { scheme: "sftp", ports: &[(Encryption::None, 22)] };

/// Files on an SFTP server.
#[derive(Deserialize, JsonSchema)]
pub(super) struct SftpConfig {
    /// The server's name or address.
    host: String,
    /// The default is 22.
    port: Option<u16>,
    /// The server's key, as `ssh-keyscan` prints it, or its fingerprint, as `SHA256:…`. One on each line, if there are several.
    host_key: String,
    /// A `basic` or `ssh_key` authentication to log in with.
    authentication: String,
    /// The longest wait for the server.
    #[serde(default = "default_timeout")]
    timeout: Period,
}

pub(super) struct Account {
    pub server: Server,
    host_keys: Vec<HostKey>,
    username: String,
    proof: Proof,
}

pub(super) struct Session {
    pub sftp: RawSftpSession,
    /// Whether the server can sync a file, and rename one over another.
    pub syncs: bool,
    pub replaces: bool,
    ssh: Handle<Guard>,
}

enum Proof {
    Password(Secret),
    /// It is read at the first login, since a passphrase is slow on purpose.
    Key {
        text: Secret,
        passphrase: Option<Secret>,
        read: OnceCell<Arc<PrivateKey>>,
    },
}

#[derive(Clone)]
struct HostKey {
    fingerprint: Fingerprint,
    algorithm: Option<Algorithm>,
}

struct Guard(Vec<HostKey>);

type Failure = Box<dyn Error + Send + Sync>;

impl Account {
    pub fn new(config: SftpConfig, setup: &Setup) -> Option<Account> {
        let SftpConfig { host, port, host_key, authentication: name, timeout } = config;
        let plain = ServerConfig {
            host,
            port,
            timeout,
            encryption: None,
            authentication: None,
            ca: None,
            client_certificate: None,
        };
        let server = Server::new(plain, &SSH, setup);
        let (at_key, at_login) = (setup.at("host_key"), setup.at("authentication"));
        let host_keys = at_key.fixed(&host_key, Place::Setting).and_then(|text| at_key.check(parse_host_keys(&text)));
        let (username, proof) = match at_login.authentication(&name)?.clone() {
            Authentication::Basic { username, password } => (username, Proof::Password(password)),
            Authentication::SshKey { username, private_key, passphrase } => {
                (username, Proof::Key { text: private_key, passphrase, read: OnceCell::new() })
            }
            _ => return at_login.check(Err(format!("`{name}` must be a `basic` or `ssh_key` authentication"))),
        };
        Some(Account { server: server?, host_keys: host_keys?, username: username.0, proof })
    }

    pub async fn connect(&self) -> Result<Session, String> {
        self.server.connect(async { self.open().await.map_err(|error| error.to_string()) }).await
    }

    async fn open(&self) -> Result<Session, Failure> {
        let mut config = client::Config::default();
        config.keepalive_interval = Some(Duration::from_secs(20));
        // A server has a key of each type, and shows the one of the type that is asked for first.
        let family =
            |algorithm: &Algorithm| if algorithm.clone().is_rsa() { "rsa".into() } else { algorithm.to_string() };
        let known: Vec<_> = self.host_keys.iter().filter_map(|key| key.algorithm.as_ref()).map(family).collect();
        config.preferred.key.to_mut().sort_by_key(|algorithm| !known.contains(&family(algorithm)));
        let mut ssh =
            client::connect_stream(config.into(), self.server.dial().await?, Guard(self.host_keys.clone())).await?;
        if !self.log_in(&mut ssh).await? {
            let proof = if matches!(self.proof, Proof::Password(_)) { "password" } else { "key" };
            return Err(format!("the user name or {proof} of {} was refused", self.username).into());
        }
        let channel = ssh.channel_open_session().await?;
        channel.request_subsystem(true, "sftp").await?;
        let sftp = RawSftpSession::new(channel.into_stream());
        sftp.set_timeout(self.server.timeout.0.as_secs().max(1));
        let offered = sftp.init().await?.extensions;
        Ok(Session {
            sftp,
            syncs: offered.contains_key("fsync@openssh.com"),
            replaces: offered.contains_key(POSIX_RENAME),
            ssh,
        })
    }

    async fn log_in(&self, ssh: &mut Handle<Guard>) -> Result<bool, Failure> {
        let user = &self.username;
        let password = match &self.proof {
            Proof::Password(password) => password.expose(),
            Proof::Key { text, passphrase, read } => {
                let key = read.get_or_try_init(|| read_key(text.clone(), passphrase.clone())).await?.clone();
                let hash = if key.algorithm().is_rsa() { ssh.best_supported_rsa_hash().await?.flatten() } else { None };
                return Ok(ssh.authenticate_publickey(user, PrivateKeyWithHashAlg::new(key, hash)).await?.success());
            }
        };
        match ssh.authenticate_password(user, password).await? {
            client::AuthResult::Success => return Ok(true),
            client::AuthResult::Failure { remaining_methods, .. }
                if remaining_methods.contains(&russh::MethodKind::Password) =>
            {
                return Ok(false);
            }
            _ => {}
        }
        // Some servers take a password only as the answer to a prompt, after which may come a round with no prompt.
        let mut state = ssh.authenticate_keyboard_interactive_start(user, None).await?;
        for _ in 0..3 {
            let Prompted::InfoRequest { prompts, .. } = &state else { break };
            state = ssh.authenticate_keyboard_interactive_respond(vec![password.into(); prompts.len()]).await?;
        }
        Ok(matches!(state, Prompted::Success))
    }
}

impl Session {
    pub fn is_alive(&self) -> bool {
        !self.ssh.is_closed()
    }
}

impl client::Handler for Guard {
    type Error = Failure;

    async fn check_server_key(&mut self, shown: &PublicKeyOrCertificate) -> Result<bool, Failure> {
        let PublicKeyOrCertificate::PublicKey { key, .. } = shown else { return Ok(false) };
        let fingerprint = key.fingerprint(HashAlg::Sha256);
        if self.0.iter().any(|known| known.fingerprint == fingerprint) {
            return Ok(true);
        }
        Err(format!("its host key is {} {fingerprint}, which is not the port's `host_key`", key.algorithm()).into())
    }
}

async fn read_key(text: Secret, passphrase: Option<Secret>) -> Result<Arc<PrivateKey>, Failure> {
    let read = move || russh::keys::decode_secret_key(text.expose(), passphrase.as_ref().map(Secret::expose));
    let key = tokio::task::spawn_blocking(read).await?;
    Ok(Arc::new(
        key.map_err(|error| format!("the `private_key` cannot be read; check it and its `passphrase`: {error}"))?,
    ))
}

/// Host names, sizes and comments around a key are passed over, so that the lines of the usual tools can be pasted.
fn parse_host_keys(text: &str) -> Result<Vec<HostKey>, String> {
    let parse = |line: &str| {
        let words: Vec<_> = line.split_whitespace().collect();
        let whole = words.windows(2).find_map(|pair| PublicKey::from_openssh(&pair.join(" ")).ok());
        let whole = whole
            .map(|key| HostKey { fingerprint: key.fingerprint(HashAlg::Sha256), algorithm: Some(key.algorithm()) });
        let fingerprint = words.iter().find_map(|word| word.trim_end_matches('=').parse().ok());
        whole.or(fingerprint.map(|fingerprint| HostKey { fingerprint, algorithm: None }))
    };
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let keys = lines.map(parse).collect::<Option<Vec<_>>>().filter(|keys| !keys.is_empty());
    keys.ok_or(
        "a host key is written like `ssh-ed25519 AAAA…` or `SHA256:…`; `ssh-keyscan HOST` prints a server's".into(),
    )
}
