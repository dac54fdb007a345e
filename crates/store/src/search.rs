//! Finding runs.

use jiff::Timestamp;
use model::{Body, Id, Name, Progress, Status, Trail};
use sqlx::AssertSqlSafe;

use crate::sql::{Arg, Args, Row, args, fetch};
use crate::{Result, RunInfo, Store, Terms};

/// Every part that is set must hold.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub application: Option<String>,
    pub port: Option<String>,
    /// Any of these. `Running` is never stored.
    pub statuses: Vec<Status>,
    pub flow: Option<Id>,
    pub message_type: Option<String>,
    pub from: Option<Timestamp>,
    pub to: Option<Timestamp>,
    /// Pairs such as `promoted.Id` and `4711`.
    pub terms: Vec<(String, String)>,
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
const NAMES: &str =
    "AS r CROSS JOIN ports AS p CROSS JOIN applications AS a WHERE p.id = port_id AND a.id = application_id";

impl Store {
    /// The newest `limit` runs that pass `filter`.
    pub async fn runs(&self, filter: &Filter, limit: usize) -> Result<Vec<RunSummary>> {
        // One snapshot, or a run that finishes between the two reads would be found twice.
        let mut snapshot = self.readers.begin().await?;
        let mut found = vec![];
        for (table, finished) in [("pending", false), ("finished", true)] {
            let statuses: Vec<_> = filter.statuses.iter().filter(|status| status.is_finished() == finished).collect();
            if statuses.is_empty() && !filter.statuses.is_empty() || finished && filter.owned {
                continue;
            }
            let Conditions { sql, args } = Conditions::of(filter, &statuses);
            let sql = format!("SELECT {SUMMARY} FROM {table} {NAMES}{sql} ORDER BY r.id DESC LIMIT ?");
            for row in fetch(&mut *snapshot, AssertSqlSafe(sql), args.with(limit as i64)).await? {
                found.push(row.summary()?);
            }
        }
        found.sort_unstable_by_key(|summary| std::cmp::Reverse(summary.run.id));
        found.truncate(limit);
        Ok(found)
    }

    pub async fn run(&self, id: Id) -> Result<Option<RunDetail>> {
        let sql = format!(
            "SELECT {SUMMARY}, progress, due_at FROM pending {NAMES} AND r.id = ?
             UNION ALL SELECT {SUMMARY}, steps, NULL FROM finished {NAMES} AND r.id = ?"
        );
        let Some(row) = fetch(&self.readers, AssertSqlSafe(sql), args![id, id]).await?.pop() else { return Ok(None) };
        let summary = row.summary()?;
        let (trail, attempts) = match summary.run.status.is_finished() {
            true => (row.json(10)?, 0),
            false => row.json(10).map(|progress: Progress| (progress.trail, progress.attempts))?,
        };
        let due_at = row.get::<Option<i64>>(11)?.and_then(|millis| Timestamp::from_millisecond(millis).ok());
        Ok(Some(RunDetail { summary, trail, attempts, due_at }))
    }

    /// The body that a waiting or held run will go on with.
    pub async fn pending_body(&self, run: Id) -> Result<Option<Body>> {
        let sql =
            "SELECT content_type, body FROM pending JOIN messages ON messages.id = message_id WHERE pending.id = ?";
        fetch(&self.readers, sql, args![run]).await?.first().map(|row| row.body(0)).transpose()
    }

    pub async fn step_body(&self, run: Id, step: usize) -> Result<Option<Body>> {
        let sql = "SELECT content_type, body FROM step_bodies WHERE run_id = ? AND step = ?";
        fetch(&self.readers, sql, args![run, step as i64]).await?.first().map(|row| row.body(0)).transpose()
    }
}

#[derive(Default)]
struct Conditions {
    sql: String,
    args: Args,
}

impl Conditions {
    fn of(filter: &Filter, statuses: &[&Status]) -> Conditions {
        let mut all = Conditions::default()
            .and("a.name = ?", filter.application.as_deref())
            .and("p.name = ?", filter.port.as_deref())
            .and("message_type = ?", filter.message_type.as_deref())
            .and("flow_id = ?", filter.flow)
            // A flow has the id of its first run.
            .and("r.id >= ?", filter.from.map(Id::at).max(filter.flow))
            .and("r.id < ?", filter.to.map(Id::at).into_iter().chain(filter.before).min());
        for (name, value) in &filter.terms {
            all = all.and("instr(terms, ?) > 0", Some(Terms::needle(name, value)));
        }
        if !statuses.is_empty() {
            let numbers: Vec<_> = statuses.iter().map(|status| (**status as i64).to_string()).collect();
            all.sql += &format!(" AND status IN ({})", numbers.join(", "));
            // Spelled as in the index of held runs, so that it is used.
            all.sql += if statuses.iter().all(|status| status.is_held()) { " AND status <> 0" } else { "" };
        }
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
