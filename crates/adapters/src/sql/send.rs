//! Running SQL for each message.

use std::num::NonZeroU8;

use expr::{Place, Template};
use futures_util::TryStreamExt;
use indexmap::IndexMap;
use model::adapter::{Kind, Outgoing, Payload, SendError, Sender, Trouble};
use model::document::Text;
use model::{Setup, suggest};
use schemars::JsonSchema;
use serde::Deserialize;
use sqlx::Either;

use super::connection::{Connection, trouble};
use super::rows::Table;
use super::statement::Statement;
use super::value::{Type, Value};
use super::{Database, DatabaseConfig, Driver};
use crate::file::Disk;
use crate::remote::{self, Client, Pool, Rendered, ServerConfig, unreachable};

/// Runs SQL for each message. A two-way port's response is the rows of the last statement.
#[derive(Deserialize, JsonSchema)]
struct SqlSend {
    /// One statement, in which `:name` stands for a parameter.
    statement: Option<String>,
    /// Instead of `statement`: several, which take effect together or not at all.
    statements: Option<Vec<String>>,
    /// Instead of `statement`: a stored procedure, which is called with the `parameters` in their order.
    procedure: Option<String>,
    /// The values, by name. They are bound, and never become a part of the SQL.
    #[serde(default)]
    parameters: IndexMap<String, ParameterConfig>,
    /// The most connections that the port opens. SQLite has one.
    #[serde(default = "default_connections")]
    connections: NonZeroU8,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Parameter")]
struct ParameterConfig {
    /// As `binary`, `{{Message.Body}}` is the message byte for byte, and anything else is read as Base64.
    value: Text,
    /// What the value must be, and is bound as.
    #[serde(default, rename = "type")]
    kind: Type,
    /// Whether a missing value is NULL, and also an empty one that is not `text`. Otherwise it fails the run.
    #[serde(default)]
    nullable: bool,
}

struct Port {
    database: Database,
    /// Each with the index of the parameter for each of its names.
    statements: Vec<(Statement, Vec<usize>)>,
    parameters: Vec<Parameter>,
    /// The limit on the response, if one is wanted.
    response: Option<u64>,
    pool: Pool<Connection>,
}

struct Parameter {
    name: String,
    template: Template,
    is_body: bool,
    kind: Type,
    nullable: bool,
}

struct Call(Vec<(String, Value)>);

pub(crate) fn sender(disk: Disk) -> Kind<dyn Sender> {
    type Config = (DatabaseConfig, ServerConfig<Option<String>>, SqlSend);
    crate::parts::kind("sql", &["RowCount", "RowsAffected"], move |(database, server, config): Config, setup| {
        let driver = database.driver;
        let (database, statements) =
            (Database::new(database, server, &disk, setup), statements(&config, driver, setup));
        let parameter = |(name, config): (String, ParameterConfig)| Parameter {
            template: setup.at("parameters").at(&name).at("value").template(&config.value),
            is_body: config.value.trim() == "{{Message.Body}}",
            name,
            kind: config.kind,
            nullable: config.nullable,
        };
        let port = Port {
            parameters: config.parameters.into_iter().map(parameter).collect(),
            database: database?,
            statements: statements?,
            response: setup.two_way.then_some(setup.limits.body),
            pool: Pool::new(if driver == Driver::Sqlite { 1 } else { config.connections.get().into() }),
        };
        remote::sender(port.database.timeout, port)
    })
}

fn statements(config: &SqlSend, driver: Driver, setup: &Setup) -> Option<Vec<(Statement, Vec<usize>)>> {
    let parameters = &config.parameters;
    let bind = |statement: Statement, setup: &Setup| {
        let index = |name: &String| {
            let missing =
                || format!("`{name}` is not in `parameters`; {}", suggest(name, parameters.keys().map(|name| &**name)));
            setup.check(parameters.get_index_of(name).ok_or_else(missing))
        };
        let indexes = statement.names.iter().map(index).collect::<Option<Vec<_>>>()?;
        Some((statement.typed(indexes.iter().map(|index| parameters[*index].kind)), indexes))
    };
    let read = |text: &str, setup: Setup| bind(Statement::new(text, driver, &setup)?, &setup);
    let all = match (&config.statement, &config.statements, &config.procedure) {
        (Some(text), None, None) => vec![read(text, setup.at("statement"))],
        (None, Some(texts), None) if !texts.is_empty() => {
            texts.iter().enumerate().map(|(index, text)| read(text, setup.at("statements").at(index))).collect()
        }
        (None, None, Some(name)) => {
            let (setup, arguments) =
                (setup.at("procedure"), parameters.keys().map(|name| format!(":{name}")).collect::<Vec<_>>());
            let call = format!("CALL {}({})", setup.fixed(name, Place::Setting)?, arguments.join(", "));
            vec![bind(setup.check(Statement::parse(&call, driver))?, &setup)]
        }
        _ => return setup.check(Err("state one of `statement`, `statements` and `procedure`")),
    };
    let all: Vec<_> = all.into_iter().collect::<Option<_>>()?;
    for name in parameters.keys().filter(|name| !all.iter().any(|(statement, _)| statement.names.contains(name))) {
        setup.at("parameters").at(name).problem(format!("the SQL has no `:{name}`, which must stand outside quotes"));
    }
    Some(all)
}

impl Client for Port {
    type Message = Call;

