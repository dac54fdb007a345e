//! One message's trip through one port: the legs, and what each way of ending means.

mod publish;
mod resume;
mod split;

pub use publish::{Published, Route};
pub use split::Split;

use std::sync::Arc;
use std::time::Duration;

use arcstr::ArcStr;
use expr::Expression;
use model::adapter::{Delivery, Outgoing, Payload};
use model::document::PortKind;
use model::{Body, Entry, Envelope, Failure, Id, Lineage, Message, Progress, Stage, Status, Step};

use crate::{Port, Revision, Surroundings, View};

/// What a run asks of whoever drives it.
pub trait Host {
    fn next_id(&self) -> Id;
    /// Counts one more publish from this lineage's root, and returns the total.
    fn count_republish(&self, lineage: &Lineage) -> u64;
    /// Offers a published message to the waiting callers, and says whether one took it as its response.
    fn offer(&mut self, message: &Message, around: &Surroundings) -> bool;
}

pub struct Run<'a> {
    pub id: Id,
    pub port: &'a Port,
    pub around: Surroundings<'a>,
    pub progress: Progress,
}

/// How far a leg got.
#[expect(clippy::large_enum_variant, reason = "it is passed straight on, and never kept")]
pub enum Next {
    Ended(Outcome),
    /// Its items are runs of their own.
    Split(Split),
    /// Only from [`Run::outbound`]: the adapter must send, and its result goes to [`Run::sent`] or [`Run::fail`].
    Send(Ready),
}

pub struct Ready {
    pub delivery: Box<dyn Delivery>,
    /// As it leaves the outbound leg.
    pub message: Message,
}

/// Where a run stands, for its host to commit.
pub struct Outcome {
    pub run: Id,
    /// For an item, the run that split it off.
    pub split_from: Option<Id>,
    /// Whether its message was split, so that its items went on in its place.
    pub split: bool,
    /// `Waiting` only for an item of an outbound split, which is still to be sent.
    pub status: Status,
    pub error: Option<String>,
    pub progress: Progress,
    /// If the run is not finished, the message to go on with. Otherwise the last one it had.
    pub message: Message,
    pub published: Option<Published>,
}

