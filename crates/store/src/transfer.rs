//! Moving an installation from SQLite to PostgreSQL.

use tokio::runtime::Handle;

use crate::open::{self, DATABASE, MOVED, Place};
use crate::sql::sqlite::Link;
use crate::sql::{Args, Connection, Row, Transaction, Value, args};
use crate::{Error, Result, Store};

/// About how much is sent in one statement.
const CHUNK_BYTES: usize = 8 << 20;

/// Copies all that is in the data folder's database to the empty one at `place.url`, in one transaction, and retires
/// the file. Returns each table with its number of rows.
pub async fn move_to_postgres(place: Place, url: String) -> Result<Vec<(String, u64)>> {
    let folder = place.folder.clone();
    open::require_database(&folder)?;
    // Opening it as a server does takes the lock, checks the key and frees the runs of the last process.
    let (source, mut writer) = Store::open(Place { url: None, ..place }).await?;
    let Connection::Sqlite(reader) = &mut writer.connection else { unreachable!("no URL was given") };
    let (_, mut target) = crate::sql::postgres::connect(&url).await?;
    let mut transaction = target.begin().await?;
    transaction.execute("LOCK TABLE installation", args![]).await?;
    if !transaction.fetch("SELECT 1 FROM installation", args![]).await?.is_empty() {
        return Err(Error::Setup("Wharf has used that database already; name a new, empty one".into()));
    }

    let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> '_sqlx_migrations' ORDER BY name";
    let mut copied = vec![];
    for table in source.readers.fetch(sql, args![]).await? {
        let table: String = table.get(0)?;
        let columns =
            source.readers.fetch("SELECT name, type FROM pragma_table_info(?)", args![table.as_str()]).await?;
        let columns: Vec<_> = columns.iter().map(|row| Ok((row.get(0)?, row.get(1)?))).collect::<Result<_>>()?;
        let rows = copy(reader, &mut transaction, &table, &columns)?;
        copied.push((table, rows));
    }
    for table in ["applications", "ports", "audit"] {
        let sql = format!("SELECT setval(pg_get_serial_sequence('{table}', 'id'), max(id)) FROM {table}");
        transaction.execute(&sql, args![]).await?;
    }
    let tracked = transaction.tracked_bytes(model::Id(i64::MAX)).await?;
    transaction.add_tracked_bytes(0, tracked).await?;
    transaction.commit().await?;

    source.close().await;
    let Connection::Sqlite(reader) = writer.connection else { unreachable!("no URL was given") };
    // The last connection to close leaves everything in the one file.
    reader.close()?;
    std::fs::rename(folder.join(DATABASE), folder.join(MOVED)).map_err(open::unusable(&folder))?;
    Ok(copied)
}

/// `columns` are names and SQLite's types.
fn copy(from: &mut Link, to: &mut Transaction<'_>, table: &str, columns: &[(String, String)]) -> Result<u64> {
    let names = columns.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
    let insert = format!("INSERT INTO {table} ({names}) VALUES {{({})}}", vec!["?"; columns.len()].join(", "));
    let bind = |args: Args, values: &Vec<Value>| values.iter().cloned().fold(args, Args::with_value);
    let mut send = |chunk: Vec<_>| Handle::current().block_on(to.execute_rows(&insert, Args::default, &chunk, bind));
    let (mut copied, mut chunk, mut bytes) = (0, vec![], 0);
    from.run(&format!("SELECT {names} FROM {table}"), [args![]], |row| {
        let values = columns.iter().enumerate().map(|(at, (_, kind))| read(&row, at, kind));
        bytes += chunk.push_mut(values.collect::<Result<Vec<_>>>()?).iter().map(size).sum::<usize>();
        if bytes >= CHUNK_BYTES {
            (copied, bytes) = (copied + send(std::mem::take(&mut chunk))?, 0);
        }
        Ok(())
    })?;
    Ok(copied + tokio::task::block_in_place(|| send(chunk))?)
}

fn read(row: &Row, column: usize, kind: &str) -> Result<Value> {
    Ok(match kind {
        "INTEGER" => Value::Integer(row.get(column)?),
        "TEXT" => Value::Text(row.get::<Option<&str>>(column)?.map(Into::into)),
        _ => Value::Bytes(row.get::<Option<Vec<u8>>>(column)?.map(Into::into)),
    })
}

fn size(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::Text(Some(text)) => text.len(),
            Value::Bytes(Some(bytes)) => bytes.len(),
            _ => 0,
        }
}
