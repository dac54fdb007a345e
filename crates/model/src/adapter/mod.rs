//! The contract between the bus and its adapters.
//!
//! An adapter connects, receives or sends, and says of a failure whether trying again can help. The bus owns retry,
//! restart, order and tracking.

mod catalogue;
mod receive;
mod send;

pub use catalogue::{Catalogue, Kind};
pub use futures_util::future::BoxFuture;
pub use receive::{Incoming, Intake, Receipt, Receiver, Refusal};
pub use send::{Attempt, Delivery, SendError, Sender, Trouble};

use arcstr::ArcStr;
use bytes::Bytes;

use crate::Context;
use crate::document::Format;

/// A message as an adapter knows it: one received, a destination's reply, or the answer for a caller.
#[derive(Debug, Clone, Default)]
pub struct Payload {
    pub bytes: Bytes,
    /// With its `charset`, if the transport stated one.
    pub content_type: Option<ArcStr>,
    pub context: Context,
}

/// A message at the end of an outbound leg.
pub struct Outgoing<'a> {
    pub bytes: &'a Bytes,
    /// The received one while the body is unchanged, else one for the format.
    pub content_type: ArcStr,
    pub format: Format,
    pub message_id: crate::Id,
    /// For rendering the adapter's templates.
    pub scope: &'a dyn expr::Scope,
    /// The same on every attempt, also after a crash. New for each run, and after an edit.
    pub key: uuid::Uuid,
    pub trace: Option<&'a crate::Trace>,
}
