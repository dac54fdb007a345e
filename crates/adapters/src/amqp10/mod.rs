//! The `amqp10` adapters: AMQP 1.0, as Azure Service Bus, ActiveMQ Artemis and RabbitMQ 4 speak it.

mod receive;
mod send;

use fe2o3_amqp::connection::{ConnectionHandle, OpenError};
use fe2o3_amqp::sasl_profile::SaslProfile;
use fe2o3_amqp::session::SessionHandle;
use fe2o3_amqp::{Connection, Session};
use uuid::Uuid;

pub(crate) use self::receive::receiver;
pub(crate) use self::send::sender;
use crate::remote::{Encryption, Protocol, Server};

const AMQP: Protocol = Protocol { scheme: "amqp", ports: &[(Encryption::Tls, 5671), (Encryption::None, 5672)] };
/// The broker must show a sign of life this often.
const IDLE_MILLIS: u32 = 60_000;

/// A connection with its one session.
struct Line {
    session: SessionHandle<()>,
    connection: ConnectionHandle<()>,
}

impl Line {
    async fn open(server: &Server) -> Result<Line, String> {
        let steps = async {
            let profile = server.login.as_ref().map_or(SaslProfile::Anonymous, |login| SaslProfile::Plain {
                username: login.username.clone(),
                password: login.password.expose().into(),
            });
            let builder = Connection::builder().container_id(unique_name()).hostname(&*server.host);
            let opened =
                builder.idle_time_out(IDLE_MILLIS).sasl_profile(profile).open_with_stream(server.open().await?).await;
            let mut connection = opened.map_err(|error| match error {
                OpenError::SaslError { .. } => server.refused_login(error),
                error => error.to_string(),
            })?;
            Ok(Line { session: Session::begin(&mut connection).await.map_err(|error| error.to_string())?, connection })
        };
        server.connect(steps).await
    }

    async fn close(mut self) {
        let _gone = self.session.close().await;
        let _gone = self.connection.close().await;
    }
}

fn unique_name() -> String {
    format!("wharf-{}", Uuid::new_v4())
}
