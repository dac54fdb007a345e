//! The `imap` receive adapter.

mod mail;

use std::sync::Arc;

use async_imap::error::Error;
use async_imap::types::Fetch;
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use expr::Place;
use futures_util::TryStreamExt;
use model::adapter::{BoxFuture, Intake, Kind, Receiver};
use model::document::Period;
use model::size_text;
use schemars::JsonSchema;
use serde::Deserialize;

use self::mail::Take;
use crate::file::Pattern;
use crate::remote::{Encryption, Protocol, Server, ServerConfig, Stream, hand_over, is_closed, unless_closed};

/// Takes the unread mails of a folder, oldest first, and marks each as read once its messages are stored.
#[derive(Deserialize, JsonSchema)]
struct ImapReceive {
    /// The folder to read.
    #[serde(default = "default_folder")]
    folder: String,
    /// The time between two looks at it.
    #[serde(default = "default_poll")]
    poll: Period,
    /// What of a mail becomes a message.
    #[serde(default)]
    take: Take,
    /// The names of the attachments to take, in any letter case, such as `*.{csv,xlsx}`.
    pattern: Option<String>,
    /// Also move each mail to this folder, which is created if need be.
    archive_folder: Option<String>,
    /// Also delete each mail.
    #[serde(default)]
    delete: bool,
}

const IMAP: Protocol =
    Protocol { scheme: "imap", ports: &[(Encryption::Tls, 993), (Encryption::Starttls, 143), (Encryption::None, 143)] };
const BATCH_MAILS: usize = 64;
const BATCH_BYTES: u64 = 8 << 20;

type Session = async_imap::Session<Stream>;

struct Mailbox {
    server: Server,
    folder: String,
    poll: Period,
    take: Take,
    pattern: Option<Pattern>,
    archive: Option<String>,
    delete: bool,
}

pub(crate) fn receiver() -> Kind<dyn Receiver> {
    crate::parts::kind("imap", mail::CONTEXT, |(server, config): (ServerConfig, ImapReceive), setup| {
        crate::require_one_way("imap", setup);
        crate::require_poll(config.poll, setup);
        if server.authentication.is_none() {
            setup.problem("`authentication` is missing");
        }
        if config.delete && config.archive_folder.is_some() {
            setup.at("delete").problem("a mail is either deleted or moved to `archive_folder`");
        }
        if config.pattern.is_some() && config.take != Take::Attachments {
            setup.at("pattern").problem("`pattern` chooses attachments, so it needs `take: attachments`");
        }
        let fixed = |key, text: &str| setup.at(key).fixed(text, Place::Header);
        Some(Arc::new(Mailbox {
            pattern: config.pattern.and_then(|text| setup.at("pattern").check(Pattern::new(&fixed("pattern", &text)?))),
            archive: config.archive_folder.and_then(|text| fixed("archive_folder", &text)),
            server: Server::new(server, &IMAP, setup)?,
            folder: fixed("folder", &config.folder)?,
            poll: config.poll,
            take: config.take,
            delete: config.delete,
        }) as _)
    })
}

impl Receiver for Mailbox {
    fn start(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), String>> {
        Box::pin(async move {
            let Some(connected) = unless_closed(&*intake, self.connect()).await else { return Ok(()) };
            let mut session = connected?;
            if let Some(archive) = &self.archive {
                let _exists = self.server.ask(session.create(encode_name(archive))).await;
            }
            loop {
                self.look(&mut session, &*intake).await?;
                if unless_closed(&*intake, tokio::time::sleep(self.poll.0)).await.is_none() {
                    return Ok(());
                }
            }
        })
    }

    fn check(&self) -> BoxFuture<'_, Result<String, String>> {
        Box::pin(async {
            let (_, unread) = self.unread(&mut self.connect().await?).await?;
            Ok(format!("{}, and {} has {} unread mail(s)", self.server.verified(), self.folder, unread.len()))
        })
    }
}

impl Mailbox {
    async fn connect(&self) -> Result<Session, String> {
        let server = &self.server;
        let steps = async {
            let mut client = async_imap::Client::new(server.open().await?);
            client.read_response().await.map_err(|error| error.to_string())?.ok_or("it hung up")?;
            if server.encryption == Encryption::Starttls {
                let asked = client.run_command_and_check_ok("STARTTLS", None).await;
                asked.map_err(|error| format!("STARTTLS failed: {error}"))?;
                client = async_imap::Client::new(server.secure(client.into_inner()).await?);
            }
            let login = server.login.as_ref().ok_or("the port has no `authentication`")?;
            client.login(&login.username, login.password.expose()).await.map_err(|(error, _)| match error {
                Error::No(answer) => server.refused_login(answer),
                error => error.to_string(),
            })
        };
        server.connect(steps).await
    }

    /// The number within which the folder's UIDs hold, and those of its unread mails.
    async fn unread(&self, session: &mut Session) -> Result<(u32, Vec<u32>), String> {
        let selected = self.server.ask(session.select(encode_name(&self.folder))).await;
        let folder = selected.map_err(|cause| format!("the folder {} cannot be opened at {cause}", self.folder))?;
        let mut uids = Vec::from_iter(self.server.ask(session.uid_search("UNSEEN UNDELETED")).await?);
        uids.sort_unstable();
        Ok((folder.uid_validity.unwrap_or_default(), uids))
    }

