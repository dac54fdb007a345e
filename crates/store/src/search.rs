//! Finding runs.

use jiff::Timestamp;
use model::{Body, Envelope, Id, Message, Name, Progress, Status, Trail};

use crate::blocks::Ranges;
use crate::parts;
use crate::sql::{Arg, Args, Row, Transaction, args};
use crate::{Result, RunInfo, Store, Terms};

/// Every part that is set must hold.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    /// Any of these.
    pub applications: Option<Vec<String>>,
    pub port: Option<String>,
    /// Any of these. `Running` is never stored.
    pub statuses: Vec<Status>,
    pub flow: Option<Id>,
    pub message_type: Option<String>,
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    /// Pairs such as `promoted.Id` and `4711`.
    pub terms: Vec<(String, String)>,
    /// Only held runs with this [`crate::Cause`].
    pub cause: Option<String>,
    /// Only the runs that started their flows.
    pub received: bool,
    /// Only runs that some node has in memory.
    pub owned: bool,
    /// Only runs older than this one.
    pub before: Option<Id>,
}

#[derive(Debug)]
pub struct RunSummary {
    pub run: RunInfo,
    pub application: Name,
    pub port: Name,
}

#[derive(Debug)]
pub struct RunDetail {
    pub summary: RunSummary,
    pub trail: Trail,
    pub attempts: u64,
    pub due_at: Option<Timestamp>,
}

const SUMMARY: &str = "r.id, port_id, status, flow_id, parent_id, message_type, error, terms, a.name, p.name";
/// `CROSS JOIN` keeps the runs as the outer loop, so that they are read in id order and the limit stops the scan.
pub(crate) const NAMES: &str =
    "AS r CROSS JOIN ports AS p CROSS JOIN applications AS a WHERE p.id = port_id AND a.id = application_id";

impl Store {
    /// The newest `limit` runs that pass `filter`.
    pub async fn runs(&self, filter: &Filter, limit: usize) -> Result<Vec<RunSummary>> {
        // One snapshot, or a run that finishes between two reads would be found twice.
        let mut snapshot = self.readers.snapshot().await?;
        let (finished, pending): (Vec<_>, Vec<_>) = filter.statuses.iter().partition(|status| status.is_finished());
        let mut found = vec![];
        if !filter.owned && filter.cause.is_none() && (!finished.is_empty() || pending.is_empty()) {
            for narrow in (Filter { statuses: finished.clone(), ..filter.clone() }).narrowed() {
                let (mut ranges, enough) = (Ranges::new(&narrow), found.len() + limit);
                while found.len() < enough
                    && let Some(range) = ranges.next(&mut snapshot).await?
                {
                    found.extend(
                        newest(&mut snapshot, "finished", Conditions::of(&narrow, range), enough - found.len()).await?,
                    );
                }
            }
        }
        let mut keep_newest = |more: Vec<RunSummary>| {
            found.extend(more);
            found.sort_unstable_by_key(|summary| std::cmp::Reverse(summary.run.id));
            found.truncate(limit);
            found.get(limit - 1).map(|oldest| oldest.run.id)
        };
        if let floor = keep_newest(vec![])
            && (!pending.is_empty() || finished.is_empty())
        {
            let (first, end) = filter.id_range();
            let conditions =
                Conditions::of(&Filter { statuses: pending, ..filter.clone() }, (floor.unwrap_or(first), end));
            keep_newest(newest(&mut snapshot, "pending", conditions, limit).await?);
        }
        Ok(found)
    }

    pub async fn run(&self, id: Id) -> Result<Option<RunDetail>> {
        let sql = format!(
            "SELECT {SUMMARY}, progress, due_at FROM pending {NAMES} AND r.id = ?
             UNION ALL SELECT {SUMMARY}, steps, NULL FROM finished {NAMES} AND r.id = ?"
        );
        let Some(row) = self.readers.fetch(&sql, args![id, id]).await?.pop() else { return Ok(None) };
        let summary = row.summary()?;
        let (trail, attempts) = match summary.run.status.is_finished() {
            true => (row.json(10)?, 0),
            false => row.json(10).map(|progress: Progress| (progress.trail, progress.attempts))?,
        };
        let due_at = row.get::<Option<i64>>(11)?.and_then(|millis| Timestamp::from_millisecond(millis).ok());
        Ok(Some(RunDetail { summary, trail, attempts, due_at }))
    }

