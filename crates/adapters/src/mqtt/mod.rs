//! The `mqtt` adapters: MQTT 3.1.1, at quality of service 1.

mod receive;
mod send;

use rumqttc::{AckMode, AsyncClient, ConnectReturnCode, ConnectionError, EventLoop, MqttOptions, NetworkOptions};
use uuid::Uuid;

pub(crate) use self::receive::receiver;
pub(crate) use self::send::sender;
use crate::remote::{Encryption, Protocol, Server};

const MQTT: Protocol = Protocol { scheme: "mqtt", ports: &[(Encryption::Tls, 8883), (Encryption::None, 1883)] };
/// The protocol's own limit. A lower one would break the connection on a message that the broker then sends again.
const LARGEST_PACKET: usize = (256 << 20) - 1;
const KEEP_ALIVE_SECONDS: u16 = 30;
const IN_FLIGHT: u16 = 1000;

/// With a `session`, the broker keeps subscriptions and messages under that client id while nobody is connected.
async fn connect(server: &Server, session: Option<&str>) -> Result<(AsyncClient, EventLoop), String> {
    let id = session.map_or_else(|| client_id(Uuid::new_v4()), Into::into);
    let mut options = MqttOptions::new(id, rumqttc::Broker::tcp(&server.host, server.port));
    options.set_clean_session(session.is_none()).set_keep_alive(KEEP_ALIVE_SECONDS).set_ack_mode(AckMode::Manual);
    options
        .set_max_packet_size(LARGEST_PACKET, LARGEST_PACKET)
        .set_inflight(IN_FLIGHT)
        .set_max_request_batch(IN_FLIGHT.into());
    if let Some(login) = &server.login {
        options.set_credentials(&login.username, login.password.expose().to_owned());
    }
    let dialler = server.clone();
    options.set_socket_connector(move |_, _| {
        let server = dialler.clone();
        async move { server.open().await.map_err(std::io::Error::other) }
    });
    let steps = async {
        let (client, mut events) =
            AsyncClient::builder(options).unbounded().try_build().map_err(|error| error.to_string())?;
        let mut network = NetworkOptions::new();
        network.set_connection_timeout(server.timeout.0.as_secs().max(1));
        events.set_network_options(network);
        events.poll().await.map_err(|error| match error {
            ConnectionError::ConnectionRefused(
                code @ (ConnectReturnCode::BadUserNamePassword | ConnectReturnCode::NotAuthorized),
            ) => server.refused_login(format_args!("{code:?}")),
            ConnectionError::Io(error) => error.to_string(),
            error => error.to_string(),
        })?;
        Ok((client, events))
    };
    server.connect(steps).await
}

/// It connects as a stranger, since a second connection under a port's own id would end the first.
async fn check(server: &Server) -> Result<String, String> {
    connect(server, None).await.map(|_| server.verified())
}

/// Every broker must take 23 letters and digits.
fn client_id(id: Uuid) -> String {
    format!("wharf{}", &id.simple().to_string()[..18])
}