impl<'a> Run<'a> {
    pub fn new(port: &'a Port, around: Surroundings<'a>, progress: Progress) -> Run<'a> {
        Run { id: around.run, port, around, progress }
    }

    /// The first message of a flow, as a receive port's adapter handed it over.
    pub fn received(port: &Port, run: Id, payload: Payload) -> Message {
        let envelope = Envelope {
            id: run,
            flow: run,
            message_type: port.adapter_type.clone(),
            port: port.name.clone(),
            trace: model::Trace::of(&payload.context).map(Arc::new),
            context: Arc::new(payload.context),
            ..Envelope::default()
        };
        Message { envelope, body: Body::new(payload.bytes, payload.content_type) }
    }

    /// Runs the inbound leg and publishes, from where `progress.entry` says.
    pub fn inbound(&mut self, entered: &Message, host: &mut dyn Host) -> Next {
        let mut message = entered.clone();
        let from = match self.progress.entry {
            Entry::Inbound(from) => from,
            _ => return Next::Ended(self.publish_or_fail(entered, message, host)),
        };
        // On an inbound leg, promotions are read from the current body.
        message.envelope.promoted = None;
        // A message held for want of a type takes the one that its port has been given since.
        if message.envelope.message_type.is_none() {
            message.envelope.message_type = self.port.adapter_type.clone();
        }
        if self.progress.trail.is_empty() {
            self.step(Stage::Adapter, &message).enter(&message);
        }
        let before = self.around.variables.clone();
        let result = match self.port.inbound.run(self, &mut message, from) {
            Ok(Some(items)) => return Next::Split(Split::new(message, items, false, self)),
            Ok(None) => self.publish(&mut message, host),
            Err(failure) => Err(failure),
        };
        if result.is_ok() && !entered.body.is_same(&message.body) {
            entered.body.forget_tree();
        }
        Next::Ended(result.unwrap_or_else(|failure| {
            self.around.variables = before;
            self.fail(entered, &message, failure, host)
        }))
    }

    /// Runs the outbound leg, from where `progress.entry` says. A loopback goes on through its inbound leg.
    pub fn outbound(&mut self, entered: &Message, host: &mut dyn Host) -> Next {
        if let Entry::Subscription = self.progress.entry {
            match self.still_subscribes(entered) {
                Ok(true) => self.progress.entry = Entry::Outbound(0),
                Ok(false) => {
                    self.step(Stage::Subscription, entered).detail = Some(arcstr::literal!("does not match"));
                    return Next::Ended(self.end(Status::Completed, entered.clone()));
                }
                Err(failure) => return Next::Ended(self.hold(entered, failure)),
            }
        }
        let from = if let Entry::Outbound(from) = self.progress.entry { from } else { 0 };
        if self.progress.trail.is_empty() {
            self.step(Stage::Subscription, entered).enter(entered);
        }
        let (mut message, before) = (entered.clone(), self.around.variables.clone());
        let sender = self.port.backup.as_ref().filter(|_| self.progress.on_backup).or(self.port.sender.as_ref());
        let prepared = match (self.port.outbound.run(self, &mut message, from), sender) {
            (Ok(Some(items)), _) => return Next::Split(Split::new(message, items, true, self)),
            (Ok(None), Some(sender)) => self.with_outgoing(&message, |outgoing| sender.prepare(outgoing)),
            (Ok(None), None) if self.port.kind == PortKind::Loopback => {
                let turned = self.turn_around(message, None, host);
                return self.inbound(&turned, host);
            }
            (Ok(None), None) => return Next::Ended(self.end(Status::Completed, message)),
            (Err(failure), _) => Err(failure),
        };
        match prepared {
            Ok(delivery) => Next::Send(Ready { delivery, message }),
            Err(failure) => {
                self.around.variables = before;
                Next::Ended(self.fail(entered, &message, failure, host))
            }
        }
    }

    /// Notes that `sent` reached `destination`. On a two-way port, returns the message for the inbound leg.
    pub fn sent(&mut self, sent: &Message, destination: String, reply: Payload, host: &dyn Host) -> Option<Message> {
        self.step(Stage::Adapter, sent).detail = Some(destination.into());
        self.port.two_way.then(|| self.turn_around(sent.clone(), Some(reply), host))
    }

    /// Evaluates an adapter's condition with the reply to `sent` as the current message.
    pub fn judge(&self, sent: &Message, condition: &Expression, reply: &Payload) -> Result<bool, String> {
        Ok(condition.holds(&self.view(&self.replied(sent.clone(), Some(reply.clone()))))?)
    }

    /// Runs the Response leg of a two-way receive port. `around.request` must be set.
    pub fn respond(&mut self, response: &Message, host: &mut dyn Host) -> (Option<Payload>, Outcome) {
        self.progress.solicited = self.around.request.as_ref().and_then(|request| request.envelope.promoted.clone());
        self.step(Stage::Response, response).enter(response);
        let (mut message, before) = (response.clone(), self.around.variables.clone());
        let answer = match (self.port.outbound.run(self, &mut message, 0), &self.port.receiver) {
            (Ok(None), Some(receiver)) => self.with_outgoing(&message, |outgoing| receiver.answer(outgoing)),
            (Ok(_), _) => Err(Failure::new(Stage::Pipeline, "a caller gets one answer, so a response cannot be split")),
            (Err(failure), _) => Err(failure),
        };
        match answer {
            Ok(answer) => {
                self.step(Stage::Adapter, &message);
                (Some(answer), self.end(Status::Completed, message))
            }
            Err(failure) => {
                self.around.variables = before;
                (None, self.fail(response, &message, failure, host))
            }
        }
    }

    /// The port's deduplication key for a received message, if it has one, and for how long it counts. It sees the
    /// Open Variables, which come before the pipeline too.
    pub fn deduplication_key(&self, received: &Message) -> Result<Option<(String, Duration)>, Failure> {
        let Some((key, window)) = &self.port.deduplicate else { return Ok(None) };
        let around = Surroundings::new(self.revision(), self.around.variables.clone(), self.around.seed, self.id);
        let (mut trial, mut message) = (Run::new(self.port, around, Progress::at(Entry::Inbound(0))), received.clone());
        self.port.inbound.open(&mut trial, &mut message)?;
        let value = key.value(&trial.view(&message)).map_err(|error| Failure::new(Stage::Deduplicate, error))?;
        Ok(Some((value.to_text().into_owned(), *window)).filter(|(key, _)| !key.is_empty()))
    }

    pub fn end(&mut self, status: Status, message: Message) -> Outcome {
        let progress = self.take_progress();
        Outcome {
            run: self.id,
            split_from: None,
            split: false,
            status,
            error: None,
            progress,
            message,
            published: None,
        }
    }

    pub fn take_progress(&mut self) -> Progress {
        let fresh = Progress::at(self.progress.entry);
        std::mem::replace(&mut self.progress, fresh)
    }

    pub fn step(&mut self, stage: Stage, message: &Message) -> &mut Step {
        let step = self.progress.trail.push(self.id, stage, message.envelope.message_type.as_ref());
        // Only a dry run has no seed. It shows the variables at every step.
        step.envelope = self.around.seed.is_nil().then(|| Box::new(message.envelope.clone()));
        step
    }

    pub(crate) fn revision(&self) -> &'a Revision {
        self.around.revision
    }

    pub(crate) fn view<'v>(&'v self, message: &'v Message) -> View<'v> {
        View { around: &self.around, message, subscribing: false }
    }

    /// Starts the inbound leg of a loopback or a two-way send port.
    fn turn_around(&mut self, sent: Message, reply: Option<Payload>, host: &dyn Host) -> Message {
        self.progress.solicited = sent.envelope.promoted.clone();
        (self.progress.entry, self.progress.frozen, self.progress.attempts) = (Entry::Inbound(0), None, 0);
        self.around.now = jiff::Timestamp::now();
        let is_reply = reply.is_some();
        let mut message = self.replied(sent, reply);
        let root = std::mem::replace(&mut message.envelope.id, host.next_id());
        message.envelope.lineage.get_or_insert(Lineage { root, republishes: 0, split_by: vec![] });
        let step = self.step(Stage::Response, &message);
        if is_reply {
            step.enter(&message);
        }
        message
    }

    fn replied(&self, mut message: Message, reply: Option<Payload>) -> Message {
        self.remember_ancestor(&mut message);
        let envelope = &mut message.envelope;
        (envelope.promoted, envelope.port) = (None, self.port.name.clone());
        envelope.message_type = self.port.adapter_type.clone().or(envelope.message_type.take());
        if let Some(reply) = reply {
            envelope.context = Arc::new(reply.context);
            message.body = Body::new(reply.bytes, reply.content_type);
        }
        message
    }

    fn with_outgoing<T>(
        &self,
        message: &Message,
        render: impl FnOnce(&Outgoing) -> Result<T, String>,
    ) -> Result<T, Failure> {
        let view = self.view(message);
        let format = view.format();
        let outgoing = Outgoing {
            bytes: message.body.bytes(),
            content_type: message.body.content_type().cloned().unwrap_or_else(|| ArcStr::from(format.media_type())),
            format,
            message_id: message.envelope.id,
            scope: &view,
            trace: message.envelope.trace.as_deref(),
            key: self.around.derived_id(message.envelope.id, 0),
        };
        render(&outgoing).map_err(|cause| Failure::new(Stage::Adapter, cause))
    }
}
