//! Why a message matches a subscription or does not.

use expr::Clause;
use model::document::State;
use model::{Message, Name};

use crate::Surroundings;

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
        Explanation { error, hints: hint.into_iter().collect(), subscriptions: subscriptions.collect() }
    }
}
