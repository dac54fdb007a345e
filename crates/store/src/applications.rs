//! Applications and their revisions.

use foldhash::HashMap;
use model::document::secrets;
use model::{Json, Name, Status, Values};

use crate::sql::{Args, Row, args, damaged};
use crate::{ApplicationId, Error, Key, PortId, Result, Store, Variables, Writer, now_millis};

/// One revision of an Application.
#[derive(Debug)]
pub struct Application {
    pub id: ApplicationId,
    pub name: Name,
    pub revision: i64,
    pub deleted: bool,
    /// Without its secrets.
    pub document: Json,
    /// For [`secrets::restore`].
    pub secrets: Json,
}

pub struct Saving<'a> {
    pub name: &'a str,
    /// With its secrets.
    pub document: &'a Json,
    pub author: &'a str,
    /// The current revision, or 0 for a new Application.
    pub based_on: i64,
    /// Each port, and whether it is ordered.
    pub ports: Vec<(Name, bool)>,
    /// A port's old and new name. It keeps its runs, its checkpoint and its deduplication keys.
    pub renamed_port: Option<(&'a str, &'a str)>,
    pub deletes: bool,
}

#[derive(Debug)]
pub struct RevisionNote {
    pub number: i64,
    pub saved_at: jiff::Timestamp,
    pub author: String,
}

#[derive(Debug)]
pub struct Saved {
    pub id: ApplicationId,
    pub revision: i64,
    pub ports: HashMap<Name, PortId>,
}

impl Application {
    pub fn with_secrets(&self) -> Json {
        let mut document = self.document.clone();
        secrets::restore(&mut document, &self.secrets);
        document
    }
}

impl Writer {
    /// `check` runs while no node commits, and its error refuses the save.
    pub async fn save<E: From<Error>>(
        &mut self,
        saving: &Saving<'_>,
        check: impl Future<Output = std::result::Result<(), E>>,
    ) -> std::result::Result<Saved, E> {
        let mut document = saving.document.clone();
        let sealed = self.store.key.seal(secrets::take(&mut document).to_string().as_bytes())?;
        let (revision, edition) = (saving.based_on + 1, self.edition);
        let mut transaction = self.begin_alone().await?;
        check.await?;
        if transaction
            .execute("UPDATE installation SET edition = edition + 1 WHERE edition = ?", args![edition])
            .await?
            == 0
        {
            return Err(Error::Conflict.into());
        }
        if transaction.is_shared() {
            transaction.execute("UPDATE fences SET edition = ?", args![edition + 1]).await?;
        }
        let sql = "INSERT INTO applications (name, revision) VALUES (?, ?) ON CONFLICT (name) DO UPDATE
                   SET revision = excluded.revision, deleted = ?
                   WHERE applications.revision = excluded.revision - 1 RETURNING id";
        let id = ApplicationId(
            transaction
                .fetch(sql, args![saving.name, revision, saving.deletes])
                .await?
                .first()
                .ok_or(Error::Conflict)?
                .get(0)?,
        );
        let sql = "INSERT INTO revisions (application_id, number, saved_at, author, document, secrets) VALUES (?, ?, ?, ?, ?, ?)";
        transaction
            .execute(sql, args![id, revision, now_millis(), saving.author, document.to_string(), sealed.as_slice()])
            .await?;

        if let Some((old, new)) = saving.renamed_port {
            // A removed port may still have the name. No name that users can give has a slash.
            let sql = "UPDATE ports SET name = name || '/' || id WHERE application_id = ? AND name = ?";
            transaction.execute(sql, args![id, new]).await?;
            transaction
                .execute("UPDATE ports SET name = ? WHERE application_id = ? AND name = ?", args![new, id, old])
                .await?;
        }
        let sql = "INSERT INTO ports (application_id, name, ordered) VALUES {(?, ?, ?)} ON CONFLICT (application_id, name)
                   DO UPDATE SET ordered = excluded.ordered WHERE ports.ordered <> excluded.ordered
                   RETURNING id, ordered, (SELECT CAST(sum(runs) AS BIGINT) FROM ledger WHERE port_id = ports.id AND status IN (0, 4, 5))";
        let bind = |args: Args, (name, ordered): &(Name, bool)| args.with(id).with(name.as_str()).with(*ordered);
        // A backlog follows its port into or out of order. Its own keys were never read, so it shares the empty one.
        for changed in transaction.fetch_rows(sql, Args::default, &saving.ports, bind).await? {
            let port = PortId(changed.get(0)?);
            match (changed.get::<Option<i64>>(2)?.unwrap_or(0), changed.flag(1)?) {
                (0, _) => {}
                (_, true) => {
                    let key = Key::ordering(port, "");
                    let sql = "UPDATE pending SET ordering_key = ?, due_at = NULL WHERE port_id = ? AND owner IS NULL";
                    transaction.execute(sql, args![key, port]).await?;
                    transaction.advance_keys(&[(port, key)]).await?;
                }
                (_, false) => {
                    let sql = "UPDATE pending SET ordering_key = NULL, due_at = CASE WHEN status = 0 THEN coalesce(due_at, ?) END
                               WHERE port_id = ? AND owner IS NULL";
                    transaction.execute(sql, args![now_millis(), port]).await?;
                }
            }
        }
        let ports = read_ports(&transaction.fetch(PORTS, args![id]).await?)?;
        transaction.commit().await?;
        self.edition += 1;
        Ok(Saved { id, revision, ports })
    }
}

