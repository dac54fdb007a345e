//! What an operator's resume does to a held run.

use model::{Body, Entry, Message, Stage};

use super::{Host, Run};

impl Run<'_> {
    /// Makes a held run ready to go on, with `edit` as its body if there is one, and returns its message.
    pub fn resume(&mut self, held: &Message, edit: Option<&str>, by: &str, host: &dyn Host) -> Result<Message, String> {
        let mut message = held.clone();
        if let Some(text) = edit {
            // A new id gives it a new idempotency key, so that the destination does not take it for the old message.
            (message.body, message.envelope.id) = (self.edited(held, text)?, host.next_id());
            self.progress.cursor = 0;
        }
        if let Entry::Subscription | Entry::Outbound(0) = self.progress.entry {
            let _removed_type = self.around.promote(&mut message, true);
        }
        if let Some(lineage) = &mut message.envelope.lineage {
            (lineage.root, lineage.republishes) = (host.next_id(), 0);
        }
        // Writes to application variables have been committed, and must not be made again.
        self.progress.frozen.take_if(|_| !self.port.writes_outbound());
        if let Some(frozen) = &mut self.progress.frozen {
            frozen.now = self.around.now;
        }
        (self.progress.attempts, self.progress.on_backup) = (0, false);
        let step = self.step(Stage::Operator, &message);
        step.detail = Some(arcstr::format!("resumed{} by {by}", if edit.is_some() { " with an edit" } else { "" }));
        if edit.is_some() {
            step.enter(&message);
        }
        Ok(message)
    }

    /// Keeps the media type that the message came with, but not a charset that no longer holds.
    fn edited(&self, held: &Message, text: &str) -> Result<Body, String> {
        let Some(message_type) = self.view(held).message_type() else { return Ok(Body::new(text.to_owned(), None)) };
        let written = message_type.write(text.into())?;
        let Some(received) = held.body.content_type() else { return Ok(written) };
        let is_charset = |part: &&str| part.trim_start().to_ascii_lowercase().starts_with("charset");
        let charset =
            written.charset().or(held.body.charset().and(Some("utf-8"))).map(|name| format!(" charset={name}"));
        let parts: Vec<_> = received.split(';').filter(|part| !is_charset(part)).chain(charset.as_deref()).collect();
        Ok(Body::new(written.bytes().clone(), Some(parts.join(";").into())))
    }
}
