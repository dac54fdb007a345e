use super::server::{hex, tagged_lines};
use super::{PASSWORD, Server, Subject, TAG, run};

pub struct Sql {
    pub driver: &'static str,
    server: Server,
}

impl Sql {
    pub fn start(driver: &'static str) -> Sql {
        let name = match driver {
            "postgres" => "postgres",
            "mysql" => "mariadb",
            _ => "",
        };
        Sql { driver, server: Server::start(name) }
    }

    /// The settings that reach the database.
    pub fn settings(&self) -> String {
        match self.driver {
            "sqlite" => format!("use: sql, driver: sqlite, database: {}", self.server.path("shop.db").display()),
            driver => format!("use: sql, driver: {driver}, database: wharf, {}", self.server.settings()),
        }
    }

    /// Runs SQL in the database's own client. Returns the rows, with tabs between their columns.
    #[track_caller]
    pub fn query(&self, sql: &str) -> String {
        let port = self.server.port;
        let (program, arguments) = match self.driver {
            "postgres" => {
                ("psql", format!("-XqAt -F\t -vON_ERROR_STOP=1 postgres://wharf:{PASSWORD}@127.0.0.1:{port}/wharf"))
            }
            "mysql" => (
                "mariadb",
                format!(
                    "--no-defaults --default-character-set=utf8mb4 -NB -h127.0.0.1 -P{port} -uwharf -p{PASSWORD} wharf"
                ),
            ),
            _ => ("sqlite3", format!("-bail -tabs -cmd .timeout\t20000 {}", self.server.path("shop.db").display())),
        };
        String::from_utf8(run(program, &arguments.split(' ').collect::<Vec<_>>(), sql.as_bytes())).unwrap()
    }

    /// The one of three texts that is for this database.
    pub fn pick<'a>(&self, [postgres, mysql, sqlite]: [&'a str; 3]) -> &'a str {
        match self.driver {
            "postgres" => postgres,
            "mysql" => mysql,
            _ => sqlite,
        }
    }
}

impl Subject for Sql {
    fn server(&self) -> &Server {
        &self.server
    }

    fn create(&self, lane: &str) {
        let (id, body) =
            (self.pick(["serial", "int auto_increment", "integer"]), self.pick(["bytea", "longblob", "blob"]));
        let journal = self.pick(["", "", "PRAGMA journal_mode=WAL;"]);
        self.query(&format!("{journal} CREATE TABLE {lane}_rows (id {id} PRIMARY KEY, tag text, body {body})"));
    }

    fn sender(&self, lane: &str) -> Option<String> {
        let parameters = format!("tag: {{ value: '{TAG}' }}, body: {{ value: '{{{{Message.Body}}}}', type: binary }}");
        let statement = format!("INSERT INTO {lane}_rows (tag, body) VALUES (:tag, :body)");
        Some(format!("{}, statement: '{statement}', parameters: {{ {parameters} }}", self.settings()))
    }

    fn receiver(&self, lane: &str) -> Option<(String, &'static str)> {
        let sql = format!(
            "query: 'SELECT * FROM {lane}_rows ORDER BY id LIMIT 500', after: 'DELETE FROM {lane}_rows WHERE id = :id'"
        );
        Some((format!("{}, {sql}, body_column: body, poll: 100ms", self.settings()), "Context.Column.tag"))
    }

    fn put(&self, lane: &str, tag: &str, bytes: &[u8]) {
        let start = self.pick([r"'\x", "x'", "x'"]);
        self.query(&format!("INSERT INTO {lane}_rows (tag, body) VALUES ('{tag}', {start}{}')", hex(bytes)));
    }

    fn stored(&self, lane: &str) -> Vec<(String, Vec<u8>)> {
        let body = self.pick(["encode(body, 'hex')", "hex(body)", "hex(body)"]);
        tagged_lines(self.query(&format!("SELECT tag, {body} FROM {lane}_rows ORDER BY id")).as_bytes())
    }
}