    /// The message that a waiting or held run will go on with.
    pub async fn pending_message(&self, run: Id) -> Result<Option<Message>> {
        let sql =
            "SELECT content_type, body, packed, envelope, message_id FROM pending JOIN messages ON messages.id = message_id
                   WHERE pending.id = ?";
        // One transaction, so that the parts cannot go between the reads.
        let mut reading = self.readers.snapshot().await?;
        let Some(row) = reading.fetch(sql, args![run]).await?.pop() else { return Ok(None) };
        let mut body = row.packed_body(0)?;
        if body.bytes().len() == parts::PART {
            body = parts::whole(&mut reading, row.id(4)?, &body).await?;
        }
        Ok(Some(Message { body, envelope: row.json(3)? }))
    }

    /// The body at a step, with its envelope if it entered a leg there.
    pub async fn step_body(&self, run: Id, step: usize) -> Result<Option<(Body, Option<Envelope>)>> {
        let sql =
            "SELECT content_type, body, coalesce(envelope, 'null') FROM step_bodies WHERE run_id = ? AND step = ?";
        self.readers
            .fetch(sql, args![run, step as i64])
            .await?
            .first()
            .map(|row| Ok((row.body(0)?, row.json(2)?)))
            .transpose()
    }
}

async fn newest(
    snapshot: &mut Transaction<'_>,
    table: &str,
    conditions: Conditions,
    limit: usize,
) -> Result<Vec<RunSummary>> {
    let sql = format!("SELECT {SUMMARY} FROM {table} {NAMES}{} ORDER BY r.id DESC LIMIT ?", conditions.sql);
    snapshot.fetch(&sql, conditions.args.with(limit as i64)).await?.iter().map(Row::summary).collect()
}

impl Filter {
    /// The first id that can pass, and the one after the last. A flow has the id of its first run.
    pub(crate) fn id_range(&self) -> (Id, Id) {
        let end = self.to.map(Id::at).into_iter().chain(self.before).min();
        (self.from.map(Id::at).max(self.flow).unwrap_or_default(), end.unwrap_or(Id(i64::MAX)))
    }

    /// Filters that together find the same runs, each with at most one Application and one status.
    fn narrowed(&self) -> Vec<Filter> {
        let applications: Vec<_> = self
            .applications
            .as_ref()
            .map_or(vec![None], |names| names.iter().map(|name| Some(vec![name.clone()])).collect());
        let statuses =
            Status::ALL.into_iter().filter(|status| self.statuses.contains(status)).map(|status| vec![status]);
        let statuses: Vec<_> = statuses.chain(self.statuses.is_empty().then(Vec::new)).collect();
        let narrow = |applications: &Option<Vec<String>>, statuses: &Vec<Status>| Filter {
            applications: applications.clone(),
            statuses: statuses.clone(),
            ..self.clone()
        };
        applications
            .iter()
            .flat_map(|application| statuses.iter().map(move |status| narrow(application, status)))
            .collect()
    }
}

#[derive(Default)]
pub(crate) struct Conditions {
    pub sql: String,
    pub args: Args,
}

impl Conditions {
    pub fn of(filter: &Filter, (first, end): (Id, Id)) -> Conditions {
        let mut all = Conditions::default()
            .and("r.id >= ?", Some(first))
            .and("r.id < ?", Some(end))
            .and("p.name = ?", filter.port.as_deref())
            .and("message_type = ?", filter.message_type.as_deref())
            .and("cause = ?", filter.cause.as_deref())
            .and("flow_id = ?", filter.flow);
        for (name, value) in &filter.terms {
            all = all.and("instr(terms, ?) > 0", Some(Terms::needle(name, value)));
        }
        if let Some(names) = &filter.applications {
            all.sql += &format!(" AND a.name IN (NULL{})", ", ?".repeat(names.len()));
            all.args = names.iter().fold(all.args, |args, name| args.with(name.as_str()));
        }
        if !filter.statuses.is_empty() {
            let numbers: Vec<_> = filter.statuses.iter().map(|status| (*status as i64).to_string()).collect();
            all.sql += &format!(" AND status IN ({})", numbers.join(", "));
            // Spelled as in the index of held runs, so that it is used.
            all.sql += if filter.statuses.iter().all(|status| status.is_held()) { " AND status <> 0" } else { "" };
        }
        all.sql += if filter.received { " AND flow_id = r.id" } else { "" };
        all.sql += if filter.owned { " AND owner IS NOT NULL" } else { "" };
        all
    }

    fn and(self, condition: &'static str, value: Option<impl Arg>) -> Conditions {
        match value {
            Some(value) => Conditions { sql: format!("{} AND {condition}", self.sql), args: self.args.with(value) },
            None => self,
        }
    }
}

impl Row {
    fn summary(&self) -> Result<RunSummary> {
        Ok(RunSummary { run: self.run()?, application: self.get::<&str>(8)?.into(), port: self.get::<&str>(9)?.into() })
    }
}
