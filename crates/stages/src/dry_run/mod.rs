//! Takes one message through an Application in memory. The legs are the real ones, but nothing is sent or stored.

mod host;

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::Timestamp;
use model::adapter::{Payload, SendError};
use model::document::{PortKind, State};
use model::{Entry, Failure, Id, Message, Name, Progress, Stage, Status, Values};
use uuid::Uuid;

use crate::{Host, Next, Outcome, Port, Ready, Revision, Run, Surroundings};
use host::MemoryHost;

pub struct DryRun<'a> {
    pub revision: &'a Revision,
    /// The application variables to start with. Those left out have their defaults.
    pub variables: Values,
    /// What `now()` gives. Ids count up from it, so the same time gives the same ids and GUIDs.
    pub now: Timestamp,
    /// It stops after this many runs, since all of them are kept in memory.
    pub most_runs: usize,
}

pub enum Start {
    /// As if the adapter of this receive port had handed it over. The adapter's own checks are not made.
    Received { port: Name, payload: Payload },
    /// As if it had been published with this type. With `port`, that subscriber alone gets it, whatever its
    /// subscription says.
    Published { message_type: Name, payload: Payload, variables: Values, port: Option<Name> },
    /// A stored message, entering its port where it did before.
    Entered { port: Name, message: Message, entry: Entry },
}

/// Stands in for the destinations. It is asked once for each send, and a failure is not retried.
pub type Replies<'a> = &'a mut dyn FnMut(&Port, &Sent) -> Result<Payload, SendError>;

pub struct Report {
    /// In the order in which they started, except that a split's items come before the run that made them.
    pub runs: Vec<Record>,
    /// What the caller of a two-way receive port would get.
    pub answer: Option<Payload>,
    /// The application variables afterwards.
    pub variables: Values,
    /// Whether there would have been more than [`DryRun::most_runs`] runs.
    pub cut_short: bool,
}

pub struct Record {
    pub port: Name,
    /// The run that published its message, or split it off.
    pub parent: Option<Id>,
    /// Has the status, the steps with their bodies, the last message with its variables, and what was published.
    pub outcome: Outcome,
    /// What left the outbound leg of a send port.
    pub sent: Option<Sent>,
}

pub struct Sent {
    pub destination: String,
    /// What else the adapter rendered, such as headers.
    pub settings: Vec<(String, String)>,
    pub message: Message,
}

struct Job<'a> {
    id: Id,
    port: &'a Port,
    parent: Option<Id>,
    message: Message,
    progress: Progress,
}

struct Driver<'a, 'r> {
    settings: &'a DryRun<'a>,
    replies: Replies<'r>,
    host: MemoryHost<'a>,
    queue: VecDeque<Job<'a>>,
    report: Report,
}

impl<'a> DryRun<'a> {
    pub fn new(revision: &'a Revision) -> DryRun<'a> {
        DryRun { revision, variables: Values::default(), now: Timestamp::now(), most_runs: 10_000 }
    }

    /// The error says why the message cannot start there. Failures after that are in the report. A stopped port
    /// runs as if it were started.
    pub fn run(&self, start: Start, replies: Replies) -> Result<Report, String> {
        let report = Report { runs: vec![], answer: None, variables: self.variables.clone(), cut_short: false };
        let mut driver =
            Driver { settings: self, replies, host: MemoryHost::new(self.now), queue: VecDeque::new(), report };
        driver.start(start)?;
        while let Some(job) = driver.queue.pop_front().filter(|_| !driver.is_full()) {
            driver.work(job);
        }
        driver.answer();
        Ok(driver.report)
    }

    fn port(&self, name: &str) -> Result<&'a Port, String> {
        let ports = &self.revision.ports;
        ports.get(name).ok_or_else(|| {
            format!("there is no port `{name}`; {}", model::suggest(name, ports.keys().map(Name::as_str)))
        })
    }
}

