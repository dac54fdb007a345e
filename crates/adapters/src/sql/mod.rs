//! The `sql` adapters, for PostgreSQL, MySQL and SQLite.

mod connection;
mod mysql;
mod postgres;
mod receive;
mod rows;
mod send;
mod statement;
mod value;
mod watermark;

use std::path::PathBuf;

use expr::Place;
use model::Setup;
use schemars::JsonSchema;
use serde::Deserialize;

pub(crate) use self::receive::receiver;
use self::rows::Format;
pub(crate) use self::send::sender;
use crate::file::{Disk, Files};
use crate::remote::{Encryption, Protocol, Server, ServerConfig};

const POSTGRES: Protocol = Protocol { scheme: "postgres", ports: &[(Encryption::Tls, 5432), (Encryption::None, 5432)] };
const MYSQL: Protocol = Protocol { scheme: "mysql", ports: &[(Encryption::Tls, 3306), (Encryption::None, 3306)] };

#[derive(Deserialize, JsonSchema)]
struct DatabaseConfig {
    /// The kind of database.
    driver: Driver,
    /// Its name. For SQLite, a file under the server's `file_roots`, which must exist.
    database: String,
    /// How rows are written.
    #[serde(default)]
    format: Format,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Driver {
    /// PostgreSQL.
    Postgres,
    /// MySQL or MariaDB.
    Mysql,
    /// SQLite, which needs no `host`.
    Sqlite,
}

struct Database {
    driver: Driver,
    site: Site,
    format: Format,
    timeout: model::document::Period,
}

enum Site {
    Server(Box<Server>, String),
    File(Disk, PathBuf),
}

impl Database {
    fn new(
        config: DatabaseConfig,
        server: ServerConfig<Option<String>>,
        disk: &Disk,
        setup: &Setup,
    ) -> Option<Database> {
        let ServerConfig { host, port, encryption, authentication, ca, client_certificate, timeout } = server;
        let (driver, at_name) = (config.driver, setup.at("database"));
        let name = at_name.fixed(&config.database, Place::Setting);
        let site = match (driver, host) {
            (Driver::Sqlite, None) => Site::File(disk.clone(), at_name.check(disk.locate(&name?))?),
            (Driver::Sqlite, Some(_)) => return setup.at("host").check(Err("SQLite is a file, and has no host")),
            (_, None) => return setup.check(Err("`host` is missing")),
            (_, Some(host)) => {
                if authentication.is_none() {
                    setup.problem("`authentication` is missing");
                }
                let server = ServerConfig { host, port, encryption, authentication, ca, client_certificate, timeout };
                Site::Server(
                    Server::new(server, if driver == Driver::Postgres { &POSTGRES } else { &MYSQL }, setup)?.into(),
                    name?,
                )
            }
        };
        Some(Database { driver, site, format: config.format, timeout })
    }

    fn shown(&self) -> String {
        match &self.site {
            Site::Server(server, name) => server.url(name),
            Site::File(_, path) => path.display().to_string(),
        }
    }

    /// Has the database read each statement, and run none.
    async fn check(&self, statements: Vec<&statement::Statement>) -> Result<String, String> {
        let mut connection = self.connect().await?;
        for statement in statements {
            self.ask(connection.prepare(statement)).await?;
        }
        Ok(match &self.site {
            Site::Server(server, _) => format!("{}, and understands the SQL, which was not run", server.verified()),
            Site::File(..) => format!("{} can be opened, and understands the SQL, which was not run", self.shown()),
        })
    }

    async fn ask<T>(&self, exchange: impl Future<Output = sqlx::Result<T>>) -> Result<T, String> {
        let silence = |_| format!("{} gave no answer within the `timeout` of {}", self.shown(), self.timeout);
        tokio::time::timeout(self.timeout.0, exchange).await.map_err(silence)?.map_err(|error| self.describe(&error))
    }

    fn describe(&self, error: &sqlx::Error) -> String {
        match error {
            sqlx::Error::Database(error) => {
                format!("{} answered: {} ({})", self.shown(), error.message(), error.code().unwrap_or_default())
            }
            sqlx::Error::Decode(cause) => cause.to_string(),
            error => format!("{}: {error}", self.shown()),
        }
    }
}