    fn render(&self, outgoing: &Outgoing<'_>) -> Result<Call, String> {
        let render = |parameter: &Parameter| match parameter.render(outgoing) {
            Ok(value) => Ok((parameter.name.clone(), value)),
            Err(cause) => Err(format!("the parameter `{}`: {cause}", parameter.name)),
        };
        self.parameters.iter().map(render).collect::<Result<_, _>>().map(Call)
    }

    fn destination(&self, _: &Call) -> String {
        self.database.shown()
    }

    async fn send(&self, call: Call) -> Result<Payload, SendError> {
        let mut connection = self.pool.lease(Connection::tested, self.database.connect()).await.map_err(unreachable)?;
        // A change whose rows cannot be read must be undone, or resuming the run would make it twice.
        let (first, _) = &self.statements[0];
        let together = self.statements.len() > 1 || self.response.is_some() && first.verb() != "CALL" && first.writes();
        match self.run(&mut connection, &call, together).await {
            Ok(response) => {
                connection.give_back();
                Ok(response)
            }
            Err(error) => {
                let trouble = trouble(&error);
                // Closing the connection undoes a transaction too.
                if trouble == Trouble::Permanent
                    && matches!(error, sqlx::Error::Database(_))
                    && (!together || connection.command("ROLLBACK").await.is_ok())
                {
                    connection.give_back();
                }
                Err(SendError::new(trouble, self.database.describe(&error)))
            }
        }
    }

    async fn check(&self) -> Result<String, String> {
        self.database.check(self.statements.iter().map(|(statement, _)| statement).collect()).await
    }
}

impl Port {
    async fn run(&self, connection: &mut Connection, call: &Call, together: bool) -> sqlx::Result<Payload> {
        if together {
            connection.begin().await?;
        }
        let (mut table, mut affected) = (Table::new(self.database.format), 0);
        for (number, (statement, indexes)) in self.statements.iter().enumerate() {
            let values: Vec<_> = indexes.iter().map(|index| call.0[*index].1.clone()).collect();
            let limit = self.response.filter(|_| number + 1 == self.statements.len());
            let mut results = connection.run(statement, &values, limit.is_some());
            while let Some(result) = results.try_next().await? {
                match (result, limit) {
                    // PostgreSQL also counts the rows that a query finds.
                    (Either::Left(count), _) if statement.writes() => affected += count,
                    (Either::Right(row), Some(limit)) => {
                        table.push(&row, limit).map_err(|cause| sqlx::Error::Decode(cause.into()))?
                    }
                    _ => {}
                }
            }
        }
        if together {
            connection.command("COMMIT").await?;
        }
        let mut response = table.finish();
        response.context.push("RowsAffected", affected);
        Ok(response)
    }
}

impl Parameter {
    fn render(&self, outgoing: &Outgoing<'_>) -> Result<Value, String> {
        if self.is_body && self.kind == Type::Binary {
            return Ok(Value { kind: Type::Binary, bytes: Some(outgoing.bytes.clone()) });
        }
        let value = self.template.value(outgoing.scope)?;
        let text = match &value {
            expr::Value::List(_) if self.kind == Type::Json => value.to_json(outgoing.scope.max_depth())?.into(),
            value => value.to_text(),
        };
        match value.is_missing() || self.kind != Type::Text && text.trim().is_empty() {
            true if self.nullable => Ok(Value::null(self.kind)),
            true => Err("it has no value, and is not `nullable`".into()),
            false => Value::parse(self.kind, &text),
        }
    }
}

impl Rendered for Call {
    fn settings(&self) -> Vec<(String, String)> {
        self.0.iter().map(|(name, value)| (name.clone(), value.text().map_or("NULL".into(), Into::into))).collect()
    }
}

fn default_connections() -> NonZeroU8 {
    NonZeroU8::MIN.saturating_add(7)
}
