//! Waiting callers whom another node may have to answer. Only nodes that share PostgreSQL store any.

use std::sync::Arc;

use foldhash::HashMap;
use model::{Id, Message};

use crate::sql::{Args, Row, Transaction, args, to_json};
use crate::{Change, Error, Nodes, PortId, Result};

#[derive(Debug, Clone)]
pub struct Caller {
    pub flow: Id,
    pub port: PortId,
    /// Whether a message of any flow may answer it.
    pub from_bus: bool,
    pub request: Message,
}

/// What a commit does to a stored caller.
#[derive(Debug)]
pub enum CallerChange {
    Add(Caller),
    /// For another node's caller. It fails the change unless that caller still waits.
    Answer(Id, Message),
    /// For this node's own. It fails the change if another node has answered.
    AnswerHere(Id),
    /// Lets no more answers in, and leaves one that has come.
    Close(Id),
    Remove(Id),
}

/// How a stored caller's wait stands.
#[derive(Debug)]
pub enum Prospect {
    Answered(Box<Message>),
    /// Some run of its flow is still waiting.
    Hopeful,
    Hopeless,
}

const CALLERS: &str = "SELECT flow_id, port_id, from_bus, envelope, content_type, body FROM callers
                      WHERE answer_flow_id IS NULL AND lease <> ? AND flow_id IN ({?})";

impl Nodes {
    pub async fn prospect(&self, flow: Id) -> Result<Prospect> {
        // A run's id is greater than its flow's, and no older row is read.
        let sql = "SELECT answer_flow_id, answer_envelope, answer_content_type, answer_body,
                   (SELECT id FROM pending WHERE id > asked AND pending.flow_id = asked AND status = 0 ORDER BY id LIMIT 1)
                   FROM (SELECT ? AS asked) AS given LEFT JOIN callers ON callers.flow_id = asked";
        let row = self.fetch(sql, args![flow]).await?.remove(0);
        Ok(match (row.get::<Option<i64>>(0)?, row.get::<Option<i64>>(4)?) {
            (Some(flow), _) => Prospect::Answered(Box::new(row.message(1, Id(flow))?)),
            (None, Some(_)) => Prospect::Hopeful,
            (None, None) => Prospect::Hopeless,
        })
    }

    /// The flows of other nodes' callers on these ports whom any message may answer, and those of the callers that are
    /// not `known`.
    pub async fn callers_on_bus(
        &self,
        lease: i64,
        ports: &[PortId],
        known: impl Fn(Id) -> bool,
    ) -> Result<(Vec<Id>, Vec<Caller>)> {
        let sql = "SELECT flow_id FROM callers WHERE answer_flow_id IS NULL AND lease <> ? AND from_bus = 1 AND port_id IN ({?})";
        let rows = self.fetch_each(sql, args![lease], ports).await?;
        let flows: Vec<Id> = rows.iter().map(|row| row.id(0)).collect::<Result<_>>()?;
        let new: Vec<Id> = flows.iter().copied().filter(|flow| !known(*flow)).collect();
        let rows = self.fetch_each(CALLERS, args![lease], &new).await?;
        Ok((flows, rows.iter().map(Row::caller).collect::<Result<_>>()?))
    }
}

impl Transaction<'_> {
    /// Other nodes' callers who wait on these flows.
    pub(crate) async fn callers_of(&mut self, flows: &[Id]) -> Result<HashMap<Id, Arc<Caller>>> {
        let lease = self.lease;
        let rows = self.fetch_rows(CALLERS, || args![lease], flows, |args, flow| args.with(*flow)).await?;
        rows.iter().map(|row| row.caller().map(|caller| (caller.flow, Arc::new(caller)))).collect()
    }

    /// `changes` come with their numbers, for saying which one lost a race.
    pub(crate) async fn write_callers(&mut self, changes: &[(usize, &Change)]) -> Result<()> {
        let (lease, mut added, mut answers, mut closed, mut removed) = (self.lease, vec![], vec![], vec![], vec![]);
        for (number, change) in changes {
            for caller in &change.callers {
                match caller {
                    CallerChange::Add(caller) => added.push(caller),
                    CallerChange::Answer(flow, message) => answers.push((*flow, *number, Some(message))),
                    CallerChange::AnswerHere(flow) => answers.push((*flow, *number, None)),
                    CallerChange::Close(flow) => closed.push(*flow),
                    CallerChange::Remove(flow) => removed.push(*flow),
                }
            }
        }
        let sql = "INSERT INTO callers (flow_id, lease, port_id, from_bus, envelope, content_type, body)
                   VALUES {(?, ?, ?, ?, ?, ?, ?)} ON CONFLICT DO NOTHING";
        let bind = |args: Args, new: &&Caller| {
            with_message(args.with(new.flow).with(lease).with(new.port).with(new.from_bus), &new.request)
        };
        self.execute_rows(sql, Args::default, &added, bind).await?;

        // In the same order on every node, so that none waits for another that waits for it.
        answers.sort_by_key(|(flow, ..)| *flow);
        for (flow, change, message) in answers {
            let won = match message {
                Some(message) => {
                    let sql = "UPDATE callers SET answer_flow_id = ?, answer_envelope = ?, answer_content_type = ?,
                               answer_body = ? WHERE flow_id = ? AND answer_flow_id IS NULL";
                    self.execute(sql, with_message(args![message.envelope.flow], message).with(flow)).await? == 1
                }
                None => {
                    let sql = "DELETE FROM callers WHERE flow_id = ? RETURNING answer_flow_id";
                    self.fetch(sql, args![flow])
                        .await?
                        .first()
                        .map_or(Ok(None), |row| row.get::<Option<i64>>(0))?
                        .is_none()
                }
            };
            if !won {
                return Err(Error::Overtaken { change, caller: Some(flow) });
            }
        }
        let sql = "DELETE FROM callers WHERE answer_flow_id IS NULL AND flow_id IN ({?})";
        self.execute_rows(sql, Args::default, &closed, |args, flow| args.with(*flow)).await?;
        let sql = "DELETE FROM callers WHERE flow_id IN ({?})";
        self.execute_rows(sql, Args::default, &removed, |args, flow| args.with(*flow)).await.map(drop)
    }
}

fn with_message(args: Args, message: &Message) -> Args {
    args.with(&to_json(&message.envelope)).with_body(&message.body)
}

impl Row {
    fn caller(&self) -> Result<Caller> {
        let flow = self.id(0)?;
        Ok(Caller { flow, port: PortId(self.get(1)?), from_bus: self.flag(2)?, request: self.message(3, flow)? })
    }

    /// Reads an envelope, a content type and a body.
    pub(crate) fn message(&self, column: usize, flow: Id) -> Result<Message> {
        Ok(Message { envelope: model::Envelope { flow, ..self.json(column)? }, body: self.body(column + 1)? })
    }
}
