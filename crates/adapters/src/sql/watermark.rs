//! Reading a query from a watermark on, with no row left behind it.
//!
//! Writers commit in another order than they draw their ids or times. So a port first skims for the newest value, waits
//! until no row up to that value can still appear, and only then reads up to it.

use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::time::{Duration, Instant};

use expr::Place;
use foldhash::quality::FixedState;
use futures_util::TryStreamExt;
use model::Setup;
use model::adapter::Intake;
use model::document::{Period, Text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::Either;

use super::connection::{Connection, Results};
use super::rows::Row;
use super::statement::Statement;
use super::value::{Type, Value};
use super::{Database, postgres};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Watermark")]
pub(super) struct WatermarkConfig {
    /// The column that grows, and that the query is ordered by.
    column: String,
    /// The column's type.
    #[serde(default = "default_type", rename = "type")]
    kind: Type,
    /// The watermark before the first row. Changing it, or `column`, starts the port from there again.
    start: Text,
    /// For how long rows with a value may still be written once the first has been seen. The default is 1s, and a `date`
    /// has none.
    settle: Option<Period>,
    /// Whether rows wait for the open transactions that could still add an earlier one.
    #[serde(default = "yes")]
    wait_for_transactions: bool,
}

/// A skim ends after the page in which it has seen this many rows.
const SKIMMED_ROWS: usize = 100_000;
/// Between two looks at open transactions.
const PAUSE: Duration = Duration::from_millis(200);
/// A longer wait for them shows as the port's trouble.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Watermark {
    column: String,
    pub start: Value,
    settle: Duration,
    wait_for_transactions: bool,
}

/// The stored form of a watermark.
#[derive(Serialize, Deserialize)]
struct Checkpoint {
    column: String,
    start: String,
    reached: String,
}

/// A port's query, with its watermark if it has one.
pub(super) struct Source {
    pub database: Database,
    pub query: Statement,
    pub watermark: Option<Watermark>,
}

/// One run of the query, in groups of rows that share a watermark. Without one, each row is a group.
pub(super) struct Groups<'a> {
    source: &'a Source,
    results: Results<'a>,
    asked: Option<Value>,
    ceiling: Option<Value>,
    open: Group,
    rows: usize,
    is_first: bool,
    /// Whether the ceiling has been reached, or a row above it.
    pub is_at_ceiling: bool,
}

#[derive(Default)]
pub(super) struct Group {
    pub rows: Vec<Row>,
    pub mark: Option<Value>,
}

/// The highest watermark of some rows, and a sum that changes when one of them comes or goes.
#[derive(PartialEq)]
struct Skim(Option<Value>, u64);

impl Watermark {
    pub fn new(config: WatermarkConfig, setup: &Setup) -> Option<Watermark> {
        let WatermarkConfig { column, kind, start, settle, wait_for_transactions } = config;
        if kind == Type::Date && settle.is_none() {
            setup.problem(
                "rows written later on the same date would be missed; state for how long they come, as `settle`",
            );
        }
        let setup = setup.at("start");
        let start = setup.check(Value::parse(kind, &setup.fixed(&start, Place::Setting)?))?;
        Some(Watermark { column, start, settle: settle.unwrap_or(Period::seconds(1)).0, wait_for_transactions })
    }

    pub fn checkpoint(&self, reached: &Value) -> Option<String> {
        let (start, reached) = (self.start.text()?.into(), reached.text()?.into());
        serde_json::to_string(&Checkpoint { column: self.column.clone(), start, reached }).ok()
    }

    pub fn resume(&self, checkpoint: Option<String>) -> Result<Value, String> {
        let stored = checkpoint.and_then(|text| serde_json::from_str::<Checkpoint>(&text).ok());
        match stored.filter(|stored| {
            stored.column == self.column && self.start.text().is_some_and(|start| start == stored.start)
        }) {
            Some(stored) => Value::parse(self.start.kind, &stored.reached),
            None => Ok(self.start.clone()),
        }
    }

    fn of(&self, row: &Row) -> Result<Value, String> {
        let text = row
            .get(&self.column)?
            .text()
            .ok_or_else(|| format!("the watermark's column `{}` is NULL in a row", self.column))?;
        Value::parse(self.start.kind, &text)
            .map_err(|cause| format!("the column `{}` is not of the watermark's `type`: {cause}", self.column))
    }
}

