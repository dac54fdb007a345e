use std::fs::File;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, LazyLock, Mutex};

use reqwest::blocking::Client;

use super::{Database, Destination, Exchange, SECRET_KEY, Value, eventually};

pub const BIN: &str = env!("CARGO_BIN_EXE_wharf");
const TOKEN: &str = "test-token";
pub const PASSWORD: &str = "test-password";

/// Most tests need just these. A test's own `message_types` take their place.
const USUAL_TYPES: &str = "
message_types:
  Order: { format: json, promotions: { Id: /id, Key: /key, Total: /total } }
  Reply: { format: json, promotions: { For: /for } }
  Failed: { format: binary }
";

static CLIENT: LazyLock<Client> = LazyLock::new(|| {
    Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(std::time::Duration::from_secs(90))
        .build()
        .unwrap()
});

/// One server in a folder of its own, with the Application `Shop`.
///
/// In its YAML, `$DEST` is the destination's address, `$IN` is the adapter of an anonymous `/in`, and `$IS(Name)` is
/// the clause that tests for a Message Type.
pub struct Wharf {
    pub home: tempfile::TempDir,
    pub destination: Destination,
    /// Without one, it runs on SQLite.
    pub database: Option<Arc<Database>>,
    process: Mutex<Option<Child>>,
    /// The admin API's, and the HTTP ports'. They are new at each start.
    addresses: Mutex<[String; 2]>,
}

impl Wharf {
    pub fn serve(yaml: &str) -> Wharf {
        Wharf::serve_with(yaml, "", Destination::up())
    }

    /// `config` is the server's TOML.
    pub fn serve_with(yaml: &str, config: &str, destination: Destination) -> Wharf {
        let wharf = Wharf::prepare(yaml, config, destination);
        wharf.launch(Command::new(BIN), &["--apply", "application.yaml"]);
        wharf
    }

    /// For a test of what only SQLite has.
    pub fn serve_on_sqlite(yaml: &str, config: &str) -> Wharf {
        let mut wharf = Wharf::prepare(yaml, config, Destination::up());
        wharf.database = None;
        wharf.launch(Command::new(BIN), &["--apply", "application.yaml"]);
        wharf
    }

    /// Writes `wharf.toml` and `application.yaml`, and starts nothing.
    pub fn prepare(yaml: &str, config: &str, destination: Destination) -> Wharf {
        let wharf = Wharf {
            home: tempfile::tempdir().unwrap(),
            destination,
            database: Database::if_asked().map(Arc::new),
            process: Mutex::default(),
            addresses: Mutex::default(),
        };
        std::fs::write(wharf.path("wharf.toml"), config).unwrap();
        std::fs::write(wharf.path("application.yaml"), wharf.expand(yaml)).unwrap();
        wharf
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.home.path().join(relative)
    }

    pub fn start(&self) {
        self.launch(Command::new(BIN), &[]);
    }

    /// Adds the server's arguments to `command`, and runs it.
    pub fn spawn(&self, mut command: Command, flags: &[&str]) {
        command
            .args(["serve", "--config", "wharf.toml", "--admin-listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0"])
            .args(flags);
        let log = File::create(self.path("log")).unwrap();
        command
            .current_dir(self.home.path())
            .env("WHARF_ADMIN_TOKEN", TOKEN)
            .env("WHARF_ADMIN_PASSWORD", PASSWORD)
            .envs(self.database_variables())
            .stderr(log);
        *self.process.lock().unwrap() = Some(command.spawn().unwrap());
    }

    /// Spawns the server, and waits until it listens.
    pub fn launch(&self, command: Command, flags: &[&str]) {
        self.spawn(command, flags);
        let line = eventually("the server to listen", || {
            let exit = self.process.lock().unwrap().as_mut().unwrap().try_wait().unwrap();
            assert!(exit.is_none(), "the server exited: {}", self.log());
            self.log()
                .split_inclusive('\n')
                .find(|line| line.contains("the admin API is on") && line.ends_with('\n'))
                .map(str::to_owned)
        });
        let mut urls = line.split([' ', ',', '\n']).filter(|word| word.contains("://"));
        *self.addresses.lock().unwrap() = [(); 2].map(|()| urls.next().unwrap().into());
    }

    pub fn pid(&self) -> u32 {
        self.process.lock().unwrap().as_ref().unwrap().id()
    }

    /// With SIGKILL.
    pub fn kill(&self) {
        if let Some(mut child) = self.process.lock().unwrap().take() {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }

    /// With SIGTERM.
    pub fn stop(&self) -> ExitStatus {
        let mut child = self.process.lock().unwrap().take().unwrap();
        assert!(Command::new("sh").args(["-c", &format!("kill {}", child.id())]).status().unwrap().success());
        eventually("the server to exit", || child.try_wait().unwrap())
    }

    pub fn restart(&self) {
        self.kill();
        self.start();
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.path("log")).unwrap_or_default()
    }

    /// All that is in the database, as text.
    pub fn stored(&self) -> String {
        let files = || std::fs::read_dir(self.path("wharf-data")).unwrap().map(|file| file.unwrap().path());
        let bytes = self.database.as_ref().map_or_else(
            || files().flat_map(|path| std::fs::read(path).unwrap()).collect(),
            |database| database.dump(),
        );
        String::from_utf8_lossy(&bytes).into()
    }

