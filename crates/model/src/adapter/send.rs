//! Sending.

use std::time::Duration;

use expr::Expression;

use super::{BoxFuture, Outgoing, Payload};

/// Built once for each revision of a port, and shared by all its runs.
pub trait Sender: Send + Sync {
    /// Renders the settings for one message. It does no I/O, so a dry run calls it too. An error fails the run with no
    /// retry.
    fn prepare(&self, outgoing: &Outgoing<'_>) -> Result<Box<dyn Delivery>, String>;

    /// Tests the connection, within the adapter's own timeout, and delivers nothing. `Ok` says what was verified.
    fn check(&self) -> BoxFuture<'_, Result<String, String>>;
}

/// One message, ready to go.
pub trait Delivery: Send {
    /// Where it goes, for tracking. Never a credential.
    fn destination(&self) -> String;

    /// The rest of what was rendered, for dry runs and replay. Never a credential, nor what differs for every run.
    fn settings(&self) -> Vec<(String, String)> {
        vec![]
    }

    /// Makes one attempt, within the adapter's own timeout. `Ok` means that the destination has the message for good,
    /// and holds its reply, which may be empty. The future may be dropped at any point.
    fn send<'a>(self: Box<Self>, attempt: Attempt<'a>) -> BoxFuture<'a, Result<Payload, SendError>>;
}

#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    /// An earlier attempt, or a process that died, may have delivered this message already.
    pub repeat: bool,
    /// Evaluates a condition with a reply as the current message.
    pub judge: &'a (dyn Fn(&Expression, &Payload) -> Result<bool, String> + Sync),
}

#[derive(Debug, Clone)]
pub struct SendError {
    pub trouble: Trouble,
    /// Names the cause for an operator. Never a credential.
    pub cause: String,
    /// The pause that the destination asked for.
    pub retry_after: Option<Duration>,
    pub status_code: Option<u16>,
    /// The start of what the destination answered.
    pub response_body: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trouble {
    /// Nothing was sent, and no message would get through. By default the port waits for as long as it takes.
    Unreachable,
    /// It may work later, or the outcome is unknown. The port's `retry` applies.
    Passing,
    /// This message can never succeed as it is.
    Permanent,
}

impl SendError {
    pub fn new(trouble: Trouble, cause: impl Into<String>) -> SendError {
        SendError { trouble, cause: cause.into(), retry_after: None, status_code: None, response_body: None }
    }
}
