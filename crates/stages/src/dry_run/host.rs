//! What the bus would do for a run, for one flow and with no store.

use std::cell::{Cell, RefCell};

use foldhash::HashMap;
use model::document::ResponseFrom;
use model::{Id, Lineage, Message};

use crate::{Host, Port, Surroundings};

pub(super) struct MemoryHost<'a> {
    /// The run and the port of a caller who waits.
    pub caller: Option<(Id, &'a Port)>,
    pub request: Option<Message>,
    pub response: Option<Message>,
    last_id: Cell<Id>,
    republishes: RefCell<HashMap<Id, u64>>,
}

impl MemoryHost<'_> {
    pub fn new(now: jiff::Timestamp) -> Self {
        let last_id = Cell::new(Id::at(now));
        MemoryHost { caller: None, request: None, response: None, last_id, republishes: RefCell::default() }
    }
}

impl Host for MemoryHost<'_> {
    fn next_id(&self) -> Id {
        self.last_id.update(|last| Id(last.0 + 1));
        self.last_id.get()
    }

    fn count_republish(&self, lineage: &Lineage) -> u64 {
        let mut counts = self.republishes.borrow_mut();
        *counts.entry(lineage.root).and_modify(|count| *count += 1).or_insert(lineage.republishes + 1)
    }

    fn offer(&mut self, message: &Message, around: &Surroundings) -> bool {
        let waiting = self.caller.filter(|_| self.response.is_none());
        let Some((port, answering)) = waiting.and_then(|(_, port)| Some((port, port.answering.as_ref()?))) else {
            return false;
        };
        let request = self.request.get_or_insert_with(|| message.clone()).clone();
        let is_request = port.name == message.envelope.port && message.envelope.fault.is_none();
        let answers = !(is_request && answering.from == ResponseFrom::Bus)
            && answering.subscription.holds(&around.answering(request).subscribing(message)) == Ok(true);
        self.response = answers.then(|| message.clone());
        answers
    }
}
