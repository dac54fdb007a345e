//! The publish at the end of an inbound leg, and the exception path.

use std::sync::Arc;

use model::document::{PortKind, State};
use model::{Entry, Failure, Fault, Message, Promotions, Stage, Status};

use super::{Host, Outcome, Run};
use crate::{Port, Surroundings, View};

pub struct Published {
    pub message: Message,
    /// One for each copy.
    pub routes: Vec<Route>,
}

pub struct Route {
    /// A position in the revision's ports.
    pub port: usize,
    pub ordering_key: Option<String>,
    /// The subscription failed, so the port gets a held run.
    pub failure: Option<Failure>,
}

impl Run<'_> {
    /// Ends the run after a failure: down the port's exception path if it can be, and otherwise held.
    /// `entered` is what entered the failed leg, and `reached` is how far it got.
    pub fn fail(&mut self, entered: &Message, reached: &Message, failure: Failure, host: &mut dyn Host) -> Outcome {
        let Some(exception_type) = self.port.exception_type.clone().filter(|_| entered.envelope.fault.is_none()) else {
            return self.hold(entered, failure);
        };
        let mut failed = Message { body: entered.body.clone(), envelope: entered.envelope.clone() };
        failed.envelope.variables = reached.envelope.variables.clone();
        let mut message = failed.clone();
        self.remember_ancestor(&mut message);
        message.envelope.fault = Some(Arc::new(Fault {
            message: failure.cause.clone(),
            port: self.port.name.clone(),
            stage: failure.stage,
            message_type: entered.envelope.message_type.clone(),
            run: self.id,
            status_code: failure.status_code,
            response_body: failure.response_body.clone(),
        }));
        (message.envelope.id, message.envelope.message_type) = (host.next_id(), Some(exception_type));
        message.envelope.port = self.port.name.clone();
        self.progress.trail.push_failure(self.id, &failure);
        let _compiled_type = self.around.promote(&mut message, true);

        let mut outcome = match self.route(&message, host) {
            Some(published) => {
                Outcome { published: Some(published), ..self.end(Status::Exception, self.findable(failed)) }
            }
            None => self.suspend(message),
        };
        outcome.error =
            Some(outcome.error.map_or_else(|| failure.to_string(), |unrouted| format!("{failure}; {unrouted}")));
        outcome
    }

    pub(crate) fn hold(&mut self, entered: &Message, failure: Failure) -> Outcome {
        self.progress.trail.push_failure(self.id, &failure);
        Outcome { error: Some(failure.to_string()), ..self.end(Status::Error, self.findable(entered.clone())) }
    }

    pub(super) fn publish_or_fail(&mut self, entered: &Message, mut message: Message, host: &mut dyn Host) -> Outcome {
        self.publish(&mut message, host).unwrap_or_else(|failure| self.fail(entered, &message, failure, host))
    }

    pub(super) fn publish(&mut self, message: &mut Message, host: &mut dyn Host) -> Result<Outcome, Failure> {
        let is_reply = self.port.kind != PortKind::Receive;
        let is_exception =
            message.envelope.fault.is_some() && message.envelope.message_type == self.port.exception_type;
        let lenient = is_exception || self.port.kind == PortKind::Send && message.body.bytes().is_empty();
        self.around.promote(message, lenient).map_err(|cause| Failure::new(Stage::Publish, cause))?;
        if let Some(lineage) = message.envelope.lineage.as_mut().filter(|_| is_reply) {
            lineage.republishes = host.count_republish(lineage);
            let limit = self.revision().max_republishes;
            if lineage.republishes > limit {
                self.progress.entry = Entry::Publish;
                let cause = format!(
                    "one message led to more than {limit} publishes (`max_republishes`); do ports subscribe to each other in a cycle?"
                );
                return Ok(self.hold(message, Failure::new(Stage::Publish, cause)));
            }
        }
        match self.route(message, host) {
            Some(published) => {
                Ok(Outcome { published: Some(published), ..self.end(Status::Completed, message.clone()) })
            }
            None if self.port.exception_type.is_some() && message.envelope.fault.is_none() => {
                Err(Failure::new(Stage::Publish, unrouted(message)))
            }
            None => Ok(self.suspend(message.clone())),
        }
    }

    fn suspend(&mut self, message: Message) -> Outcome {
        self.progress.entry = Entry::Publish;
        let failure = Failure::new(Stage::Publish, unrouted(&message));
        Outcome { status: Status::Suspended, ..self.hold(&message, failure) }
    }

    /// `None` if nobody wants the message.
    fn route(&mut self, message: &Message, host: &mut dyn Host) -> Option<Published> {
        let (revision, view) = (self.revision(), self.around.subscribing(message));
        let mut routes = vec![];
        for subscription in
            revision.index.candidates(&view).into_iter().map(|position| &revision.subscriptions[position])
        {
            let failure = match subscription.expression.holds(&view) {
                Ok(false) => continue,
                Ok(true) => None,
                Err(error) => {
                    Some(Failure { name: subscription.group.clone(), ..Failure::new(Stage::Subscription, error) })
                }
            };
            for &port in subscription.ports.iter().filter(|port| revision.ports[**port].state != State::Disabled) {
                routes.push(match ordering_key(&revision.ports[port], &self.view(message)) {
                    Ok(ordering_key) => Route { port, ordering_key, failure: failure.clone() },
                    Err(failure) => Route { port, ordering_key: Some(String::new()), failure: Some(failure) },
                });
            }
        }
        let answered = host.offer(message, &self.around);
        if routes.is_empty() && !answered {
            return None;
        }
        let only_sends = |port: &Port| port.kind == PortKind::Send && port.outbound.is_empty();
        if !answered && routes.iter().all(|route| only_sends(&revision.ports[route.port])) {
            message.body.forget_tree();
        }
        self.step(Stage::Publish, message);
        Some(Published { message: message.clone(), routes })
    }

    /// The key that `message` has on this run's port, if the port is ordered.
    pub fn ordering_key(&self, message: &Message) -> Result<Option<String>, Failure> {
        ordering_key(self.port, &self.view(message))
    }

    /// For a run whose subscription failed: whether any subscription of its port wants the message now.
    pub(super) fn still_subscribes(&self, message: &Message) -> Result<bool, Failure> {
        let (revision, view) = (self.revision(), self.around.subscribing(message));
        let position = revision.ports.get_index_of(&self.port.name);
        // Only the subscription that failed counts, since the others have had their say.
        let failed_group =
            self.progress.trail.steps.iter().rfind(|step| step.error.is_some()).and_then(|step| step.detail.as_ref());
        let mut own = revision
            .subscriptions
            .iter()
            .filter(|subscription| position.is_some_and(|at| subscription.ports.contains(&at)));
        let Some(subscription) = own.clone().find(|s| s.group.as_ref() == failed_group).or_else(|| own.next()) else {
            return Ok(false);
        };
        let holds = subscription.expression.holds(&view);
        holds.map_err(|error| Failure { name: subscription.group.clone(), ..Failure::new(Stage::Subscription, error) })
    }

    /// Keeps the promotions that tokens such as `Promoted.Order.Id` will ask this message's descendants for.
    pub(crate) fn remember_ancestor(&self, message: &mut Message) {
        let (revision, envelope) = (self.revision(), &mut message.envelope);
        let mut keep = |message_type, value: &dyn Fn(&str) -> Option<expr::Value>| {
            let Some(names) = revision.inherited.get(message_type) else { return };
            let values = names.iter().filter_map(|name| Some((name.clone(), value(name)?))).collect();
            envelope.ancestors.retain(|ancestor| ancestor.message_type != *message_type);
            envelope.ancestors.push(Promotions { message_type: model::Name::clone(message_type), values });
        };
        if let Some(published) = &envelope.promoted {
            keep(&published.message_type, &|name| published.values.get(name).cloned());
        }
        let published_as = envelope.promoted.as_ref().map(|published| &published.message_type);
        let current = envelope.message_type.as_ref().filter(|name| Some(*name) != published_as);
        if let Some(current) = current.and_then(|name| revision.types.get(name)) {
            keep(&current.name, &|name| current.promotion(name, &message.body, revision.limits.nesting).ok());
        }
    }

    /// Gives a message that failed before its publish the promotions that can be read, so that Tracking finds it.
    fn findable(&self, mut message: Message) -> Message {
        if message.envelope.promoted.is_none() {
            let _untyped = self.around.promote(&mut message, true);
        }
        message
    }
}

impl Surroundings<'_> {
    /// Validates `message` and evaluates its promotions. With `lenient`, nothing in the body can make that fail.
    pub(crate) fn promote(&self, message: &mut Message, lenient: bool) -> Result<(), String> {
        let message_type = self.revision.message_type(message.envelope.message_type.as_deref().unwrap_or_default())?;
        if let Some(schema) = message_type.schema.as_ref().filter(|_| !lenient) {
            schema.validate(&View { around: self, message, subscribing: false })?;
        }
        message.envelope.promoted = Some(message_type.promote(&message.body, self.revision.limits.nesting, lenient)?);
        Ok(())
    }
}

/// Messages with no value for the key share the empty one.
fn ordering_key(port: &Port, view: &View) -> Result<Option<String>, Failure> {
    let key = port.ordering.as_ref().map(|key| key.value(view)).transpose();
    let key = key.map_err(|error| Failure::new(Stage::Subscription, format!("`ordering_key`: {error}")))?;
    Ok(key.map(|key| key.to_text().into_owned()))
}

fn unrouted(message: &Message) -> String {
    format!("no port subscribes to this {} message", message.envelope.message_type.as_deref().unwrap_or_default())
}
