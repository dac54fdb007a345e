//! Held runs, grouped by what went wrong.

use model::{Id, Name, Status};

use crate::search::{Conditions, NAMES};
use crate::sql::Row;
use crate::{Filter, Result, Store};

const MOST_CAUSES: i64 = 200;

#[derive(Debug)]
pub struct Cause {
    pub application: Name,
    pub port: Name,
    pub status: Status,
    pub cause: String,
    pub runs: u64,
    pub oldest: Id,
    pub newest: Id,
}

impl Store {
    /// The commonest causes among the held runs that pass `filter`.
    pub async fn causes(&self, filter: &Filter) -> Result<Vec<Cause>> {
        let Conditions { sql, args } = Conditions::of(filter, filter.id_range());
        let sql = format!(
            "SELECT a.name, p.name, status, cause, count(*), min(r.id), max(r.id) FROM pending {NAMES}{sql} AND status <> 0
             GROUP BY a.name, p.name, status, cause ORDER BY count(*) DESC LIMIT ?"
        );
        let read = |row: &Row| {
            let (application, port) = (row.get::<&str>(0)?.into(), row.get::<&str>(1)?.into());
            let cause = row.get::<Option<String>>(3)?.unwrap_or_default();
            Ok(Cause {
                application,
                port,
                status: row.status(2)?,
                cause,
                runs: row.unsigned(4)?,
                oldest: row.id(5)?,
                newest: row.id(6)?,
            })
        };
        self.readers.fetch(&sql, args.with(MOST_CAUSES)).await?.iter().map(read).collect()
    }

    /// How many waiting and held runs pass `filter`.
    pub async fn count_pending(&self, filter: &Filter) -> Result<u64> {
        let Conditions { sql, args } = Conditions::of(filter, filter.id_range());
        self.readers.fetch(&format!("SELECT count(*) FROM pending {NAMES}{sql}"), args).await?[0].unsigned(0)
    }
}

/// An error without what differs from one message to the next: the address, quoted values, and numbers but a status.
pub(crate) fn cause_of(error: &str) -> String {
    let addressed = error.strip_prefix("Adapter (").and_then(|rest| rest.split_once("): "));
    let (mut cause, mut rest) = addressed.map_or((String::new(), error), |(_, rest)| ("Adapter: ".into(), rest));
    while let Some(start) = rest.find(|character: char| character == '"' || character.is_ascii_digit()) {
        cause.push_str(&rest[..start]);
        rest = &rest[start..];
        let mut escaped = false;
        let closes = |character| !std::mem::replace(&mut escaped, character == '\\') && character == '"';
        let (length, stand_in) = match rest.strip_prefix('"') {
            Some(quoted) => (quoted.find(closes).map_or(rest.len(), |end| end + 2), "\"…\""),
            None => (rest.find(|character: char| !character.is_ascii_digit()).unwrap_or(rest.len()), "#"),
        };
        let stays = stand_in == "#" && (cause.ends_with("answered ") || cause.ends_with(char::is_alphabetic));
        cause.push_str(if stays { &rest[..length] } else { stand_in });
        rest = &rest[length..];
    }
    cause.push_str(rest);
    cause.truncate(cause.floor_char_boundary(300));
    cause
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_cause_keeps_what_runs_have_in_common() {
        for (error, cause) in [
            (
                "Adapter (POST http://erp/orders/7): the destination answered 400 Bad Request",
                "Adapter: the destination answered 400 Bad Request",
            ),
            (r#"Map (ToV2): "a \" 1" is not a number at line 12"#, r#"Map (ToV2): "…" is not a number at line #"#),
            ("Publish: \"open", "Publish: \"…\""),
        ] {
            assert_eq!(super::cause_of(error), cause);
        }
    }
}
