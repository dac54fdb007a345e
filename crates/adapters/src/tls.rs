//! The one TLS client config that every adapter uses.

use std::sync::Arc;

use rustls::ClientConfig;
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::sync::OnceCell;

/// Verifies servers against the system's roots, which are read at the first call.
pub(crate) async fn client_config() -> Result<Arc<ClientConfig>, String> {
    static CONFIG: OnceCell<Arc<ClientConfig>> = OnceCell::const_new();
    let load = || async {
        let loaded = tokio::task::spawn_blocking(build).await.map_err(|panic| panic.to_string())?;
        loaded.map(Arc::new).map_err(|error| format!("the system's root certificates cannot be read: {error}"))
    };
    CONFIG.get_or_try_init(load).await.cloned()
}

fn build() -> Result<ClientConfig, rustls::Error> {
    let builder = ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    Ok(builder.with_safe_default_protocol_versions()?.with_platform_verifier()?.with_no_client_auth())
}
