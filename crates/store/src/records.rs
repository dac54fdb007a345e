//! Small typed records, and the audit log.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use crate::sql::{Row, args, to_json};
use crate::{Result, Store, Writer, now_millis};

/// Something that is stored as JSON under a key. Its serde form may only gain optional fields.
pub trait Record: Serialize + DeserializeOwned {
    const KIND: &'static str;
}

#[derive(Clone)]
pub struct Records {
    store: Store,
    writer: Arc<Mutex<Writer>>,
}

#[derive(Debug, Clone)]
pub struct Audited {
    pub at: Timestamp,
    pub who: String,
    pub action: String,
    pub application: Option<String>,
    pub target: String,
    /// The HTTP status that the call got.
    pub status: u16,
}

impl Records {
    pub fn new(store: Store, writer: Arc<Mutex<Writer>>) -> Records {
        Records { store, writer }
    }

    pub async fn get<T: Record>(&self, key: &str) -> Result<Option<T>> {
        self.store
            .readers
            .fetch(GET, args![T::KIND, key, now_millis()])
            .await?
            .first()
            .map(|row| row.json(0))
            .transpose()
    }

    pub async fn list<T: Record>(&self) -> Result<Vec<(String, T)>> {
        let sql =
            "SELECT key, value FROM records WHERE kind = ? AND (expires_at IS NULL OR expires_at > ?) ORDER BY key";
        self.store
            .readers
            .fetch(sql, args![T::KIND, now_millis()])
            .await?
            .iter()
            .map(|row| Ok((row.get(0)?, row.json(1)?)))
            .collect()
    }

    /// Changes, adds or removes one record, with nothing else in between, and returns what `change` does.
    pub async fn update<T: Record, R>(
        &self,
        key: &str,
        expires: Option<Timestamp>,
        change: impl FnOnce(&mut Option<T>) -> R,
    ) -> Result<R> {
        let mut writer = self.writer.lock().await;
        let mut transaction = writer.connection.begin().await?;
        if transaction.is_shared() {
            transaction.execute("SELECT pg_advisory_xact_lock(hashtext(?), hashtext(?))", args![T::KIND, key]).await?;
        }
        let mut record = transaction
            .fetch(GET, args![T::KIND, key, now_millis()])
            .await?
            .first()
            .map(|row| row.json(0))
            .transpose()?;
        let result = change(&mut record);
        let put = "INSERT INTO records (kind, key, value, expires_at) VALUES (?, ?, ?, ?)
                   ON CONFLICT (kind, key) DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at";
        match record.map(|record| to_json(&record)) {
            Some(value) => {
                transaction.execute(put, args![T::KIND, key, &value, expires.map(|time| time.as_millisecond())]).await?
            }
            None => transaction.execute("DELETE FROM records WHERE kind = ? AND key = ?", args![T::KIND, key]).await?,
        };
        transaction.commit().await.map(|()| result)
    }

    pub async fn put<T: Record>(&self, key: &str, record: T, expires: Option<Timestamp>) -> Result<()> {
        self.update(key, expires, |stored| *stored = Some(record)).await
    }

    pub async fn remove<T: Record>(&self, key: &str) -> Result<Option<T>> {
        self.update(key, None, Option::take).await
    }

    /// Adds an entry, and returns its number.
    pub async fn audit(&self, entry: &Audited) -> Result<i64> {
        let mut writer = self.writer.lock().await;
        let mut transaction = writer.connection.begin().await?;
        let sql =
            "INSERT INTO audit (at, who, action, application, target, status) VALUES (?, ?, ?, ?, ?, ?) RETURNING id";
        let Audited { at, who, action, application, target, status } = entry;
        let args = args![
            at.as_millisecond(),
            who.as_str(),
            action.as_str(),
            application.as_deref(),
            target.as_str(),
            i64::from(*status)
        ];
        let id = transaction.fetch(sql, args).await?[0].get(0)?;
        transaction.commit().await.map(|()| id)
    }

    pub async fn set_audit_status(&self, id: i64, status: u16) -> Result<()> {
        let mut writer = self.writer.lock().await;
        let mut transaction = writer.connection.begin().await?;
        transaction.execute("UPDATE audit SET status = ? WHERE id = ?", args![i64::from(status), id]).await?;
        transaction.commit().await
    }

    /// The newest entries with a number below `before`.
    pub async fn audit_log(
        &self,
        application: Option<&str>,
        who: Option<&str>,
        before: i64,
        limit: usize,
    ) -> Result<Vec<(i64, Audited)>> {
        let sql = "SELECT id, at, who, action, application, target, status FROM audit WHERE id < ?
                   AND application IS NOT DISTINCT FROM coalesce(?, application) AND who = coalesce(?, who) ORDER BY id DESC LIMIT ?";
        let read = |row: &Row| {
            let entry = Audited {
                at: row.time(1)?,
                who: row.get(2)?,
                action: row.get(3)?,
                application: row.get(4)?,
                target: row.get(5)?,
                status: row.unsigned(6)?,
            };
            Ok((row.get(0)?, entry))
        };
        self.store.readers.fetch(sql, args![before, application, who, limit as i64]).await?.iter().map(read).collect()
    }
}

const GET: &str = "SELECT value FROM records WHERE kind = ? AND key = ? AND (expires_at IS NULL OR expires_at > ?)";
