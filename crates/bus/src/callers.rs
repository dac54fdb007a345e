//! The callers who wait on two-way receive ports.
//!
//! A caller is stored once a run of its flow is left for any node to take, or from the start if any message may answer
//! it. Other nodes then work with a stand-in, and the stored row decides whose answer counts.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use model::document::ResponseFrom;
use model::{Id, Message, Name};
use parking_lot::Mutex;
use stages::Surroundings;
use store::{CallerChange, PortId, Removed};
use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;

use crate::application::Live;
use crate::cluster::{Cluster, SharedRead};
use crate::job::Job;
use crate::queue::Queue;

#[derive(Default)]
pub(crate) struct Callers {
    by_flow: Mutex<HashMap<Id, Arc<Caller>>>,
    /// Those with `response_from: bus`, other nodes' too, oldest first.
    on_bus: Mutex<BTreeMap<Id, Arc<Caller>>>,
    on_bus_read: SharedRead,
}

pub(crate) struct Caller {
    /// Also the id of the receive port's run.
    pub flow: Id,
    pub port: Name,
    port_id: PortId,
    pub from: ResponseFrom,
    is_stand_in: bool,
    /// Says that its stored row, or its flow's, may have changed.
    pub changed: Notify,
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
    /// Whether it has a stored row, or is about to.
    pub is_shared: bool,
    /// Its row says that it has been answered, or has gone.
    overtaken: bool,
}

/// The callers that one change concerns.
pub(crate) struct Involved {
    own: Option<Arc<Caller>>,
    answers: Vec<(Arc<Caller>, Message)>,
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
        queue: &Queue,
        from: ResponseFrom,
        in_memory: bool,
    ) -> (Arc<Caller>, oneshot::Receiver<Message>) {
        let (mut caller, response) = Caller::new(flow, queue, from);
        let state = caller.state.get_mut();
        (state.in_memory, state.is_shared) = (in_memory, from == ResponseFrom::Bus && queue.core.cluster.is_shared());
        let caller = Arc::new(caller);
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

    /// Brings in the callers whom any message may answer and who wait on other nodes.
    pub async fn read_others(&self, cluster: &Cluster, live: &Live) -> store::Result<()> {
        let Some(nodes) = cluster.nodes.as_ref().filter(|_| !live.answered_by_any.is_empty()) else { return Ok(()) };
        let read = async {
            let known = |flow| self.on_bus.lock().contains_key(&flow);
            let (flows, new) = nodes.callers_on_bus(cluster.lease(), &live.answered_by_any, known).await?;
            let (flows, mut on_bus) = (flows.into_iter().collect::<HashSet<_>>(), self.on_bus.lock());
            on_bus.retain(|flow, caller| !caller.is_stand_in || flows.contains(flow));
            on_bus.extend(new.iter().filter_map(|stored| Some((stored.flow, Caller::of_another_node(stored, live)?))));
            Ok(())
        };
        Box::pin(self.on_bus_read.join(read)).await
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
    pub fn of_another_node(stored: &store::Caller, live: &Live) -> Option<Arc<Caller>> {
        let from = if stored.from_bus { ResponseFrom::Bus } else { ResponseFrom::Flow };
        let (mut caller, _) = Caller::new(stored.flow, live.queue(stored.port)?, from);
        let state = caller.state.get_mut();
        (state.request, state.is_shared, caller.is_stand_in) = (Some(stored.request.clone()), true, true);
        Some(Arc::new(caller))
    }

    fn new(flow: Id, queue: &Queue, from: ResponseFrom) -> (Caller, oneshot::Receiver<Message>) {
        let (waiting, response) = oneshot::channel();
        let state = CallerState {
            request: None,
            in_memory: false,
            live: [(flow, Whereabouts::Known)].into_iter().collect(),
            subscription_error: None,
            waiting: Some(waiting),
            taken: false,
            timed_out: false,
            is_shared: false,
            overtaken: false,
        };
        let (port, port_id, changed, abandoned) =
            (queue.name.clone(), queue.id, Notify::new(), CancellationToken::new());
        (Caller { flow, port, port_id, from, is_stand_in: false, changed, abandoned, state: state.into() }, response)
    }

    pub fn look_in_store(&self) {
        if self.state.lock().is_shared {
            self.changed.notify_one();
        }
    }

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
    pub fn check_hope(&self, cluster: &Cluster) {
        self.end_if_hopeless(&mut self.state.lock());
        match (self.from, self.is_stand_in) {
            (ResponseFrom::Flow, true) => cluster.announce_flow(self.flow),
            (ResponseFrom::Flow, false) => self.look_in_store(),
            (ResponseFrom::Bus, _) => {}
        }
    }

    fn end_if_hopeless(&self, state: &mut CallerState) {
        // What other nodes do is not in `live`.
        let is_spent = self.from == ResponseFrom::Flow && !state.is_shared && state.live.is_empty();
        if !state.taken && (state.timed_out || is_spent) {
            state.waiting = None;
        }
    }

    fn take_if_answered_by(&self, message: &Message, around: &Surroundings) -> bool {
        let is_open = |state: &CallerState| state.waiting.is_some() && !state.taken && !state.overtaken;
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

impl Involved {
    pub fn new(own: Option<Arc<Caller>>, answers: &[Answer]) -> Involved {
        let answers = answers.iter().filter_map(|answer| Some((answer.caller.clone(), answer.response.clone()?)));
        Involved { own, answers: answers.collect() }
    }

    /// Only the committer calls this, so a caller's row is added before any change that knows of it.
    pub fn changes(&self, leaves_runs: bool) -> Vec<CallerChange> {
        let mut changes = vec![];
        if let Some(own) = self.own.as_ref().filter(|own| !own.is_stand_in) {
            let (mut state, from_bus) = (own.state.lock(), own.from == ResponseFrom::Bus);
            if let Some(request) =
                state.request.clone().filter(|_| state.waiting.is_some() && (leaves_runs || from_bus))
            {
                state.is_shared = true;
                changes.push(CallerChange::Add(store::Caller { flow: own.flow, port: own.port_id, from_bus, request }));
            }
        }
        for (caller, response) in self.answers.iter().filter(|(caller, _)| caller.state.lock().is_shared) {
            changes.push(match caller.is_stand_in {
                true => CallerChange::Answer(caller.flow, response.clone()),
                false => CallerChange::AnswerHere(caller.flow),
            });
        }
        changes
    }
}

impl Answer {
    pub fn is_from_bus(&self) -> bool {
        self.caller.from == ResponseFrom::Bus
    }

    pub fn note_overtaken(&self, flow: Id) {
        self.caller.state.lock().overtaken |= self.caller.flow == flow;
    }

    pub fn deliver(mut self, cluster: &Cluster) {
        if self.caller.is_stand_in {
            cluster.announce_flow(self.caller.flow);
        }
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