    pub fn admin_url(&self, path: &str) -> String {
        format!("{}{path}", self.addresses.lock().unwrap()[0])
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.addresses.lock().unwrap()[1])
    }

    pub fn call(
        &self,
        method: &str,
        url: &str,
        headers: &[(&str, &str)],
        body: impl AsRef<[u8]>,
    ) -> reqwest::Result<Exchange> {
        let request = CLIENT.request(method.parse().unwrap(), url).body(body.as_ref().to_vec());
        let response =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, value.as_bytes())).send()?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Exchange { status, headers, body: response.bytes()?.into(), ..Exchange::default() })
    }

    /// To `/in`.
    pub fn post(&self, body: impl AsRef<[u8]>) -> Exchange {
        self.post_to("/in", &[], body)
    }

    pub fn post_to(&self, path: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Exchange {
        self.call("POST", &self.url(path), headers, body).unwrap()
    }

    /// Posts `{"id":N}` to `/in`, and expects 202.
    #[track_caller]
    pub fn order(&self, id: usize) -> Exchange {
        self.post(format!(r#"{{"id":{id}}}"#)).expect(202)
    }

    /// `path` is below `/api/v1`.
    pub fn api(&self, method: &str, path: &str, body: &Value) -> Exchange {
        self.api_with(method, path, &[], if body.is_null() { String::new() } else { body.to_string() })
    }

    pub fn api_with(&self, method: &str, path: &str, headers: &[(&str, &str)], body: String) -> Exchange {
        let bearer = format!("Bearer {TOKEN}");
        self.call(
            method,
            &self.admin_url(&format!("/api/v1{path}")),
            &[headers, &[("authorization", &bearer)]].concat(),
            body,
        )
        .unwrap()
    }

    pub fn get(&self, path: &str) -> Exchange {
        self.api("GET", path, &Value::Null)
    }

    /// Posts with no body.
    pub fn command(&self, path: &str) -> Exchange {
        self.api("POST", path, &Value::Null)
    }

    /// Runs a command against this server, in its folder. Returns whether it succeeded, and all that it printed.
    pub fn cli(&self, arguments: &[&str]) -> (bool, String) {
        let mut command = Command::new(BIN);
        command
            .args(arguments)
            .current_dir(self.home.path())
            .env("WHARF_URL", self.admin_url(""))
            .env("WHARF_TOKEN", TOKEN)
            .envs(self.database_variables());
        let output = command.env("NO_PROXY", "127.0.0.1").output().unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    pub fn document(&self, yaml: &str) -> Value {
        serde_saphyr::from_str(&self.expand(yaml)).unwrap()
    }

    pub fn save(&self, yaml: &str) -> Exchange {
        self.api("PUT", "/applications/Shop", &self.document(yaml))
    }

    /// Those that pass `query`, newest first.
    pub fn runs(&self, query: &str) -> Vec<Value> {
        self.get(&format!("/runs?{query}")).expect(200).json()["items"].as_array().unwrap().clone()
    }

    /// Waits for a run that passes `query`, and returns it with its steps.
    #[track_caller]
    pub fn run(&self, query: &str) -> Value {
        let run = eventually(&format!("a run with {query}"), || self.runs(query).into_iter().next());
        self.get(&format!("/runs/{}", run["id"].as_str().unwrap())).json()
    }

    /// `action` is `resume` or `terminate`.
    pub fn act(&self, run: &Value, action: &str, body: &Value) -> Exchange {
        self.api("POST", &format!("/runs/{}/{action}", run["id"].as_str().unwrap()), body)
    }

    pub fn body_of(&self, run: &Value) -> Exchange {
        self.get(&format!("/runs/{}/body", run["id"].as_str().unwrap()))
    }

    /// The counts that are not zero, such as `completed 2, error 1`.
    pub fn ledger(&self) -> String {
        let ledger = self.get("/applications/Shop/ledger").expect(200).json();
        let counts = ledger.as_object().unwrap().iter().filter(|(_, runs)| **runs != 0);
        counts.map(|(status, runs)| format!("{status} {runs}")).collect::<Vec<_>>().join(", ")
    }

    /// The ledger, once nothing is waiting or running.
    #[track_caller]
    pub fn settle(&self) -> String {
        eventually("an idle bus", || {
            Some(self.ledger()).filter(|ledger| !ledger.contains("waiting") && !ledger.contains("running"))
        })
    }

    #[track_caller]
    pub fn reach(&self, ledger: &str) {
        eventually(&format!("the ledger to read {ledger}"), || (self.ledger() == ledger).then_some(()));
    }

    fn database_variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.database.iter().flat_map(|database| [("WHARF_DATABASE", &*database.url), ("WHARF_SECRET_KEY", SECRET_KEY)])
    }

    fn expand(&self, yaml: &str) -> String {
        let margin =
            yaml.lines().find(|line| !line.trim().is_empty()).map_or(0, |line| line.len() - line.trim_start().len());
        let yaml: String = yaml.lines().flat_map(|line| [line.get(margin..).unwrap_or(""), "\n"]).collect();
        let yaml =
            yaml.replace("$DEST", &self.destination.url).replace("$IN", "{ use: http, path: /in, anonymous: true }");
        let mut pieces = yaml.split("$IS(");
        let mut expanded = format!("application: Shop\n{}", pieces.next().unwrap());
        for (name, rest) in pieces.map(|piece| piece.split_once(')').unwrap()) {
            expanded += &format!("{{{{Message.MessageType}}}} == \"{name}\"{rest}");
        }
        if expanded.contains("\nmessage_types:") { expanded } else { expanded + USUAL_TYPES }
    }
}

impl Drop for Wharf {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("the server's log:\n{}", self.log());
        } else {
            assert!(!self.log().contains("panicked"), "{}", self.log());
        }
    }
}
