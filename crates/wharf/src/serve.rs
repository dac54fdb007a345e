//! `wharf serve`: wires the bus to its listeners, and drains it when told to stop.

use std::time::Duration;

use adapters::{Listener, ServerTls, TlsFiles};
use anyhow::{Context, Result};
use axum::extract::ConnectInfo;
use bus::{Bus, Change, Settings};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use crate::config::Config;
use crate::source::{Source, Unset};

pub struct Server {
    pub admin_url: String,
    pub http_url: String,
    pub bus: Bus,
    http: tokio::task::JoinHandle<()>,
    stopping: CancellationToken,
    drain_timeout: Duration,
}

pub async fn run(config: Config) -> Result<()> {
    let stop = stop_signal()?;
    let server = Server::start(&config).await?;
    tracing::info!("the admin API is on {}, and HTTP ports are on {}", server.admin_url, server.http_url);
    stop.await;
    server.stop().await;
    Ok(())
}

impl Server {
    /// When it returns, the ports are listening.
    pub async fn start(config: &Config) -> Result<Server> {
        let sources = config.apply.iter().map(|path| Source::read(path, Unset::Refuse)).collect::<Result<Vec<_>>>()?;
        let (catalogue, http_ports) = config.adapters();
        let settings =
            Settings { place: config.place()?, catalogue, limits: config.limits.clone(), retention: config.retention };
        let bus = Bus::open(settings).await?;
        let (admin, http) = (
            listen("admin", &config.admin_listen, config.admin_tls.as_ref()).await?,
            listen("http", &config.http_listen, config.http_tls.as_ref()).await?,
        );
        for source in sources {
            match bus.save(source.complete()?.clone(), Change::by("--apply")).await {
                Err(bus::Error::Invalid(problems)) => return Err(source.report(problems)),
                saved => saved?,
            };
        }
        if let Some(password) = admin::ensure_administrator(&bus.records(), config.admin_password.clone()).await? {
            // Not through the log, which is often collected and kept.
            println!(
                "Log in as admin with the password {password}. It is shown only now; `wharf reset-password` makes another."
            );
        }
        bus.start().await;

        let (admin_url, http_url, stopping) = (admin.url()?, http.url()?, CancellationToken::new());
        let settings = admin::Settings {
            token: config.admin_token.clone(),
            secure: config.secure_cookies || config.admin_tls.is_some(),
            oidc: config.oidc.clone(),
            http_url: config.public_http_url.clone().unwrap_or_else(|| http_url.clone()),
        };
        tokio::spawn(serve_admin(admin, admin::router(bus.clone(), settings)));
        let http = tokio::spawn(http_ports.serve(http, stopping.clone()));
        Ok(Server { admin_url, http_url, bus, http, stopping, drain_timeout: config.drain_timeout })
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

async fn serve_admin(listener: Listener, router: axum::Router) {
    let answer = listener.serve(CancellationToken::new(), move |mut request, peer| {
        request.extensions_mut().insert(ConnectInfo(peer.address));
        router.clone().oneshot(request)
    });
    answer.await;
}

/// A connection's turn can be lost to a short accept queue when many clients arrive at once.
async fn listen(name: &str, address: &str, tls: Option<&TlsFiles>) -> Result<Listener> {
    let tls = tls.map(ServerTls::load).transpose().map_err(|cause| anyhow::anyhow!("[{name}_tls]: {cause}"))?;
    let bind = async {
        let address = tokio::net::lookup_host(address).await?.next().ok_or(std::io::ErrorKind::AddrNotAvailable)?;
        let socket =
            if address.is_ipv4() { tokio::net::TcpSocket::new_v4()? } else { tokio::net::TcpSocket::new_v6()? };
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(4096)
    };
    let taken = || format!("cannot listen on {address}; choose another address with --{name}-listen");
    Ok(Listener { tcp: bind.await.with_context(taken)?, tls })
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
