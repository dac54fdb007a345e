//! What goes into a statement and what comes out: integers, text and bytes, which both databases treat alike.

use std::sync::Arc;

use bytes::Bytes;
use model::{Body, Id, Name, Status};
use rusqlite::types::Value as Cell;
use sqlx::postgres::PgRow;
use sqlx::{Decode, Postgres, Row as _, Type};

use super::damaged;
use crate::{ApplicationId, Key, PortId, Result};

/// PostgreSQL needs the type of a null too.
#[derive(Clone)]
pub(crate) enum Value {
    Integer(Option<i64>),
    Text(Option<Arc<str>>),
    Bytes(Option<Bytes>),
}

/// The values for a statement's `?` marks, in order.
#[derive(Default)]
pub(crate) struct Args(pub(super) Vec<Value>);

pub(crate) trait Arg {
    const NULL: Value;
    fn value(self) -> Value;
}

macro_rules! args {
    ($($value:expr),* $(,)?) => { $crate::sql::Args::default()$(.with($value))* };
}
pub(crate) use args;

pub(crate) enum Row {
    Sqlite(Vec<Cell>),
    Postgres(PgRow),
}

/// What a column can be read as.
pub(crate) trait Column<'r>: Decode<'r, Postgres> + Type<Postgres> {
    fn of(cell: &'r Cell) -> Option<Self>;
}

macro_rules! column {
    ($($type:ty: $kind:ident($value:ident) => $read:expr;)*) => {$(
        impl<'r> Column<'r> for $type {
            fn of(cell: &'r Cell) -> Option<$type> {
                if let Cell::$kind($value) = cell { Some($read) } else { None }
            }
        }
    )*};
}

column! {
    i64: Integer(number) => *number;
    &'r str: Text(text) => text;
    String: Text(text) => text.clone();
    &'r [u8]: Blob(bytes) => bytes;
    Vec<u8>: Blob(bytes) => bytes.clone();
}

impl<'r, T: Column<'r>> Column<'r> for Option<T> {
    fn of(cell: &'r Cell) -> Option<Option<T>> {
        if *cell == Cell::Null { Some(None) } else { T::of(cell).map(Some) }
    }
}

impl Args {
    pub fn with(mut self, value: impl Arg) -> Args {
        self.0.push(value.value());
        self
    }

    pub fn with_value(mut self, value: Value) -> Args {
        self.0.push(value);
        self
    }

    /// Adds a content type and a body.
    pub fn with_body(self, body: &Body) -> Args {
        self.with(body.content_type().map(|text| text.as_str())).with(body.bytes().clone())
    }
}

macro_rules! arg {
    ($($type:ty: |$value:ident| $kind:ident($encoded:expr);)*) => {$(
        impl Arg for $type {
            const NULL: Value = Value::$kind(None);
            fn value(self) -> Value {
                let $value = self;
                Value::$kind(Some($encoded))
            }
        }
    )*};
}

arg! {
    i64: |number| Integer(number);
    bool: |flag| Integer(flag.into());
    Id: |id| Integer(id.0);
    PortId: |id| Integer(id.0);
    ApplicationId: |id| Integer(id.0);
    Status: |status| Integer(status as i64);
    &str: |text| Text(text.into());
    String: |text| Text(text.into());
    &Arc<str>: |text| Text(text.clone());
    Bytes: |bytes| Bytes(bytes);
    &[u8]: |bytes| Bytes(Bytes::copy_from_slice(bytes));
    Key: |key| Bytes(Bytes::copy_from_slice(&key.0));
}

impl<T: Arg> Arg for Option<T> {
    const NULL: Value = T::NULL;
    fn value(self) -> Value {
        self.map_or(T::NULL, T::value)
    }
}

impl Row {
    pub fn get<'r, T: Column<'r>>(&'r self, column: usize) -> Result<T> {
        match self {
            Row::Sqlite(cells) => {
                cells.get(column).and_then(T::of).ok_or_else(|| damaged("a value has the wrong type"))
            }
            Row::Postgres(row) => Ok(row.try_get(column)?),
        }
    }

    pub fn unsigned<T: TryFrom<i64>>(&self, column: usize) -> Result<T> {
        self.get::<i64>(column)?.try_into().map_err(|_| damaged("a number is out of range"))
    }

    pub fn flag(&self, column: usize) -> Result<bool> {
        Ok(self.get::<i64>(column)? != 0)
    }

    pub fn id(&self, column: usize) -> Result<Id> {
        self.get(column).map(Id)
    }

    pub fn time(&self, column: usize) -> Result<jiff::Timestamp> {
        jiff::Timestamp::from_millisecond(self.get(column)?).map_err(damaged)
    }

    pub fn name(&self, column: usize) -> Result<Option<Name>> {
        Ok(self.get::<Option<&str>>(column)?.map(Name::from))
    }

    pub fn status(&self, column: usize) -> Result<Status> {
        let number: i64 = self.get(column)?;
        Status::ALL.into_iter().find(|status| *status as i64 == number).ok_or_else(|| damaged("unknown status"))
    }

    pub fn json<T: serde::de::DeserializeOwned>(&self, column: usize) -> Result<T> {
        serde_json::from_str(self.get(column)?).map_err(damaged)
    }

    pub fn key(&self, column: usize) -> Result<Option<Key>> {
        Ok(self.get::<Option<&[u8]>>(column)?.and_then(|bytes| bytes.try_into().ok()).map(Key))
    }

    /// Reads a content type and the body after it.
    pub fn body(&self, column: usize) -> Result<Body> {
        Ok(Body::new(self.get::<Vec<u8>>(column + 1)?, self.name(column)?))
    }
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> Arc<str> {
    let mut buffer = Vec::with_capacity(512);
    serde_json::to_writer(&mut buffer, value).expect("what we store has only text keys");
    std::str::from_utf8(&buffer).expect("JSON is UTF-8").into()
}
