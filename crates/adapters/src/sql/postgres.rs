//! PostgreSQL's parameters and its binary forms of values.

use jiff::{SignedDuration, civil};
use sqlx::error::BoxDynError;
use sqlx::postgres::{PgArguments, PgConnectOptions, PgRow, PgSslMode, PgTypeInfo, PgTypeKind};
use sqlx::{Column, ConnectOptions, Postgres, Row, TypeInfo, ValueRef};

use super::rows;
use super::value::{Type, Value, in_utc};
use crate::remote::{Encryption, Server};

type Query = sqlx::query::Query<'static, Postgres, PgArguments>;

const EPOCH: civil::DateTime = civil::datetime(2000, 1, 1, 0, 0, 0, 0);

pub(super) fn options(server: &Server, database: &str) -> PgConnectOptions {
    // The library starts from the `PG*` variables, whose password is not the port's to send.
    let (username, password) =
        server.login.as_ref().map_or(("", ""), |login| (&login.username, login.password.expose()));
    let mut options = PgConnectOptions::new_without_pgpass()
        .host(&server.host)
        .port(server.port)
        .username(username)
        .password(password)
        .database(database)
        .application_name("wharf")
        .ssl_mode(if server.encryption == Encryption::None { PgSslMode::Disable } else { PgSslMode::VerifyFull })
        .disable_statement_logging();
    if let Some(ca) = &server.trust.ca {
        options = options.ssl_root_cert_from_pem(ca.clone().into());
    }
    if let Some((chain, key)) = &server.trust.identity {
        options = options.ssl_client_cert_from_pem(chain).ssl_client_key_from_pem(key.expose());
    }
    options
}

/// All but bytes are bound as text, which the server reads exactly. The session's time zone is UTC.
pub(super) fn placeholder(number: usize, kind: Type) -> String {
    let name = match kind {
        Type::Binary => return format!("(${number}::bytea)"),
        Type::Text => "text",
        Type::Integer => "bigint",
        Type::Decimal => "numeric",
        Type::Float => "float8",
        Type::Boolean => "boolean",
        Type::Date => "date",
        Type::Time => "time",
        Type::Timestamp => "timestamptz",
        Type::Uuid => "uuid",
        Type::Json => "jsonb",
    };
    format!("(${number}::text::{name})")
}

pub(super) fn bind(query: Query, value: &Value) -> Query {
    match value.kind {
        Type::Binary => query.bind(value.bytes.as_deref()),
        Type::Timestamp => {
            query.bind(value.text().map(|text| in_utc(&text).map_or(text.into(), |time| format!("{time}Z"))))
        }
        _ => query.bind(value.text().as_deref()),
    }
}

pub(super) fn cell(row: &PgRow, index: usize) -> Result<Value, BoxDynError> {
    let raw = row.try_get_raw(index)?;
    decode(row.column(index).type_info(), if raw.is_null() { None } else { Some(raw.as_bytes()?) })
}

fn decode(info: &PgTypeInfo, bytes: Option<&[u8]>) -> Result<Value, BoxDynError> {
    let name = info.name();
    let kind = match (info.kind(), name) {
        (PgTypeKind::Domain(base), _) => return decode(base, bytes),
        (PgTypeKind::Array(_), _) | (_, "JSON" | "JSONB") => Type::Json,
        (PgTypeKind::Enum(_), _)
        | (_, "TEXT" | "VARCHAR" | "CHAR" | "\"CHAR\"" | "NAME" | "UNKNOWN" | "VOID" | "citext" | "xml" | "XML") => {
            Type::Text
        }
        (_, "INT2" | "INT4" | "INT8" | "OID") => Type::Integer,
        (_, "NUMERIC") => Type::Decimal,
        (_, "FLOAT4" | "FLOAT8") => Type::Float,
        (_, "BOOL") => Type::Boolean,
        (_, "DATE") => Type::Date,
        (_, "TIME") => Type::Time,
        (_, "TIMESTAMP" | "TIMESTAMPTZ") => Type::Timestamp,
        (_, "UUID") => Type::Uuid,
        (_, "BYTEA") => Type::Binary,
        _ => return Err(format!("its type is {name}; add `::text` to it in the SQL").into()),
    };
    let Some(mut bytes) = bytes else { return Ok(Value::null(kind)) };
    let rest = &mut bytes;
    let text = match (info.kind(), name) {
        (PgTypeKind::Array(element), _) => array(element, rest)?,
        (_, "BYTEA") => return Ok(Value::binary(rest)),
        (_, "BOOL") => (take::<1>(rest)? != [0]).to_string(),
        (_, "INT2") => i16::from_be_bytes(take(rest)?).to_string(),
        (_, "INT4") => i32::from_be_bytes(take(rest)?).to_string(),
        (_, "OID") => u32::from_be_bytes(take(rest)?).to_string(),
        (_, "INT8") => i64::from_be_bytes(take(rest)?).to_string(),
        (_, "FLOAT4") => f32::from_be_bytes(take(rest)?).to_string(),
        (_, "FLOAT8") => f64::from_be_bytes(take(rest)?).to_string(),
        (_, "NUMERIC") => numeric(rest)?,
        (_, "UUID") => uuid::Uuid::from_bytes(take(rest)?).to_string(),
        (_, "DATE") => match i32::from_be_bytes(take(rest)?) {
            i32::MAX => "infinity".into(),
            i32::MIN => "-infinity".into(),
            days => EPOCH.checked_add(SignedDuration::from_hours(i64::from(days) * 24))?.date().to_string(),
        },
        (_, "TIME" | "TIMESTAMP" | "TIMESTAMPTZ") => match i64::from_be_bytes(take(rest)?) {
            i64::MAX => "infinity".into(),
            i64::MIN => "-infinity".into(),
            86_400_000_000 if name == "TIME" => "24:00:00".into(),
            micros => match (EPOCH.checked_add(SignedDuration::from_micros(micros))?, name) {
                (time, "TIME") => time.time().to_string(),
                (time, "TIMESTAMP") => time.to_string(),
                (time, _) => format!("{time}Z"),
            },
        },
        // After the number of its version.
        (_, "JSONB") => str::from_utf8(rest.get(1..).unwrap_or_default())?.into(),
        _ => str::from_utf8(rest)?.into(),
    };
    Ok(Value { kind, bytes: Some(text.into()) })
}