impl Store {
    /// The name and current revision of every Application that is not deleted.
    pub async fn applications(&self) -> Result<Vec<(Name, i64)>> {
        self.revision_numbers("WHERE deleted = 0").await
    }

    /// Like [`Store::applications`], with the deleted ones.
    pub async fn all_applications(&self) -> Result<Vec<(Name, i64)>> {
        self.revision_numbers("").await
    }

    async fn revision_numbers(&self, condition: &str) -> Result<Vec<(Name, i64)>> {
        let sql = format!("SELECT name, revision FROM applications {condition} ORDER BY name");
        let rows = self.readers.fetch(&sql, args![]).await?;
        rows.iter().map(|row| Ok((row.get::<&str>(0)?.into(), row.get(1)?))).collect()
    }

    /// The given revision, or else the current one.
    pub async fn application(&self, name: &str, revision: Option<i64>) -> Result<Option<Application>> {
        let sql = "SELECT id, name, number, document, secrets, deleted FROM applications
                   JOIN revisions ON application_id = id AND number = coalesce(?, revision) WHERE name = ?";
        self.readers.fetch(sql, args![revision, name]).await?.first().map(|row| self.read_application(row)).transpose()
    }

    /// The newest revisions with a number below `before`.
    pub async fn revisions(&self, application: ApplicationId, before: i64, limit: usize) -> Result<Vec<RevisionNote>> {
        let sql = "SELECT number, saved_at, author FROM revisions WHERE application_id = ? AND number < ? ORDER BY number DESC LIMIT ?";
        let read = |row: &Row| Ok(RevisionNote { number: row.get(0)?, saved_at: row.time(1)?, author: row.get(2)? });
        self.readers.fetch(sql, args![application, before, limit as i64]).await?.iter().map(read).collect()
    }

    fn read_application(&self, row: &Row) -> Result<Application> {
        Ok(Application {
            id: ApplicationId(row.get(0)?),
            name: row.get::<&str>(1)?.into(),
            revision: row.get(2)?,
            document: row.json(3)?,
            secrets: serde_json::from_slice(&self.key.open(row.get(4)?)?).map_err(damaged)?,
            deleted: row.flag(5)?,
        })
    }

    /// Every port that the Application has ever had.
    pub async fn ports(&self, application: ApplicationId) -> Result<HashMap<Name, PortId>> {
        read_ports(&self.readers.fetch(PORTS, args![application]).await?)
    }

    pub async fn variables(&self, application: ApplicationId) -> Result<Variables> {
        let sql = "SELECT variables_version, variables FROM applications WHERE id = ?";
        let rows = self.readers.fetch(sql, args![application]).await?;
        let row = rows.first().ok_or(Error::Conflict)?;
        Ok(Variables { application, version: row.get(0)?, values: row.json::<Values>(1)? })
    }

    pub async fn checkpoint(&self, port: PortId) -> Result<Option<String>> {
        let rows = self.readers.fetch("SELECT checkpoint FROM ports WHERE id = ?", args![port]).await?;
        rows.first().map_or(Ok(None), |row| row.get(0))
    }

    /// How many runs each port has ever had in each status. A running one counts as waiting.
    pub async fn ledger(&self, application: ApplicationId) -> Result<Vec<(Name, Status, u64)>> {
        let sql = "SELECT name, status, CAST(sum(runs) AS BIGINT) FROM ports JOIN ledger ON port_id = id
                   WHERE application_id = ? GROUP BY name, status";
        let rows = self.readers.fetch(sql, args![application]).await?;
        rows.iter().map(|row| Ok((row.get::<&str>(0)?.into(), row.status(1)?, row.unsigned(2)?))).collect()
    }

    /// How many waiting and held runs carry a message of each type. It reads them all.
    pub async fn pending_types(&self, application: ApplicationId) -> Result<Vec<(Name, u64)>> {
        let sql = "SELECT message_type, count(*) FROM pending WHERE message_type IS NOT NULL
                   AND port_id IN (SELECT id FROM ports WHERE application_id = ?) GROUP BY message_type";
        let rows = self.readers.fetch(sql, args![application]).await?;
        rows.iter().map(|row| Ok((row.get::<&str>(0)?.into(), row.unsigned(1)?))).collect()
    }
}

const PORTS: &str = "SELECT name, id FROM ports WHERE application_id = ?";

fn read_ports(rows: &[Row]) -> Result<HashMap<Name, PortId>> {
    rows.iter().map(|row| Ok((row.get::<&str>(0)?.into(), PortId(row.get(1)?)))).collect()
}
