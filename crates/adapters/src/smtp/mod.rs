//! The `smtp` send adapter.

mod addresses;
mod compose;

use std::io;
use std::net::SocketAddr;

use lettre::transport::smtp::authentication::{Credentials, Mechanism};
use lettre::transport::smtp::client::{AsyncSmtpConnection, AsyncTokioStream};
use lettre::transport::smtp::extension::ClientId;
use model::adapter::{Kind, Outgoing, Payload, SendError, Sender, Trouble};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

use self::compose::{Composer, Mail, SmtpSend};
use crate::remote::{self, Client, Encryption, Pool, Protocol, Server, ServerConfig, Stream, unreachable};

const SMTP: Protocol =
    Protocol { scheme: "smtp", ports: &[(Encryption::Starttls, 587), (Encryption::Tls, 465), (Encryption::None, 25)] };
/// Microsoft 365 allows a sender no more.
const CONNECTIONS: usize = 3;
/// The bound on the replies before TLS.
const LONGEST_PRELUDE: u64 = 64 << 10;

struct Mailer {
    server: Server,
    composer: Composer,
    pool: Pool<AsyncSmtpConnection>,
}

pub(crate) fn sender() -> Kind<dyn Sender> {
    crate::parts::kind("smtp", &[], |(server, config): (ServerConfig, SmtpSend), setup| {
        let (server, composer) = Server::new(server, &SMTP, setup).zip(Composer::new(config, setup))?;
        remote::sender(server.timeout, Mailer { server, composer, pool: Pool::new(CONNECTIONS) })
    })
}

impl Client for Mailer {
    type Message = Mail;

    fn render(&self, outgoing: &Outgoing<'_>) -> Result<Mail, String> {
        self.composer.compose(outgoing)
    }

    fn destination(&self, mail: &Mail) -> String {
        self.server.url(mail.message.envelope().to().iter().map(ToString::to_string).collect::<Vec<_>>().join(","))
    }

    async fn send(&self, mail: Mail) -> Result<Payload, SendError> {
        let test = async |mut kept: AsyncSmtpConnection| kept.test_connected().await.then_some(kept);
        let mut connection = self.pool.lease(test, self.connect()).await.map_err(unreachable)?;
        let sent = connection.send(mail.message.envelope(), &mail.message.formatted()).await;
        let Err(error) = sent else {
            connection.give_back();
            return Ok(Payload::default());
        };
        let status_code = error.status().map(u16::from);
        let trouble = match status_code {
            // It wants a login or TLS, whatever the mail.
            Some(530) => Trouble::Unreachable,
            _ if error.is_permanent() || error.is_client() => Trouble::Permanent,
            _ => Trouble::Passing,
        };
        Err(SendError {
            status_code,
            ..SendError::new(trouble, format!("{} did not take the mail: {error}", self.server))
        })
    }

    async fn check(&self) -> Result<String, String> {
        let _gone = self.server.ask(self.connect().await?.quit()).await;
        Ok(format!("{}; no mail was sent, so the addresses are untested", self.server.verified()))
    }
}

impl Mailer {
    async fn connect(&self) -> Result<AsyncSmtpConnection, String> {
        let server = &self.server;
        let steps = async {
            let (mut stream, name) = (server.open().await?, ClientId::default());
            if server.encryption == Encryption::Starttls {
                ask_for_tls(&mut stream, &name).await.map_err(|error| format!("STARTTLS failed: {error}"))?;
                // lettre begins by reading a greeting, which is not repeated inside TLS.
                let (reading, writing) = tokio::io::split(server.secure(stream).await?);
                stream = Box::new(tokio::io::join(b"220 secured\r\n".chain(reading), writing));
            }
            let greeted = AsyncSmtpConnection::connect_with_transport(Box::new(stream), &name).await;
            let mut connection = greeted.map_err(|error| error.to_string())?;
            if let Some(login) = &server.login {
                let credentials = Credentials::new(login.username.clone(), login.password.expose().into());
                let answer = connection.auth(&[Mechanism::Plain, Mechanism::Login], &credentials).await;
                answer.map_err(
                    |error| if error.is_permanent() { server.refused_login(error) } else { error.to_string() },
                )?;
            }
            Ok(connection)
        };
        server.connect(steps).await
    }
}

/// lettre's own way would need a TLS config of its own.
async fn ask_for_tls(stream: &mut Stream, name: &ClientId) -> io::Result<()> {
    // What the buffer holds beyond the last reply is dropped with it, and so cannot pass for encrypted.
    let mut replies = BufReader::new(stream.take(LONGEST_PRELUDE));
    for command in [String::new(), format!("EHLO {name}\r\n"), "STARTTLS\r\n".into()] {
        replies.get_mut().get_mut().write_all(command.as_bytes()).await?;
        let mut line = vec![];
        while line.is_empty() || line.get(3) == Some(&b'-') {
            line.clear();
            if replies.read_until(b'\n', &mut line).await? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        if line[0] != b'2' {
            return Err(io::Error::other(format!("it answered {}", String::from_utf8_lossy(&line).trim())));
        }
    }
    Ok(())
}

impl AsyncTokioStream for Stream {
    fn peer_addr(&self) -> io::Result<SocketAddr> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