/// Digits in base 10,000, with the scale that they were stored with. The library's own types would drop or add zeros.
fn numeric(rest: &mut &[u8]) -> Result<String, BoxDynError> {
    let mut next = || take(rest).map(i16::from_be_bytes);
    let (count, weight, sign, scale) = (next()? as u16, i32::from(next()?), next()? as u16, next()? as u16 as usize);
    let digits = (0..count).map(|_| next()).collect::<Result<Vec<_>, _>>()?;
    let group =
        |power: i32| format!("{:04}", usize::try_from(weight - power).ok().and_then(|at| digits.get(at)).unwrap_or(&0));
    let whole: String = (0..=weight).rev().map(group).collect();
    let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty()).unwrap_or("0");
    let fraction: String = (1..=scale.div_ceil(4) as i32).map(|place| group(-place)).collect();
    Ok(match sign {
        0xc000 => "NaN".into(),
        0xd000 => "Infinity".into(),
        0xf000 => "-Infinity".into(),
        _ => [if sign == 0 { "" } else { "-" }, whole, if scale == 0 { "" } else { "." }, &fraction[..scale]].concat(),
    })
}

/// As JSON.
fn array(element: &PgTypeInfo, rest: &mut &[u8]) -> Result<String, BoxDynError> {
    let number = |rest: &mut &[u8]| take(rest).map(i32::from_be_bytes);
    let (dimensions, _has_nulls, _element) = (number(rest)?, number(rest)?, number(rest)?);
    let lengths = (0..dimensions).map(|_| number(rest).and_then(|length| number(rest).map(|_first| length)));
    let lengths = lengths.collect::<Result<Vec<_>, _>>()?;
    let mut items = vec![];
    while !rest.is_empty() {
        let length = usize::try_from(number(rest)?).ok();
        let bytes = length.map(|length| rest.split_off(..length).ok_or("it is cut short")).transpose()?;
        items.push(rows::json(&decode(element, bytes)?));
    }
    for length in lengths.into_iter().skip(1).rev() {
        items = items.chunks(length.max(1) as usize).map(|inner| format!("[{}]", inner.join(","))).collect();
    }
    Ok(format!("[{}]", items.join(",")))
}

fn take<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N], BoxDynError> {
    Ok(rest.split_off(..N).ok_or("it is cut short")?.try_into()?)
}

pub(super) async fn is_standby(connection: &mut sqlx::PgConnection) -> sqlx::Result<bool> {
    sqlx::query_scalar("SELECT pg_is_in_recovery()").fetch_one(connection).await
}

/// Users' other transactions in this database, each with its process unless it is prepared. Any role may read this.
pub(super) async fn open_transactions(
    connection: &mut sqlx::PgConnection,
    only_writers: bool,
) -> sqlx::Result<Vec<(String, Option<i32>)>> {
    let sql = "SELECT DISTINCT virtualtransaction, pid FROM pg_locks LEFT JOIN pg_stat_activity USING (pid)
               WHERE (mode = 'RowExclusiveLock' OR locktype = 'virtualxid' AND NOT $1)
               AND (pid IS NULL OR pid <> pg_backend_pid() AND usesysid IS NOT NULL AND datname = current_database())";
    sqlx::query_as(sql).bind(only_writers).fetch_all(connection).await
}
