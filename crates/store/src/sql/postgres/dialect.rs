//! Our statements in PostgreSQL's terms. Many rows go as one array for each column, so one plan serves any number.

use std::borrow::Cow;
use std::fmt::Write;

use sqlx::Arguments;
use sqlx::postgres::PgArguments;

use crate::sql::{Args, Value};

#[derive(Default)]
pub(crate) struct Statement {
    pub(super) sql: String,
    pub(super) args: PgArguments,
}

/// Inserts that have been put off, to go to the server as one statement.
#[derive(Default)]
pub(crate) struct Inserts(Statement);

/// `repeated` has the values of `rows` rows, one row after another.
pub(crate) fn statement(template: &str, first: Args, repeated: Args, rows: usize) -> Statement {
    let mut statement = Statement::default();
    append(&mut statement, template, first, repeated, rows);
    statement
}

impl Inserts {
    pub fn add(&mut self, template: &str, values: Args, rows: usize) {
        let (lead, name) = (if self.0.sql.is_empty() { "WITH" } else { "," }, self.0.args.len());
        append(&mut self.0, &format!("{lead} insert{name} AS ({template})"), Args::default(), values, rows);
    }

    pub fn take(&mut self) -> Option<Statement> {
        let Statement { sql, args } = std::mem::take(&mut self.0);
        (!sql.is_empty()).then(|| Statement { sql: sql + " SELECT", args })
    }
}

fn append(Statement { sql, args }: &mut Statement, template: &str, first: Args, repeated: Args, rows: usize) {
    *sql += &translate(template, args.len() + 1);
    let check = |added: Result<(), _>| added.expect("integers, text and bytes always encode");
    for value in &first.0 {
        check(match value {
            Value::Integer(_) => args.add(integer(value)),
            Value::Text(_) => args.add(text(value)),
            Value::Bytes(_) => args.add(bytes(value)),
        });
    }
    let width = repeated.0.len().checked_div(rows).unwrap_or(0);
    for (number, kind) in repeated.0.iter().take(width).enumerate() {
        let column = repeated.0[number..].iter().step_by(width);
        check(match kind {
            Value::Integer(_) => args.add(column.map(integer).collect::<Vec<_>>()),
            Value::Text(_) => args.add(column.map(text).collect::<Vec<_>>()),
            Value::Bytes(_) => args.add(column.map(bytes).collect::<Vec<_>>()),
        });
    }
}

fn translate(template: &str, first_mark: usize) -> String {
    let sql = template.replace("/*pg", "").replace("*/", "");
    let sql = match sql.split(['{', '}']).collect::<Vec<_>>()[..] {
        [before, _, after] if before.ends_with("IN (") => format!("{}= ANY(?{after}", before.trim_end_matches("IN (")),
        [before, row, after] => {
            let names: Vec<_> = (1..=row.matches('?').count()).map(|number| format!("column{number}")).collect();
            format!(
                "{}SELECT * FROM unnest{row} AS given({}){after}",
                before.trim_end_matches("VALUES "),
                names.join(", ")
            )
        }
        _ => sql,
    };
    let mut pieces = sql.split('?');
    let mut numbered = pieces.next().unwrap_or_default().to_owned();
    for (number, piece) in (first_mark..).zip(pieces) {
        let _infallible = write!(numbered, "${number}{piece}");
    }
    numbered
}

fn integer(value: &Value) -> Option<i64> {
    if let Value::Integer(number) = value { *number } else { None }
}

/// PostgreSQL's text cannot hold a NUL, which an error may quote from a message.
fn text(value: &Value) -> Option<Cow<'_, str>> {
    let Value::Text(Some(text)) = value else { return None };
    Some(if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { Cow::Borrowed(text) })
}

fn bytes(value: &Value) -> Option<&[u8]> {
    if let Value::Bytes(bytes) = value { bytes.as_deref() } else { None }
}
