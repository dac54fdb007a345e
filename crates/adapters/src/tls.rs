//! TLS: the one client config that every adapter uses, and the certificates of a listener.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use arc_swap::ArcSwap;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::net::TcpStream;
use tokio::sync::OnceCell;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;
use x509_cert::der::Decode;

const RENEWAL_CHECK: Duration = Duration::from_secs(2);

/// Verifies servers against the system's roots, which are read at the first call.
pub(crate) async fn client_config() -> Result<Arc<ClientConfig>, String> {
    static CONFIG: OnceCell<Arc<ClientConfig>> = OnceCell::const_new();
    let build = || -> Result<_, rustls::Error> {
        let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        Ok(builder.with_platform_verifier()?.with_no_client_auth())
    };
    let load = || async {
        let loaded = tokio::task::spawn_blocking(build).await.map_err(|panic| panic.to_string())?;
        loaded.map(Arc::new).map_err(|error| format!("the system's root certificates cannot be read: {error}"))
    };
    CONFIG.get_or_try_init(load).await.cloned()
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
