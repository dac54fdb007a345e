//! Why a message matches a subscription or does not.

use expr::Clause;
use model::document::{PortKind, ResponseFrom, State};
use model::{Message, Name};

use crate::{Port, Surroundings, View};

pub struct Explanation {
    /// Why the message could not be published at all.
    pub error: Option<String>,
    /// Near misses, each with its fix.
    pub hints: Vec<String>,
    pub subscriptions: Vec<Explained>,
}

pub struct Explained {
    pub port: Name,
    /// The send port group that the subscription belongs to, if it is not the port's own.
    pub group: Option<Name>,
    pub state: State,
    pub matched: Result<bool, String>,
    pub clauses: Vec<Clause>,
}

impl Surroundings<'_> {
    /// Evaluates every subscription, clause by clause, as a publish of `message` would.
    pub fn explain(&self, mut message: Message) -> Explanation {
        let error = self.promote(&mut message, false).err();
        if error.is_some() {
            let _unknown_type = self.promote(&mut message, true);
        }
        let view = self.subscribing(&message);
        let subscriptions = self.revision.subscriptions.iter().flat_map(|subscription| {
            subscription.ports.iter().map(|position| &self.revision.ports[*position]).map(|port| Explained {
                port: port.name.clone(),
                group: subscription.group.clone(),
                state: port.state,
                matched: subscription
                    .expression
                    .holds(&view)
                    .map(|holds| holds && port.state != State::Disabled)
                    .map_err(String::from),
                clauses: subscription.expression.explain(&view),
            })
        });
        let hint = view.message_type().and_then(|known| known.namespace_hint(&message.body, view.limits().nesting));
        let subscriptions: Vec<_> = subscriptions.collect();
        let hints = hint
            .into_iter()
            .chain(subscriptions.iter().filter_map(Explained::spelling_hint))
            .chain(self.response_hints(&view));
        Explanation { error, hints: hints.collect(), subscriptions }
    }

    /// A reply that comes in through another receive port starts a flow of its own, which `response_from: flow` ignores.
    fn response_hints(&self, view: &View) -> Vec<String> {
        let (ports, envelope) = (&self.revision.ports, &view.message.envelope);
        let may_be_source = |port: &Port| match envelope.port.as_str() {
            "" => port.adapter_type == envelope.message_type,
            publisher => port.name == publisher,
        };
        let misses = |waiting: &&Port| {
            let Some(answering) = waiting.answering.as_ref().filter(|answering| answering.from == ResponseFrom::Flow)
            else {
                return false;
            };
            let could_hold = |clause: &Clause| clause.result == Ok(true) || clause.text.contains("Request.");
            ports.values().any(|port| port.kind == PortKind::Receive && port.answering.is_none() && may_be_source(port))
                && answering.subscription.explain(view).iter().all(could_hold)
        };
        let hint = |port: &Port| {
            format!(
                "{} takes a response only from its request's own flow; to answer it with this message, give it `response_from: bus`",
                port.name
            )
        };
        ports.values().filter(misses).map(hint).collect()
    }
}

impl Explained {
    fn spelling_hint(&self) -> Option<String> {
        let (one, other) =
            self.clauses.iter().find_map(|clause| clause.near_miss.as_ref()).filter(|_| self.matched == Ok(false))?;
        let (difference, fix) =
            if one.trim() == other.trim() { ("the space around them", "trim") } else { ("letter case", "upper") };
        Some(format!(
            "{}: {} and {} differ only in {difference}; compare with {fix}(…)",
            self.port,
            expr::quote(one),
            expr::quote(other)
        ))
    }
}
