//! A running Application, which lives on through its revisions.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use arc_swap::ArcSwap;
use foldhash::HashMap;
use jiff::Timestamp;
use model::document::{PortKind, ResponseFrom, State};
use model::{Json, Name};
use parking_lot::Mutex;
use stages::{Port, Revision};
use store::{ApplicationId, PortId, Variables};

use crate::Core;
use crate::callers::Callers;
use crate::cluster::SharedRead;
use crate::meter::Meter;
use crate::queue::Queue;
use crate::receivers::Receivers;

pub(crate) struct App {
    pub id: ApplicationId,
    pub core: Arc<Core>,
    live: ArcSwap<Live>,
    /// The committed application variables.
    pub variables: Mutex<Variables>,
    variables_read: SharedRead,
    /// Held from reading application variables until the writes have committed, so that this node's legs take turns
    /// instead of conflicting.
    pub variables_turn: tokio::sync::Mutex<()>,
    pub callers: Callers,
    pub meter: Meter,
    receivers: Receivers,
}

/// One revision, with its ports' queues.
pub(crate) struct Live {
    pub number: i64,
    pub revision: Arc<Revision>,
    /// With its secrets.
    pub document: Json,
    /// In the order of the revision's ports.
    pub queues: Vec<Arc<Queue>>,
    /// The ports with `response_from: bus`.
    pub answered_by_any: Vec<PortId>,
}

/// A revision that is stored and compiled.
pub(crate) struct Compiled {
    pub number: i64,
    pub revision: Revision,
    pub document: Json,
    pub ports: HashMap<Name, PortId>,
}

impl App {
    pub fn new(core: Arc<Core>, variables: Variables, compiled: Compiled) -> Arc<App> {
        Arc::new_cyclic(|app| App {
            id: variables.application,
            live: ArcSwap::from_pointee(Live::new(compiled, None, app, &core)),
            core,
            variables: Mutex::new(variables),
            variables_read: Default::default(),
            variables_turn: Default::default(),
            callers: Callers::default(),
            meter: Meter::default(),
            receivers: Receivers::default(),
        })
    }

    pub fn live(&self) -> Arc<Live> {
        self.live.load_full()
    }

    /// Call this while holding the writer, so that no commit can be planned on the old revision and land on the new.
    pub fn swap(self: &Arc<Self>, compiled: Compiled) {
        let live = Live::new(compiled, Some(&self.live()), &Arc::downgrade(self), &self.core);
        self.live.store(Arc::new(live));
    }

    /// Brings queues and receivers into line with the current revision.
    pub fn run_ports(self: &Arc<Self>) {
        if !self.core.started.load(Ordering::Relaxed) {
            return;
        }
        let live = self.live();
        for (port, queue) in live.ports() {
            if self.may_run(port, queue) { queue.start(port) } else { queue.pause() }
        }
        self.receivers.update(self, &live);
    }

    /// Whether a service window has opened or closed since [`App::run_ports`].
    pub fn is_out_of_step(&self) -> bool {
        self.live().ports().any(|(port, queue)| self.may_run(port, queue) == queue.is_paused())
    }

    /// The ports that run on one node only.
    pub fn duties(&self) -> Vec<PortId> {
        self.live().ports().filter(|(port, _)| port.needs_one_node()).map(|(_, queue)| queue.id).collect()
    }

    /// Brings in what other nodes have written to the application variables.
    pub async fn read_variables(&self) -> store::Result<()> {
        if !self.core.cluster.is_shared() || self.live().revision.application_variables().next().is_none() {
            return Ok(());
        }
        let read = async { self.core.store.variables(self.id).await.map(|stored| self.note_variables(stored)) };
        Box::pin(self.variables_read.join(read)).await
    }

    pub fn note_variables(&self, committed: Variables) {
        let mut known = self.variables.lock();
        if known.version < committed.version {
            *known = committed;
        }
    }

    fn may_run(&self, port: &Port, queue: &Queue) -> bool {
        let is_open = port.state == State::Started && port.opens_at(Timestamp::now()).is_none();
        // A receive port's queue holds only resumed and interrupted runs, which are on the bus already.
        port.kind == PortKind::Receive || is_open && (!port.needs_one_node() || self.core.cluster.has_duty(queue.id))
    }
}

impl Live {
    fn new(compiled: Compiled, previous: Option<&Live>, app: &std::sync::Weak<App>, core: &Arc<Core>) -> Live {
        let Compiled { number, revision, document, ports } = compiled;
        let queue = |name: &Name| match previous.and_then(|live| live.port(name)) {
            // After renames that this node did not see, the name may be another port's.
            Some((_, queue)) if queue.id == ports[name] => queue.clone(),
            _ => Queue::new(ports[name], format!("{}/{name}", revision.name), name.clone(), app.clone(), core.clone()),
        };
        let from_bus = |port: &&Port| port.answering.as_ref().is_some_and(|rule| rule.from == ResponseFrom::Bus);
        let answered_by_any = revision.ports.values().filter(from_bus).map(|port| ports[&port.name]).collect();
        Live {
            number,
            answered_by_any,
            queues: revision.ports.keys().map(queue).collect(),
            revision: Arc::new(revision),
            document,
        }
    }

    pub fn port(&self, name: &str) -> Option<(&Port, &Arc<Queue>)> {
        self.revision.ports.get_full(name).map(|(position, _, port)| (port, &self.queues[position]))
    }

    pub fn queue(&self, id: PortId) -> Option<&Arc<Queue>> {
        self.queues.iter().find(|queue| queue.id == id)
    }

    pub fn ports(&self) -> impl Iterator<Item = (&Port, &Arc<Queue>)> {
        self.revision.ports.values().zip(&self.queues)
    }
}