impl Source {
    /// The rows above `asked`, up to `ceiling`.
    pub fn read<'a>(
        &'a self,
        connection: &'a mut Connection,
        asked: Option<Value>,
        ceiling: Option<Value>,
    ) -> Groups<'a> {
        let values = vec![asked.clone().unwrap_or(Value::null(Type::Text)); self.query.names.len()];
        let results = connection.run(&self.query, &values, true);
        Groups {
            source: self,
            results,
            asked,
            ceiling,
            open: Group::default(),
            rows: 0,
            is_first: true,
            is_at_ceiling: false,
        }
    }

    /// Waits for a value above `reached` up to which every row is there. `None` if there are no new rows.
    pub async fn settled(
        &self,
        connection: &mut Connection,
        reached: &Option<Value>,
        intake: &dyn Intake,
    ) -> Result<Option<Value>, String> {
        let mut seen = self.skim(connection, reached, None).await?;
        let (Some(watermark), Some(newest)) = (&self.watermark, seen.0.clone()) else { return Ok(None) };
        tokio::time::sleep(watermark.settle).await;
        let began = Instant::now();
        let wait = async |what: &str| {
            if began.elapsed() > PATIENCE {
                intake.report(Some(format!("new rows wait for {what}, which may still add earlier ones")));
            }
            tokio::time::sleep(PAUSE).await;
        };
        match connection {
            _ if !watermark.wait_for_transactions => {}
            // It has one writer at a time.
            Connection::Sqlite(_) => {}
            Connection::Postgres(connection) => {
                if self.database.ask(postgres::is_standby(connection)).await? {
                    return Err(
                        "a standby cannot tell which rows are still to come; read the primary, or state a long \
                        `settle` and `wait_for_transactions: false`"
                            .into(),
                    );
                }
                // A sequence is locked by whoever draws from it, but `now()` is the start of any transaction.
                let only_writers = watermark.start.kind == Type::Integer;
                let mut open = self.database.ask(postgres::open_transactions(connection, only_writers)).await?;
                while let Some((_, process)) = open.first() {
                    let owner = process.map_or("that is prepared".into(), |id| format!("of the server's process {id}"));
                    wait(&format!("an open transaction {owner}")).await;
                    let still = self.database.ask(postgres::open_transactions(connection, only_writers)).await?;
                    open.retain(|(id, _)| still.iter().any(|(other, _)| other == id));
                }
            }
            // Listing its transactions takes a privilege, but anyone may see their rows.
            Connection::Mysql(_) => loop {
                self.database.ask(connection.command("SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED")).await?;
                self.database.ask(connection.begin()).await?;
                let written = self.skim(connection, reached, Some(&newest)).await?;
                self.database.ask(connection.command("ROLLBACK")).await?;
                if written == seen {
                    break;
                }
                wait("an open transaction").await;
                seen = self.skim(connection, reached, Some(&newest)).await?;
            },
        }
        Ok(Some(newest))
    }

    async fn skim(
        &self,
        connection: &mut Connection,
        from: &Option<Value>,
        ceiling: Option<&Value>,
    ) -> Result<Skim, String> {
        let (Skim(mut newest, mut sum), mut rows) = (Skim(None, 0), 0);
        loop {
            let mut groups = self.read(connection, newest.clone().or(from.clone()), ceiling.cloned());
            while let Some(group) = groups.next().await? {
                rows += group.rows.len();
                sum = FixedState::default().hash_one((sum, &group.mark, group.rows.len()));
                newest = group.mark;
            }
            let is_last = groups.is_at_ceiling || groups.is_first || !self.query.may_be_cut_at(groups.rows);
            if is_last || ceiling.is_none() && rows >= SKIMMED_ROWS {
                return Ok(Skim(newest, sum));
            }
        }
    }
}

impl Groups<'_> {
    pub async fn next(&mut self) -> Result<Option<Group>, String> {
        while !self.is_at_ceiling
            && let Some(result) = self.source.database.ask(self.results.try_next()).await?
        {
            let Either::Right(row) = result else { continue };
            let Some(watermark) = &self.source.watermark else {
                return Ok(Some(Group { rows: vec![row], mark: None }));
            };
            let mark = Some(watermark.of(&row)?);
            self.rows += 1;
            match (order(&mark, &self.asked), order(&mark, &self.open.mark)) {
                // The query says `>=`.
                (Some(Ordering::Equal), _) => {}
                (Some(Ordering::Less), _) | (_, Some(Ordering::Less)) => {
                    return Err("the query's rows are not in the rising order of the watermark's column".into());
                }
                (_, Some(Ordering::Equal)) => self.open.rows.push(row),
                _ => {
                    let whole = std::mem::replace(&mut self.open, Group { rows: vec![row], mark });
                    if !whole.rows.is_empty() {
                        return Ok(self.within_ceiling(whole));
                    }
                }
            }
        }
        let last = std::mem::take(&mut self.open);
        // The next run of the query starts with a group that this one may have cut.
        let is_cut = self.rows > 1 && self.source.query.may_be_cut_at(self.rows);
        match last.mark.as_ref().filter(|_| !self.is_at_ceiling) {
            None => Ok(None),
            Some(_) if !is_cut => Ok(self.within_ceiling(last)),
            Some(_) if !self.is_first => Ok(None),
            Some(mark) => Err(format!(
                "the query's LIMIT may cut between rows that share the watermark {}; raise it",
                mark.text().unwrap_or_default()
            )),
        }
    }

    fn within_ceiling(&mut self, group: Group) -> Option<Group> {
        let place = order(&group.mark, &self.ceiling);
        (self.is_first, self.is_at_ceiling) = (false, place.is_some_and(Ordering::is_ge));
        (place != Some(Ordering::Greater)).then_some(group)
    }
}

fn order(mark: &Option<Value>, other: &Option<Value>) -> Option<Ordering> {
    let (mark, other) = mark.as_ref().zip(other.as_ref())?;
    if mark == other { Some(Ordering::Equal) } else { mark.compare(other) }
}

fn default_type() -> Type {
    Type::Integer
}

fn yes() -> bool {
    true
}