    async fn look(&self, session: &mut Session, intake: &dyn Intake) -> Result<(), String> {
        let (validity, uids) = self.unread(session).await?;
        let (limit, mut too_large) = (intake.limits().body, 0);
        for uids in uids.chunks(BATCH_MAILS).take_while(|_| !is_closed(intake)) {
            let (mut batch, mut bytes) = (vec![], 0);
            for (uid, size) in self.fetch(session, uids, "RFC822.SIZE", |mail| mail.size.map(u64::from)).await? {
                if size > limit {
                    too_large += 1;
                    continue;
                }
                batch.push(uid);
                bytes += size;
                if bytes >= BATCH_BYTES {
                    self.receive(session, intake, validity, &std::mem::take(&mut batch)).await?;
                    bytes = 0;
                }
            }
            self.receive(session, intake, validity, &batch).await?;
        }
        let left = || {
            format!(
                "{too_large} mail(s) are larger than the `body` limit of {}, so they are left unread",
                size_text(limit)
            )
        };
        intake.report((too_large > 0).then(left));
        Ok(())
    }

    /// A mail's UID is its claim, so one that was stored and not yet marked is not published again.
    async fn receive(
        &self,
        session: &mut Session,
        intake: &dyn Intake,
        validity: u32,
        uids: &[u32],
    ) -> Result<(), String> {
        if uids.is_empty() || is_closed(intake) {
            return Ok(());
        }
        let (mut messages, mut fetched) = (vec![], vec![]);
        let user = self.server.login.as_ref().map_or("", |login| &login.username);
        for (uid, raw) in self.fetch(session, uids, "BODY.PEEK[]", |mail| mail.body().map(Vec::from)).await? {
            for (index, mut message) in
                mail::messages(raw.into(), self.take, self.pattern.as_ref()).into_iter().enumerate()
            {
                message.claim = Some(format!("{user} {} {} {validity} {uid} {index}", self.server, self.folder));
                messages.push(message);
            }
            fetched.push(uid);
        }
        let claims: Vec<_> = messages.iter().filter_map(|message| message.claim.clone()).collect();
        if hand_over(intake, messages).await < claims.len() || fetched.is_empty() {
            return Ok(());
        }
        let (set, flags) = (uid_set(&fetched), if self.delete { r"\Seen \Deleted" } else { r"\Seen" });
        let dispose = async {
            session.run_command_and_check_ok(format!("UID STORE {set} +FLAGS.SILENT ({flags})")).await?;
            match &self.archive {
                Some(archive) => session.uid_mv(&set, encode_name(archive)).await,
                None if self.delete => session.run_command_and_check_ok(format!("UID EXPUNGE {set}")).await,
                None => Ok(()),
            }
        };
        self.server
            .ask(dispose)
            .await
            .map_err(|cause| format!("mails were received, but cannot be put away at {cause}"))?;
        claims.into_iter().for_each(|claim| intake.release(claim));
        Ok(())
    }

    /// One item of each mail that is still there, by UID.
    async fn fetch<T>(
        &self,
        session: &mut Session,
        uids: &[u32],
        item: &str,
        read: fn(&Fetch) -> Option<T>,
    ) -> Result<Vec<(u32, T)>, String> {
        let fetch =
            async { session.uid_fetch(uid_set(uids), format!("(UID {item})")).await?.try_collect::<Vec<_>>().await };
        let mut found: Vec<_> =
            self.server.ask(fetch).await?.iter().filter_map(|mail| mail.uid.zip(read(mail))).collect();
        found.sort_unstable_by_key(|(uid, _)| *uid);
        Ok(found)
    }
}

fn uid_set(uids: &[u32]) -> String {
    uids.iter().map(u32::to_string).collect::<Vec<_>>().join(",")
}

/// IMAP spells folder names in a UTF-7 of its own (RFC 3501, 5.1.3).
fn encode_name(name: &str) -> String {
    let units: Vec<u16> = name.encode_utf16().collect();
    let is_plain = |unit: &u16| (0x20..0x7f).contains(unit);
    let run = |run: &[u16]| {
        if is_plain(&run[0]) {
            return String::from_utf16_lossy(run).replace('&', "&-");
        }
        let bytes: Vec<u8> = run.iter().flat_map(|unit| unit.to_be_bytes()).collect();
        format!("&{}-", BASE64_STANDARD_NO_PAD.encode(bytes).replace('/', ","))
    };
    units.chunk_by(|a, b| is_plain(a) == is_plain(b)).map(run).collect()
}

fn default_folder() -> String {
    "INBOX".into()
}

fn default_poll() -> Period {
    Period::seconds(30)
}

#[cfg(test)]
mod tests {
    #[test]
    fn folder_names_are_spelled_as_in_the_standard() {
        assert_eq!(super::encode_name("mail/台北/日本語"), "mail/&U,BTFw-/&ZeVnLIqe-");
        assert_eq!(super::encode_name("R&D"), "R&-D");
    }
}
