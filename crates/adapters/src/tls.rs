//! TLS: whom adapters trust and what they present, and the certificates of a listener.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use arc_swap::ArcSwap;
use model::Setup;
use model::document::{Authentication, Secret};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use rustls_platform_verifier::Verifier;
use tokio::net::TcpStream;
use tokio::sync::OnceCell;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use x509_cert::der::Decode;

const RENEWAL_CHECK: Duration = Duration::from_secs(2);

/// A port's `ca` and `client_certificate`, in PEM. The system's roots are always trusted too.
#[derive(Clone, Default)]
pub(crate) struct Trust {
    pub ca: Option<String>,
    /// The chain and its key.
    pub identity: Option<(String, Secret)>,
    config: Arc<OnceCell<Arc<ClientConfig>>>,
}

impl Trust {
    pub fn new(ca: Option<&str>, client_certificate: Option<&str>, setup: &Setup) -> Trust {
        let find = |key: &str, name: &str| match setup.at(key).authentication(name)? {
            Authentication::Certificate { certificate, private_key } => {
                Some((certificate.clone(), private_key.clone()))
            }
            _ => setup.at(key).check(Err(format!("`{name}` must be a `certificate` authentication"))),
        };
        let ca = ca.and_then(|name| find("ca", name)).map(|(certificates, _)| certificates);
        let identity = client_certificate.and_then(|name| find("client_certificate", name)).and_then(|(chain, key)| {
            Some((
                chain,
                setup.at("client_certificate").check(key.ok_or("a client certificate needs its `private_key`"))?,
            ))
        });
        let trust = Trust { ca, identity, config: Arc::default() };
        if !trust.ca.as_deref().is_some_and(crate::is_unfilled) {
            setup.at("ca").check(trust.authorities());
        }
        if !trust
            .identity
            .as_ref()
            .is_some_and(|(chain, key)| crate::is_unfilled(chain) || crate::is_unfilled(key.expose()))
        {
            setup.at("client_certificate").check(trust.presented());
        }
        trust
    }

    pub fn is_default(&self) -> bool {
        self.ca.is_none() && self.identity.is_none()
    }

    /// The system's roots are read at the first call.
    pub async fn config(&self) -> Result<Arc<ClientConfig>, String> {
        static DEFAULT: OnceCell<Arc<ClientConfig>> = OnceCell::const_new();
        let load = || async {
            let trust = self.clone();
            tokio::task::spawn_blocking(move || trust.build().map(Arc::new)).await.map_err(|panic| panic.to_string())?
        };
        let config = if self.is_default() { &DEFAULT } else { &*self.config };
        config.get_or_try_init(load).await.cloned()
    }

    fn build(&self) -> Result<ClientConfig, String> {
        let verifier = Verifier::new_with_extra_roots(self.authorities()?, provider());
        let verifier = verifier.map_err(|error| format!("the root certificates cannot be read: {error}"))?;
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let builder = builder
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        Ok(match self.presented()? {
            Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
            None => builder.with_no_client_auth(),
        })
    }

    fn authorities(&self) -> Result<Vec<CertificateDer<'static>>, String> {
        self.ca.as_deref().map_or(Ok(vec![]), certificates_in)
    }

    fn presented(&self) -> Result<Option<CertifiedKey>, String> {
        let Some((chain, key)) = &self.identity else { return Ok(None) };
        let key = PrivateKeyDer::from_pem_slice(key.expose().as_bytes());
        let key = key.map_err(|_| "its `private_key` is no unencrypted key in PEM form")?;
        let certified = CertifiedKey::from_der(certificates_in(chain)?, key, &provider());
        certified.map(Some).map_err(|error| format!("its certificate cannot be used with its key: {error}"))
    }
}

fn certificates_in(text: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let read = CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>();
    read.ok().filter(|all| !all.is_empty()).ok_or("its `certificate` holds no certificate in PEM form".into())
}

/// A listener's PEM files.
#[derive(Debug, Clone, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TlsFiles {
    /// The server's certificate, and then any intermediate ones.
    pub certificate: PathBuf,
    pub key: PathBuf,
    /// With this, only clients with a certificate from one of these authorities can connect.
    pub client_ca: Option<PathBuf>,
}

pub struct ServerTls {
    files: TlsFiles,
    first_read: Versions,
    config: ArcSwap<ServerConfig>,
}

type Versions = Vec<Option<SystemTime>>;

impl ServerTls {
    pub fn load(files: &TlsFiles) -> Result<Arc<ServerTls>, String> {
        let first_read = files.versions();
        Ok(Arc::new(ServerTls { files: files.clone(), first_read, config: ArcSwap::from_pointee(files.read()?) }))
    }

    /// The connection, and the subject of the client's certificate as RFC 4514 writes it.
    pub(crate) async fn accept(&self, stream: TcpStream) -> io::Result<(TlsStream<TcpStream>, Option<String>)> {
        let stream = TlsAcceptor::from(self.config.load_full()).accept(stream).await?;
        let client = stream.get_ref().1.peer_certificates().and_then(<[_]>::first);
        let client = client.map(|der| x509_cert::Certificate::from_der(der)).transpose().map_err(io::Error::other)?;
        Ok((stream, client.map(|client| client.tbs_certificate.subject.to_string())))
    }

    /// Takes up renewed files. While they are unusable, as between the writing of two, the old ones stay in force.
    pub(crate) async fn keep_current(self: Arc<Self>) {
        let mut known = self.first_read.clone();
        loop {
            tokio::time::sleep(RENEWAL_CHECK).await;
            let (tls, before) = (self.clone(), known.clone());
            known = tokio::task::spawn_blocking(move || tls.renew(&before)).await.unwrap_or(known);
        }
    }

    fn renew(&self, known: &Versions) -> Versions {
        let found = self.files.versions();
        if found != *known {
            match self.files.read().map(|config| self.config.store(Arc::new(config))) {
                Ok(()) => tracing::info!("{} was read again", self.files.certificate.display()),
                Err(cause) => tracing::warn!("the old certificate stays in use: {cause}"),
            }
        }
        found
    }
}

impl TlsFiles {
    fn versions(&self) -> Versions {
        let paths = [&self.certificate, &self.key].into_iter().chain(&self.client_ca);
        paths.map(|path| path.metadata().and_then(|metadata| metadata.modified()).ok()).collect()
    }

    fn read(&self) -> Result<ServerConfig, String> {
        let clients = match &self.client_ca {
            None => WebPkiClientVerifier::no_client_auth(),
            Some(path) => {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(certificates(path)?);
                let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), provider()).build();
                verifier.map_err(|error| format!("{} cannot be used: {error}", path.display()))?
            }
        };
        let chain = certificates(&self.certificate)?;
        let key = PrivateKeyDer::from_pem_file(&self.key)
            .map_err(|error| unread(&self.key, "unencrypted private key", error))?;
        let builder = ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let config =
            builder.and_then(|builder| builder.with_client_cert_verifier(clients).with_single_cert(chain, key));
        config.map_err(|error| {
            format!("{} cannot be used with the key {}: {error}", self.certificate.display(), self.key.display())
        })
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, String> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let found = read.and_then(|all| if all.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(all) });
    found.map_err(|error| unread(path, "certificate", error))
}

/// A parser's own words could quote a line of a key.
fn unread(path: &Path, wanted: &str, error: pem::Error) -> String {
    match error {
        pem::Error::Io(error) => format!("{} cannot be read: {error}", path.display()),
        _ => format!("{} holds no {wanted} in PEM form", path.display()),
    }
}

fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::aws_lc_rs::default_provider())
}
