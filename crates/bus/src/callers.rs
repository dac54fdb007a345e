//! The callers who wait on two-way receive ports.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use model::document::ResponseFrom;
use model::{Id, Message, Name};
use parking_lot::Mutex;
use stages::Surroundings;
use store::Removed;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::job::Job;

#[derive(Default)]
pub(crate) struct Callers {
    by_flow: Mutex<HashMap<Id, Arc<Caller>>>,
    /// Those with `response_from: bus`, oldest first.
    on_bus: Mutex<BTreeMap<Id, Arc<Caller>>>,
}

pub(crate) struct Caller {
    /// Also the id of the receive port's run.
    pub flow: Id,
    pub port: Name,
    from: ResponseFrom,
    /// Cancelled when the caller of a `durable: false` flow has gone without an answer.
    pub abandoned: CancellationToken,
    pub state: Mutex<CallerState>,
}

pub(crate) struct CallerState {
    /// The first message that the receive port published.
    pub request: Option<Message>,
    /// Whether new runs of the flow stay in memory.
    pub in_memory: bool,
    /// The runs of the flow that are neither finished nor held.
    pub live: HashMap<Id, Whereabouts>,
    /// The last error of the response subscription, to explain a response that never came.
    pub subscription_error: Option<String>,
    /// Gone once the wait has been decided. It is dropped to say that no response will come.
    waiting: Option<oneshot::Sender<Message>>,
    /// A response has been chosen, and its publish is being committed.
    taken: bool,
    timed_out: bool,
}

pub(crate) enum Whereabouts {
    /// Only in memory, with what it takes to store it.
    Memory(Box<Job>),
    /// Stored behind its job's back, in this row.
    StoredSince(Removed),
    /// Its job knows.
    Known,
}

/// A caller's response, between the match and the commit. If it is dropped, the caller waits on.
pub(crate) struct Answer {
    caller: Arc<Caller>,
    response: Option<Message>,
}

impl Callers {
    pub fn register(
        &self,
        flow: Id,
        port: Name,
        from: ResponseFrom,
        in_memory: bool,
    ) -> (Arc<Caller>, oneshot::Receiver<Message>) {
        let (waiting, response) = oneshot::channel();
        let live = [(flow, Whereabouts::Known)].into_iter().collect();
        let state = CallerState {
            request: None,
            in_memory,
            live,
            subscription_error: None,
            waiting: Some(waiting),
            taken: false,
            timed_out: false,
        };
        let caller =
            Arc::new(Caller { flow, port, from, abandoned: CancellationToken::new(), state: Mutex::new(state) });
        self.by_flow.lock().insert(flow, caller.clone());
        if from == ResponseFrom::Bus {
            self.on_bus.lock().insert(flow, caller.clone());
        }
        (caller, response)
    }

    pub fn remove(&self, caller: &Caller) {
        self.by_flow.lock().remove(&caller.flow);
        if caller.from == ResponseFrom::Bus {
            self.on_bus.lock().remove(&caller.flow);
        }
    }

    pub fn of_flow(&self, flow: Id) -> Option<Arc<Caller>> {
        self.by_flow.lock().get(&flow).cloned()
    }

    pub fn any(&self) -> bool {
        !self.by_flow.lock().is_empty()
    }

    pub fn all(&self) -> Vec<Arc<Caller>> {
        self.by_flow.lock().values().cloned().collect()
    }

    /// Gives `message` to the oldest caller that it answers. `own` is the caller of its flow.
    pub fn offer(&self, message: &Message, own: Option<&Arc<Caller>>, around: &Surroundings) -> Option<Answer> {
        if let Some(own) = own {
            own.state.lock().request.get_or_insert_with(|| message.clone());
        }
        let is_request_of = |caller: &Caller| caller.port == message.envelope.port && message.envelope.fault.is_none();
        let mut candidates: Vec<_> =
            self.on_bus.lock().values().filter(|caller| !is_request_of(caller)).cloned().collect();
        if let Some(own) = own.filter(|own| own.from == ResponseFrom::Flow) {
            candidates.insert(candidates.partition_point(|caller| caller.flow < own.flow), own.clone());
        }
        let caller = candidates.into_iter().find(|caller| caller.take_if_answered_by(message, around))?;
        Some(Answer { caller, response: Some(message.clone()) })
    }
}

impl Caller {
    pub fn is_waiting(&self) -> bool {
        self.state.lock().waiting.is_some()
    }

    /// Ends the wait, unless a response is on its way. Then that arrives, or the wait ends when it fails to commit.
    pub fn time_out(&self) {
        let mut state = self.state.lock();
        state.timed_out = true;
        self.end_if_hopeless(&mut state);
    }

    /// Call this after a run of the flow has finished or been held.
    pub fn check_hope(&self) {
        self.end_if_hopeless(&mut self.state.lock());
    }

    fn end_if_hopeless(&self, state: &mut CallerState) {
        if !state.taken && (state.timed_out || self.from == ResponseFrom::Flow && state.live.is_empty()) {
            state.waiting = None;
        }
    }

    fn take_if_answered_by(&self, message: &Message, around: &Surroundings) -> bool {
        let is_open = |state: &CallerState| state.waiting.is_some() && !state.taken;
        let request = Some(self.state.lock()).filter(|state| is_open(state)).and_then(|state| state.request.clone());
        let answering = around.revision.ports.get(&self.port).and_then(|port| port.answering.as_ref());
        let Some((request, answering)) = request.zip(answering) else { return false };
        let matched = answering.subscription.holds(&around.answering(request).subscribing(message));
        let mut state = self.state.lock();
        let takes = matched == Ok(true) && is_open(&state);
        state.taken |= takes;
        state.subscription_error = matched.err().map(String::from).or(state.subscription_error.take());
        takes
    }
}

impl Answer {
    pub fn deliver(mut self) {
        let waiting = self.caller.state.lock().waiting.take();
        if let Some((waiting, response)) = waiting.zip(self.response.take()) {
            let _gone = waiting.send(response);
        }
    }
}

impl Drop for Answer {
    fn drop(&mut self) {
        let mut state = self.caller.state.lock();
        state.taken = false;
        self.caller.end_if_hopeless(&mut state);
    }
}
