//! Polling a query.
//!
//! A watermark commits with its row's message. `after` runs once the messages are stored, and until it has succeeded
//! the query is not run again.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use model::adapter::{BoxFuture, Intake, Kind, Payload, Receiver};
use model::document::Period;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::connection::Connection;
use super::rows::{Row, Table};
use super::statement::Statement;
use super::value::{Type, Value};
use super::watermark::{Group, Source, Watermark, WatermarkConfig};
use super::{Database, DatabaseConfig};
use crate::file::Disk;
use crate::remote::{Arrived, ServerConfig, hand_over, is_closed, unless_closed};

/// Runs a query again and again, and publishes its rows. With no `watermark` or `after`, it publishes all each time.
#[derive(Deserialize, JsonSchema)]
struct SqlReceive {
    /// It must change nothing. With a `watermark`, it is like `SELECT * FROM orders WHERE id > :watermark ORDER BY id`.
    query: String,
    /// The time between two runs. After one that found new rows, the next follows at once.
    #[serde(default = "default_poll")]
    poll: Period,
    /// Keeps how far the port has read, as `:watermark` for the query.
    watermark: Option<WatermarkConfig>,
    /// A statement to run for each row once its message is stored, in which `:name` stands for a column. It must take
    /// the row out of the query's result.
    after: Option<String>,
    /// What makes one message.
    #[serde(default)]
    message_per: Unit,
    /// A column whose text or bytes are the message. The other columns are then in its context.
    body_column: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Unit {
    /// Each row.
    #[default]
    Row,
    /// All the rows of one run, if it has any.
    Poll,
}

const CONTEXT: &[&str] = &["RowCount", "Column.*"];
const BATCH_ROWS: usize = 500;
const BATCH_BYTES: usize = 8 << 20;

struct Poller {
    source: Source,
    poll: Period,
    after: Option<Statement>,
    unit: Unit,
    body_column: Option<String>,
}

/// What a started port knows between two polls.
struct Reader<'a> {
    port: &'a Poller,
    intake: &'a dyn Intake,
    /// That of the last row that is stored.
    watermark: Option<Value>,
    /// A higher one, up to which no row is still to come.
    settled: Option<Value>,
    /// The values for `after` of each row that is stored and not yet dealt with.
    owed: Vec<Vec<Value>>,
    /// The fingerprints of the last poll's rows, which `after` should have taken away.
    dealt_with: HashSet<u64>,
}

/// Rows that have been read and are not yet stored.
#[derive(Default)]
struct Batch {
    messages: Vec<Arrived>,
    /// For each message, the values for `after` of its rows.
    owed: Vec<Vec<Vec<Value>>>,
    bytes: usize,
}

pub(crate) fn receiver(disk: Disk) -> Kind<dyn Receiver> {
    type Config = (DatabaseConfig, ServerConfig<Option<String>>, SqlReceive);
    crate::parts::kind("sql", CONTEXT, move |(database, server, config): Config, setup| {
        crate::require_one_way("sql", setup);
        crate::require_poll(config.poll, setup);
        if config.body_column.is_some() && config.message_per == Unit::Poll {
            setup.at("body_column").problem("`body_column` needs a message for each row");
        }
        let (driver, at_query, has_watermark) = (database.driver, setup.at("query"), config.watermark.is_some());
        let database = Database::new(database, server, &disk, setup);
        let watermark = config.watermark.and_then(|config| Watermark::new(config, &setup.at("watermark")));
        let after = config.after.and_then(|text| Statement::new(&text, driver, &setup.at("after")));
        let query = Statement::new(&config.query, driver, &at_query)?;
        if query.writes() {
            at_query.problem(
                "a change here would take effect before the rows are stored, and could lose them; make it in `after`",
            );
        }
        if query.names.iter().any(|name| name != "watermark") || query.names.is_empty() == has_watermark {
            at_query.problem("a query has the parameter `:watermark` if the port has a `watermark`, and no other");
        } else if has_watermark && !query.is_ordered() {
            at_query.problem("a query with a watermark needs ORDER BY its column, or rows would be missed");
        }
        let types = vec![watermark.as_ref().map_or(Type::Text, |watermark| watermark.start.kind); query.names.len()];
        let (poll, unit, body_column) = (config.poll, config.message_per, config.body_column);
        let source = Source { database: database?, query: query.typed(types), watermark };
        Some(Arc::new(Poller { source, poll, after, unit, body_column }) as _)
    })
}

impl Receiver for Poller {
    fn start(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), String>> {
        Box::pin(async move {
            let watermark = match &self.source.watermark {
                Some(watermark) => Some(watermark.resume(intake.checkpoint().await?)?),
                None => None,
            };
            let mut reader = Reader {
                port: &self,
                intake: &*intake,
                watermark,
                settled: None,
                owed: vec![],
                dealt_with: HashSet::default(),
            };
            // Trouble does not end it, since what `after` is owed would be forgotten.
            let mut connection = None;
            while !is_closed(&*intake) {
                let polled = reader.poll(&mut connection).await;
                intake.report(polled.as_ref().err().cloned());
                if polled != Ok(true) {
                    unless_closed(&*intake, tokio::time::sleep(self.poll.0)).await;
                }
            }
            Ok(())
        })
    }

    fn check(&self) -> BoxFuture<'_, Result<String, String>> {
        Box::pin(self.source.database.check(vec![&self.source.query]))
    }
}

