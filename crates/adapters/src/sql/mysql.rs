//! MySQL's parameters and its binary forms of values.

use sqlx::error::BoxDynError;
use sqlx::mysql::types::MySqlTime;
use sqlx::mysql::{MySqlArguments, MySqlConnectOptions, MySqlRow, MySqlSslMode};
use sqlx::{Column, ConnectOptions, MySql, Row, TypeInfo};

use super::value::{Type, Value, in_utc};
use crate::remote::{Encryption, Server};

type Query = sqlx::query::Query<'static, MySql, MySqlArguments>;

pub(super) fn options(server: &Server, database: &str) -> MySqlConnectOptions {
    let mut options = MySqlConnectOptions::new()
        .host(&server.host)
        .port(server.port)
        .database(database)
        // `||` means what it does in the server's own client.
        .pipes_as_concat(false)
        .ssl_mode(if server.encryption == Encryption::None {
            MySqlSslMode::Disabled
        } else {
            MySqlSslMode::VerifyIdentity
        })
        .disable_statement_logging();
    if let Some(login) = &server.login {
        options = options.username(&login.username).password(login.password.expose());
    }
    if let Some(ca) = &server.trust.ca {
        options = options.ssl_ca_from_pem(ca.clone().into());
    }
    if let Some((chain, key)) = &server.trust.identity {
        options = options.ssl_client_cert_from_pem(chain).ssl_client_key_from_pem(key.expose());
    }
    options
}

/// A number must not go as text, which MySQL compares as a float. The session's time zone is UTC.
pub(super) fn bind(query: Query, value: &Value) -> Query {
    match (value.kind, value.read::<i64>().filter(|_| value.kind == Type::Integer)) {
        (_, Some(number)) => query.bind(number),
        (Type::Integer | Type::Decimal, _) => query.bind(value.read::<bigdecimal::BigDecimal>()),
        (Type::Float, _) => query.bind(value.read::<f64>()),
        (Type::Boolean, _) => query.bind(value.read::<bool>()),
        (Type::Binary, _) => query.bind(value.bytes.as_deref()),
        (Type::Timestamp, _) => {
            query.bind(value.text().map(|text| in_utc(&text).map_or(text.into(), |time| time.to_string())))
        }
        _ => query.bind(value.text().as_deref()),
    }
}

pub(super) fn cell(row: &MySqlRow, index: usize) -> Result<Value, BoxDynError> {
    let name = row.column(index).type_info().name();
    let kind = match name {
        // What the library calls BOOLEAN is TINYINT(1), which holds any small number.
        "BOOLEAN" | "YEAR" | "BIT" => Type::Integer,
        _ if name.contains("INT") => Type::Integer,
        "DECIMAL" => Type::Decimal,
        "FLOAT" | "DOUBLE" => Type::Float,
        "DATE" => Type::Date,
        "TIME" => Type::Time,
        "DATETIME" | "TIMESTAMP" => Type::Timestamp,
        "JSON" => Type::Json,
        _ if name.ends_with("BLOB") || name.ends_with("BINARY") || name == "GEOMETRY" || name == "VECTOR" => {
            Type::Binary
        }
        _ => Type::Text,
    };
    let Some(bytes) = row.try_get_unchecked::<Option<&[u8]>, _>(index)? else { return Ok(Value::null(kind)) };
    let text = match (kind, name) {
        (Type::Binary, _) => return Ok(Value::binary(bytes)),
        (_, "YEAR" | "BIT") => row.try_get_unchecked::<u64, _>(index)?.to_string(),
        (Type::Integer, _) if name.ends_with("UNSIGNED") => row.try_get_unchecked::<u64, _>(index)?.to_string(),
        (Type::Integer, _) => row.try_get_unchecked::<i64, _>(index)?.to_string(),
        (_, "FLOAT") => row.try_get_unchecked::<f32, _>(index)?.to_string(),
        (_, "DOUBLE") => row.try_get_unchecked::<f64, _>(index)?.to_string(),
        (Type::Time, _) => {
            let time = row.try_get_unchecked::<MySqlTime, _>(index)?;
            let sign = if time.sign().is_negative() { "-" } else { "" };
            format!(
                "{sign}{:02}:{:02}:{:02}{}",
                time.hours(),
                time.minutes(),
                time.seconds(),
                fraction(time.microseconds())
            )
        }
        (Type::Date | Type::Timestamp, _) => date_and_time(bytes, name),
        _ => str::from_utf8(bytes)?.into(),
    };
    Ok(Value { kind, bytes: Some(text.into()) })
}

/// After a length come the fields, but for the last ones that are zero. No calendar takes `0000-00-00`, which MySQL does.
fn date_and_time(bytes: &[u8], name: &str) -> String {
    let [_, year @ .., month, day, hour, minute, second, a, b, c, d]: [u8; 12] =
        std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0));
    let date = format!("{:04}-{month:02}-{day:02}", u16::from_le_bytes(year));
    let (fraction, zone) = (fraction(u32::from_le_bytes([a, b, c, d])), if name == "TIMESTAMP" { "Z" } else { "" });
    if name == "DATE" { date } else { format!("{date}T{hour:02}:{minute:02}:{second:02}{fraction}{zone}") }
}

fn fraction(micros: u32) -> String {
    format!(".{micros:06}").trim_end_matches('0').trim_end_matches('.').into()
}