impl<'a> Driver<'a, '_> {
    fn start(&mut self, start: Start) -> Result<(), String> {
        let id = self.host.next_id();
        let (port, message, entry) = match start {
            Start::Received { port, payload } => match self.settings.port(&port)? {
                port if port.kind == PortKind::Receive => (port, Run::received(port, id, payload), Entry::Inbound(0)),
                _ => return Err(format!("`{port}` is not a receive port, so the message needs a Message Type")),
            },
            Start::Entered { port, message, entry } => (self.settings.port(&port)?, message, entry),
            Start::Published { message_type, payload, variables, port } => {
                let envelope = model::Envelope {
                    id,
                    flow: id,
                    message_type: Some(message_type),
                    context: Arc::new(payload.context),
                    variables,
                    ..Default::default()
                };
                return self
                    .publish(Message { envelope, body: model::Body::new(payload.bytes, payload.content_type) }, port);
            }
        };
        if port.answering.is_some() && matches!(entry, Entry::Inbound(_) | Entry::Publish) {
            self.host.caller = Some((id, port));
        }
        self.queue.push_back(Job { id, port, parent: None, message, progress: Progress::at(entry) });
        Ok(())
    }

    fn publish(&mut self, mut message: Message, only: Option<Name>) -> Result<(), String> {
        let around = self.surroundings(message.envelope.id);
        around.promote(&mut message, false)?;
        let routes = match only.map(|name| self.settings.port(&name)).transpose()? {
            Some(port) if port.kind == PortKind::Receive => {
                return Err(format!("`{}` is a receive port, which gives a message its type itself", port.name));
            }
            Some(port) => vec![(port, true)],
            None => {
                let explained = around.explain(message.clone()).subscriptions.into_iter();
                let wanting = explained.filter(|one| one.state != State::Disabled && one.matched != Ok(false));
                wanting.map(|one| (&self.settings.revision.ports[&one.port], one.matched.is_ok())).collect()
            }
        };
        for (port, matched) in routes {
            let progress = Progress::at(if matched { Entry::Outbound(0) } else { Entry::Subscription });
            self.queue.push_back(Job {
                id: self.host.next_id(),
                port,
                parent: None,
                message: message.clone(),
                progress,
            });
        }
        Ok(())
    }

    fn work(&mut self, job: Job<'a>) {
        let mut run = Run::new(job.port, self.surroundings(job.id), job.progress);
        let mut next = match run.progress.entry {
            Entry::Subscription | Entry::Outbound(_) => run.outbound(&job.message, &mut self.host),
            _ => run.inbound(&job.message, &mut self.host),
        };
        let mut sent = None;
        let outcome = loop {
            next = match next {
                Next::Ended(outcome) => break outcome,
                Next::Split(mut split) => {
                    while let Some(item) = split.next(&mut run, &mut self.host).filter(|_| !self.is_full()) {
                        self.record(job.port, item.split_from, item, None);
                    }
                    break split.end(&mut run);
                }
                Next::Send(Ready { delivery, message }) => {
                    let sent = sent.insert(Sent {
                        destination: delivery.destination(),
                        settings: delivery.settings(),
                        message,
                    });
                    self.send(&mut run, &job.message, sent)
                }
            };
        };
        self.report.variables = run.around.variables;
        self.record(job.port, job.parent, outcome, sent);
    }

    fn send(&mut self, run: &mut Run, entered: &Message, sent: &Sent) -> Next {
        match (self.replies)(run.port, sent) {
            Ok(reply) => match run.sent(&sent.message, sent.destination.clone(), reply, &self.host) {
                Some(response) => run.inbound(&response, &mut self.host),
                None => Next::Ended(run.end(Status::Completed, sent.message.clone())),
            },
            Err(SendError { cause, status_code, response_body, .. }) => {
                let failure = Failure::named(Stage::Adapter, &sent.destination.as_str().into(), cause);
                let failure = Failure { status_code, response_body, ..failure };
                Next::Ended(run.fail(entered, &sent.message, failure, &mut self.host))
            }
        }
    }

    /// Keeps the outcome of a run, and queues what follows from it.
    fn record(&mut self, port: &'a Port, parent: Option<Id>, outcome: Outcome, sent: Option<Sent>) {
        if outcome.status == Status::Waiting {
            let Outcome { run: id, message, progress, .. } = outcome;
            return self.queue.push_back(Job { id, port, parent, message, progress });
        }
        let (by, published) = (Some(outcome.run), outcome.published.as_ref());
        let copies = published
            .map(|all| all.routes.iter().map(|route| (route.port, route.failure.clone(), all.message.clone())));
        let copies: Vec<_> = copies.into_iter().flatten().collect();
        self.report.runs.push(Record { port: port.name.clone(), parent, outcome, sent });
        for (position, failure, message) in copies {
            let (id, port) = (self.host.next_id(), &self.settings.revision.ports[position]);
            match failure {
                None => self.queue.push_back(Job {
                    id,
                    port,
                    parent: by,
                    message,
                    progress: Progress::at(Entry::Outbound(0)),
                }),
                Some(failure) => {
                    let held = Run::new(port, self.surroundings(id), Progress::at(Entry::Subscription))
                        .hold(&message, failure);
                    self.record(port, by, held, None);
                }
            }
        }
    }

    /// Runs the Response leg for the caller, if a response has been published.
    fn answer(&mut self) {
        let Some(((id, port), response)) = self.host.caller.take().zip(self.host.response.take()) else { return };
        let Some(position) = self.report.runs.iter().position(|record| record.outcome.run == id) else { return };
        let mut run = Run::new(port, self.surroundings(id), self.report.runs[position].outcome.progress.clone());
        run.around.request = self.host.request.take();
        let (answer, mut ended) = run.respond(&response, &mut self.host);
        let solicited = self.report.runs.remove(position);
        (self.report.variables, self.report.answer) = (run.around.variables, answer);
        if self.report.answer.is_some() {
            ended = Outcome { progress: ended.progress, message: ended.message, ..solicited.outcome };
            return self.report.runs.insert(position, Record { outcome: ended, ..solicited });
        }
        let last = self.report.runs.len();
        self.record(port, None, ended, None);
        self.report.runs[position..=last].rotate_right(1);
        while let Some(job) = self.queue.pop_front().filter(|_| !self.is_full()) {
            self.work(job);
        }
    }

    /// Asked only when there is one more run to make.
    fn is_full(&mut self) -> bool {
        self.report.cut_short |= self.report.runs.len().max(self.queue.len()) >= self.settings.most_runs;
        self.report.cut_short
    }

    fn surroundings(&self, run: Id) -> Surroundings<'a> {
        let around = Surroundings::new(self.settings.revision, self.report.variables.clone(), Uuid::nil(), run);
        Surroundings { now: self.settings.now, ..around }
    }
}
