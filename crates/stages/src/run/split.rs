//! The items of a split, each a run of its own, made one at a time.

use model::{Entry, Id, Lineage, Message, Progress, Status};

use super::{Host, Next, Outcome, Run};
use crate::Surroundings;
use crate::leg::Items;

pub struct Split {
    /// The split in hand is last. An item that is split again goes on top of the one that it came from.
    levels: Vec<Level>,
    outbound: bool,
    /// The message that was split.
    pub message: Message,
    /// Runs yielded so far, those of earlier attempts included.
    pub cursor: u64,
    /// Runs that earlier attempts committed, still to be passed over.
    to_skip: u64,
}

struct Level {
    run: Id,
    message: Message,
    items: Items,
    index: u64,
}

/// Stands in while committed items are passed over, so that they answer nobody and count for nothing.
struct Rehearsal<'a>(&'a dyn Host);

impl Split {
    pub(super) fn new(message: Message, items: Items, outbound: bool, run: &Run) -> Split {
        let level = Level { run: run.id, message: message.clone(), items, index: 0 };
        Split { levels: vec![level], outbound, message, cursor: run.progress.cursor, to_skip: run.progress.cursor }
    }

    /// The next item's run. An inbound item has been published or has failed, and an outbound one waits to be sent.
    pub fn next(&mut self, run: &mut Run, host: &mut dyn Host) -> Option<Outcome> {
        let variables = (self.to_skip > 0).then(|| run.around.variables.clone());
        for _ in 0..std::mem::take(&mut self.to_skip) {
            self.advance(run, &mut Rehearsal(host))?;
        }
        if let Some(variables) = variables {
            run.around.variables = variables;
        }
        let outcome = self.advance(run, host)?;
        self.cursor += 1;
        Some(outcome)
    }

    /// Completes the run whose message this is.
    pub fn end(self, run: &mut Run) -> Outcome {
        Outcome { split: true, ..run.end(Status::Completed, self.message) }
    }

    fn advance(&mut self, parent: &mut Run, host: &mut dyn Host) -> Option<Outcome> {
        let (level, emitted) = loop {
            match self.levels.last_mut()?.items.items.next() {
                Some(emitted) => break (self.levels.last_mut()?, emitted),
                None => drop(self.levels.pop()),
            }
        };
        level.index += 1;
        let (id, split_from, made_by) = (host.next_id(), level.run, level.items.made_by);
        let mut message = level.message.clone();
        (message.envelope.id, message.envelope.split) = (id, Some((level.index, level.items.count)));
        if let Some(lineage) = &mut message.envelope.lineage {
            start_count(lineage, id, parent);
        }

        let around = Surroundings::new(parent.revision(), parent.around.variables.clone(), parent.around.seed, id);
        let (leg, entry) = match self.outbound {
            true => (&parent.port.outbound, Entry::Outbound(made_by + 1)),
            false => (&parent.port.inbound, Entry::Inbound(made_by + 1)),
        };
        let mut run = Run::new(parent.port, around, Progress::at(entry));
        let outcome = match leg.take_emitted(&mut run, &mut message, emitted, made_by) {
            Err(failure) => {
                run.step(model::Stage::Pipeline, &message).body = Some(message.body.clone());
                run.fail(&message, &message, failure, host)
            }
            Ok(()) if self.outbound => run.end(Status::Waiting, message),
            Ok(()) => match run.inbound(&message, host) {
                Next::Ended(outcome) => outcome,
                Next::Split(mut inner) => {
                    self.levels.append(&mut inner.levels);
                    inner.end(&mut run)
                }
                Next::Send(_) => unreachable!("an inbound leg sends nothing"),
            },
        };
        parent.around.variables = run.around.variables;
        Some(Outcome { split_from: Some(split_from), ..outcome })
    }
}

/// Gives an item a `max_republishes` count of its own, unless its port has split one of its ancestors.
fn start_count(lineage: &mut Lineage, item: Id, run: &Run) {
    if !lineage.split_by.contains(&run.port.name) {
        lineage.split_by.push(run.port.name.clone());
        (lineage.root, lineage.republishes) = (item, 0);
    }
}

impl Host for Rehearsal<'_> {
    fn next_id(&self) -> Id {
        self.0.next_id()
    }

    fn count_republish(&self, _: &Lineage) -> u64 {
        0
    }

    fn offer(&mut self, _: &Message, _: &Surroundings) -> bool {
        false
    }
}
