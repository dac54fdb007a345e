//! SMTP and SB-Messaging.

use model::Json;
use serde_json::json;
use url::Url;

use super::Job;
use crate::names::literal;

impl Job<'_, '_> {
    pub fn smtp(&mut self) -> Result<Json, &'static str> {
        let (server, from) = (self.first(&["SMTPHost"]), self.first(&["From"]));
        if server.is_none() || from.is_none() {
            self.notes.block(
                "Its mail server or sender was set on the send handler, which is not exported. Set `host` and `from`.",
            );
        }
        let server = server.unwrap_or("mail.invalid".into());
        let (host, port) = server
            .rsplit_once(':')
            .and_then(|(host, port)| Some((host, port.parse().ok()?)))
            .unwrap_or((&server, 25u16));
        let authentication = match self.get("SMTPAuthenticate").as_str() {
            "1" => Some(self.password(self.first(&["Username"]))),
            "2" => {
                self.notes.block(
                    "It logged in with NTLM, which the `smtp` adapter does not. Give it a `basic` authentication.",
                );
                None
            }
            _ => None,
        };
        if authentication.is_some() {
            self.notes.differ("It asks for STARTTLS before it sends its password. BizTalk did not encrypt.");
        }
        if self.first(&["Attachments", "EmailBodyFile"]).is_some() {
            self.notes
                .block("It read files from the BizTalk server's disk. Put their content in `text` or `attachments`.");
        }
        let text = |key: &str| self.first(&[key]).map(|text| literal(&text));
        let (cc, reply_to, subject, body) = (text("CC"), text("ReplyTo"), text("Subject"), text("EmailBodyText"));
        let attaches = body.is_some() && matches!(self.get("MessagePartsAttachments").as_str(), "1" | "2");
        Ok(json!({
            "use": "smtp",
            "host": self.constant("Host", host)?,
            "port": port,
            "encryption": if authentication.is_some() { "starttls" } else { "none" },
            "authentication": authentication,
            "from": literal(&from.unwrap_or("sender@mail.invalid".into())),
            "to": literal(&self.first(&["To"]).unwrap_or(self.endpoint.address.trim_start_matches("mailto:").into())),
            "cc": cc,
            "reply_to": reply_to,
            "subject": subject.unwrap_or_default(),
            "text": body,
            "attachments": attaches.then(|| json!([{ "name": "{{coalesce(Context.FileName, 'body')}}" }])),
        }))
    }

    pub fn service_bus(&mut self) -> Result<Json, &'static str> {
        let address = Url::parse(&self.endpoint.address).map_err(|_| "Its address is not a URL.")?;
        let host = self.constant("Host", address.host_str().unwrap_or(""))?;
        if self.is_on("IsSessionful") && self.endpoint.receives() {
            self.notes.block("It reads sessions, which the `amqp10` adapter does not.");
        }
        if self.is_on("PromoteCustomProperties") {
            self.notes.differ(
                "A message's properties are not promoted. Subscriptions can read them as `Context.Header.Name`.",
            );
        }
        let text = |key: &str| self.first(&[key]).filter(|_| !self.endpoint.receives()).map(|text| literal(&text));
        let (subject, correlation_id, group_id) =
            (text("DefaultLabel"), text("DefaultCorrelationId"), text("DefaultSessionId"));
        Ok(json!({
            "use": "amqp10",
            "host": host,
            "authentication": self.password(self.first(&["SharedAccessKeyName"])),
            "address": address.path().trim_matches('/'),
            "subject": subject,
            "correlation_id": correlation_id,
            "group_id": group_id,
        }))
    }
}