impl Reader<'_> {
    /// Returns whether there may be more rows at once. A connection is kept only if all went well.
    async fn poll(&mut self, kept: &mut Option<Connection>) -> Result<bool, String> {
        let database = &self.port.source.database;
        // The server may have closed it during a long pause.
        let tested = async { tokio::time::timeout(database.timeout.0, kept.take()?.tested()).await.ok()? };
        let mut connection = match tested.await {
            Some(connection) => connection,
            None => unless_closed(self.intake, database.connect()).await.ok_or("the port has stopped")??,
        };
        self.run_after(&mut connection).await?;
        let found = self.read(&mut connection).await;
        self.run_after(&mut connection).await?;
        *kept = found.is_ok().then_some(connection);
        Ok(found? && (self.watermark.is_some() || self.port.after.is_some()))
    }

    async fn run_after(&mut self, connection: &mut Connection) -> Result<(), String> {
        let (Some(after), database) = (&self.port.after, &self.port.source.database) else { return Ok(()) };
        let failed = |cause| format!("rows were received, but `after` fails, so no more are read: {cause}");
        while !self.owed.is_empty() {
            let count = self.owed.len().min(BATCH_ROWS);
            database.ask(connection.begin()).await.map_err(failed)?;
            for values in &self.owed[..count] {
                let statement = after.clone().typed(values.iter().map(|value| value.kind));
                database.ask(connection.execute(&statement, values)).await.map_err(failed)?;
            }
            database.ask(connection.command("COMMIT")).await.map_err(failed)?;
            self.owed.drain(..count);
        }
        Ok(())
    }

    /// Stores the query's rows as they come, and returns whether it had new ones.
    async fn read(&mut self, connection: &mut Connection) -> Result<bool, String> {
        let Poller { source, after, unit, .. } = self.port;
        if self.watermark.is_some() && self.settled.is_none() {
            let settled = unless_closed(self.intake, source.settled(connection, &self.watermark, self.intake));
            let Some(settled) = settled.await.transpose()?.flatten() else { return Ok(false) };
            self.settled = Some(settled);
        }
        let (ceiling, limit) = (self.settled.take(), self.intake.limits().body);
        let mut groups = source.read(connection, self.watermark.clone(), ceiling.clone());
        let (mut batch, mut table, mut owed) = (Batch::default(), Table::new(source.database.format), vec![]);
        let (mut reached, mut seen, mut stale, mut found) = (self.watermark.clone(), HashSet::default(), 0, false);
        while let Some(Group { rows, mark }) = groups.next().await? {
            for row in rows {
                if let Some(after) = after {
                    let fingerprint = FixedState::default().hash_one(&row.values);
                    seen.insert(fingerprint);
                    if self.dealt_with.contains(&fingerprint) {
                        stale += 1;
                        continue;
                    }
                    owed.push(after.names.iter().map(|name| row.get(name).cloned()).collect::<Result<_, _>>()?);
                }
                found = true;
                match unit {
                    Unit::Row => batch.push(self.port.message(&row)?, std::mem::take(&mut owed)),
                    Unit::Poll => table.push(&row, limit)?,
                }
            }
            reached = mark;
            self.mark(&mut batch, &reached);
            let is_full = batch.messages.len() >= BATCH_ROWS || batch.bytes >= BATCH_BYTES;
            if is_full && !self.store(std::mem::take(&mut batch), &reached).await {
                return Ok(false);
            }
        }
        self.settled = ceiling.filter(|_| found && !groups.is_at_ceiling);
        drop(groups);
        if table.count > 0 {
            batch.push(table.finish(), owed);
        }
        self.mark(&mut batch, &reached);
        self.store(batch, &reached).await;
        self.dealt_with = seen;
        if stale > 0 && !found {
            return Err(format!(
                "`after` has left {} in the query's result, which will not be published again",
                crate::counted(stale, "row")
            ));
        }
        Ok(found)
    }

    /// Lets the batch's last message carry the watermark.
    fn mark(&self, batch: &mut Batch, reached: &Option<Value>) {
        if let (Some(last), Some(watermark), Some(reached)) =
            (batch.messages.last_mut(), &self.port.source.watermark, reached)
        {
            last.checkpoint = watermark.checkpoint(reached);
        }
    }

    /// Returns whether to go on, which is so unless the port has closed.
    async fn store(&mut self, batch: Batch, reached: &Option<Value>) -> bool {
        let stored = hand_over(self.intake, batch.messages).await;
        if stored == batch.owed.len() {
            self.watermark.clone_from(reached);
        }
        self.owed.extend(batch.owed.into_iter().take(stored).flatten());
        !is_closed(self.intake)
    }
}

impl Poller {
    fn message(&self, row: &Row) -> Result<Payload, String> {
        let format = self.source.database.format;
        let Some(column) = &self.body_column else { return Ok(format.payload(format.write(row))) };
        let body = row.get(column)?;
        let content_type = match body.kind {
            Type::Binary => None,
            Type::Json => Some("application/json; charset=utf-8".into()),
            _ => Some("text/plain; charset=utf-8".into()),
        };
        let mut payload = Payload { bytes: body.bytes.clone().unwrap_or_default(), content_type, ..Payload::default() };
        for (name, value) in row.names.iter().zip(&row.values).filter(|(_, value)| !std::ptr::eq(*value, body)) {
            value.text().iter().for_each(|text| payload.context.push_in("Column", name, text));
        }
        Ok(payload)
    }
}

impl Batch {
    fn push(&mut self, payload: Payload, owed: Vec<Vec<Value>>) {
        self.bytes += payload.bytes.len();
        self.messages.push(payload.into());
        self.owed.push(owed);
    }
}

fn default_poll() -> Period {
    Period::seconds(5)
}
