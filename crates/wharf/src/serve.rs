//! `wharf serve`: wires the bus to its listeners, and drains it when told to stop.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use bus::{Bus, Save, Settings};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::config::Config;
use crate::source::{Source, Unset};

pub struct Server {
    pub admin_address: SocketAddr,
    pub http_address: SocketAddr,
    bus: Bus,
    http: tokio::task::JoinHandle<()>,
    stopping: CancellationToken,
    drain_timeout: Duration,
}

pub async fn run(config: Config) -> Result<()> {
    let stop = stop_signal()?;
    let server = Server::start(&config).await?;
    tracing::info!(
        "the admin API is on http://{}, and HTTP ports are on http://{}",
        server.admin_address,
        server.http_address
    );
    if config.admin_token.is_none() {
        tracing::warn!("the admin API refuses every call, because WHARF_ADMIN_TOKEN is not set");
    }
    stop.await;
    server.stop().await;
    Ok(())
}

impl Server {
    /// When it returns, the ports are listening.
    pub async fn start(config: &Config) -> Result<Server> {
        let sources = config.apply.iter().map(|path| Source::read(path, Unset::Refuse)).collect::<Result<Vec<_>>>()?;
        let secret_key = std::env::var("WHARF_SECRET_KEY")
            .ok()
            .map(|digits| digits.parse())
            .transpose()
            .context("WHARF_SECRET_KEY")?;
        let (catalogue, http_ports) = config.adapters();
        let settings = Settings {
            data_dir: config.data_dir.clone(),
            secret_key,
            catalogue,
            limits: config.limits.clone(),
            retention: config.retention,
        };
        let bus = Bus::open(settings).await?;
        let (admin, http) = (
            listen(&config.admin_listen, "--admin-listen").await?,
            listen(&config.http_listen, "--http-listen").await?,
        );
        for source in sources {
            match bus
                .save(Save { document: source.complete()?.clone(), based_on: None, author: "--apply".into() })
                .await
            {
                Err(bus::Error::Invalid(problems)) => return Err(source.report(problems)),
                saved => saved?,
            };
        }
        bus.start().await;

        let (admin_address, http_address, stopping) =
            (admin.local_addr()?, http.local_addr()?, CancellationToken::new());
        tokio::spawn(axum::serve(admin, admin::router(bus.clone(), config.admin_token.as_deref())).into_future());
        let http = tokio::spawn(http_ports.serve(http, stopping.clone()));
        Ok(Server { admin_address, http_address, bus, http, stopping, drain_timeout: config.drain_timeout })
    }

    /// The admin API answers to the last, so that the drain can be watched.
    pub async fn stop(self) {
        tracing::info!("finishing the work in hand");
        self.stopping.cancel();
        let drained = async {
            let _panicked = self.http.await;
            self.bus.shut_down().await;
        };
        if tokio::time::timeout(self.drain_timeout, drained).await.is_err() {
            tracing::warn!("some runs outlasted the `drain_timeout`; they are stored, and go on at the next start");
        }
    }
}

/// A connection's turn can be lost to a short accept queue when many clients arrive at once.
async fn listen(address: &str, flag: &str) -> Result<TcpListener> {
    let bind = async {
        let address = tokio::net::lookup_host(address).await?.next().ok_or(std::io::ErrorKind::AddrNotAvailable)?;
        let socket =
            if address.is_ipv4() { tokio::net::TcpSocket::new_v4()? } else { tokio::net::TcpSocket::new_v6()? };
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(4096)
    };
    bind.await.with_context(|| format!("cannot listen on {address}; choose another address with {flag}"))
}

/// The signals are caught from this call on, and not only once the future is awaited.
#[cfg(unix)]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
