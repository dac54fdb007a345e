//! Starting each engine. One process does every kind of work, at the path of that work's name.

use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use super::{COPIES, Mode};
use crate::harness::{Killed, eventually, pause};
use crate::nginx::Nginx;
use crate::payload::Payload;
use crate::sink::Sink;

const PEERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/bench/peers");

pub struct Engine {
    pub name: &'static str,
    pub url: String,
    pub pid: u32,
    /// Until it listened.
    pub start_up: Duration,
    /// Its working folder, whose `files` it polls.
    pub home: PathBuf,
    _process: Box<dyn std::any::Any>,
}

/// `build` is another binary than the one that is measured.
pub fn wharf(mode: Mode, sink: &Sink, build: Option<&str>) -> Engine {
    let wharf = crate::prepare(&application(mode, sink), "");
    for file in ["invoice.xsd", "invoice.xsl"] {
        std::fs::copy(Path::new(PEERS).join(file), wharf.path(file)).unwrap();
    }
    let began = Instant::now();
    match build {
        Some(binary) => wharf.launch(Command::new(binary), &["--apply", "application.yaml"]),
        None => crate::launch(&wharf),
    }
    let name = build.map_or("Wharf", |binary| binary.to_owned().leak());
    let (url, pid, home) = (wharf.url(""), wharf.pid(), wharf.path(""));
    Engine { name, url, pid, start_up: began.elapsed(), home, _process: Box::new(wharf) }
}

pub fn camel(mode: Mode, sink: &Sink) -> Engine {
    let classes = installed("camel", "pom.xml", |folder| {
        succeed(
            Command::new("mvn").args(["-q", "dependency:copy-dependencies", "-DoutputDirectory=."]).current_dir(folder),
        );
        // With this library, Artemis writes its journal by asynchronous I/O.
        succeed(
            Command::new("unzip").args(["-qj", "artemis-native-*.jar", "lib/linux-x86_64/*.so"]).current_dir(folder),
        );
    });
    let (path, java) = (format!("{0}:{0}/*", classes.display()), std::env::var("JAVA_HOME").map(|home| home + "/bin/"));
    let program = |name: &str| Command::new(java.clone().unwrap_or_default() + name);
    succeed(program("javac").args(["-cp", &path, "-d"]).arg(&classes).arg(Path::new(PEERS).join("Camel.java")));
    start("Camel", sink, |port| {
        let mut java = program("java");
        java.arg(format!("-Djava.library.path={}", classes.display()));
        java.args(["-Xmx1g", "-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"]);
        java.args(["-Dio.netty.leakDetection.level=disabled", "-Dvertx.disableMetrics=true", "-cp", &path, "Camel"]);
        java.args([mode.name(), port, &format!("http://{}", sink.address), PEERS]);
        java
    })
}

/// It has no durable way, no XSLT and no XSD.
pub fn node_red(sink: &Sink) -> Engine {
    let folder = installed("node-red", "package.json", |folder| {
        succeed(
            Command::new("npm").args(["install", "--ignore-scripts", "--no-audit", "--no-fund"]).current_dir(folder),
        );
    });
    start("Node-RED", sink, |port| {
        let mut node = Command::new("node");
        node.arg(folder.join("node_modules/node-red/red.js")).args([
            "--userDir",
            ".",
            "--port",
            port,
            "--no-telemetry",
        ]);
        for setting in ["uiHost=127.0.0.1", "httpAdminRoot=false", "logging.console.level=warn"] {
            node.args(["-D", setting]);
        }
        node.arg(Path::new(PEERS).join("flows.json"));
        node.envs(
            [("IN", "in"), ("OTHER", "other")].map(|(name, path)| (name, format!("http://{}/{path}", sink.address))),
        );
        node
    })
}

pub fn nginx(sink: &Sink) -> Engine {
    let began = Instant::now();
    let nginx = Nginx::start(sink.address);
    let (url, pid) = (nginx.url.trim_end_matches("/in").into(), nginx.pid());
    Engine { name: "nginx", url, pid, start_up: began.elapsed(), home: PathBuf::new(), _process: Box::new(nginx) }
}

/// Each work has a Message Type of its name, with its id promoted where the body is read at all.
fn application(mode: Mode, sink: &Sink) -> String {
    let (receive, send) = match mode {
        Mode::OneWay => ("mode: one_way".into(), "mode: one_way"),
        _ => (
            format!("mode: two_way, response_subscription: '$IS(Reply)', durable: {}", mode == Mode::TwoWay),
            "mode: two_way, adapter_message_type: Reply",
        ),
    };
    let mut yaml = String::from(
        "
schemas: { Invoice: { type: xsd, file: invoice.xsd } }
maps: { ToVoucher: { language: xslt, target: Voucher, file: invoice.xsl } }
pipelines: { Split: { components: [{ use: split, message_type: Item }] } }
message_types:
  pass-through: { format: binary }
  header: { format: binary }
  xml: { format: xml, namespaces: { '': 'urn:example:invoices' }, promotions: { Id: /Invoice/Number, Region: /Invoice/Region } }
  json: { format: json, promotions: { Id: /number, Region: /region } }
  xslt: { format: xml }
  xsd: { format: xml, schema: Invoice }
  fan-out: { format: binary }
  Batch: { format: xml }
  Item: { format: xml }
  Voucher: { format: xml }
  Reply: { format: json }
ports:
",
    );
    let mut subscribe = |name: String, subscription: String, path: &str| {
        let adapter = format!("{{ use: http, url: 'http://{}/{path}' }}", sink.address);
        yaml += &format!("  {name}: {{ type: send, subscription: '{subscription}', adapter: {adapter}, {send} }}\n");
    };
    for (work, token) in
        [("header", "Context.Header.X-Region"), ("xml", "Promoted.Region"), ("json", "Promoted.Region")]
    {
        subscribe(format!("{work}-north"), format!(r#"$IS({work}) && {{{{{token}}}}} == "north""#), "in");
        subscribe(format!("{work}-other"), format!(r#"$IS({work}) && {{{{{token}}}}} != "north""#), "other");
    }
    for name in ["pass-through", "Voucher", "xsd", "Item"] {
        subscribe(format!("{name}-out"), format!("$IS({name})"), "in");
    }
    (0..COPIES).for_each(|copy| subscribe(format!("copy-{copy}"), "$IS(fan-out)".into(), &format!("in/{copy}")));
    for work in ["pass-through", "header", "xml", "json", "xslt", "xsd", "fan-out"] {
        let adapter = format!("{{ use: http, path: /{work}, anonymous: true }}");
        let map = if work == "xslt" { "map: { universal: ToVoucher }" } else { "" };
        yaml += &format!(
            "  {work}: {{ type: receive, adapter: {adapter}, adapter_message_type: {work}, solicit: {{ {map} }}, {receive} }}\n"
        );
    }
    for (folder, message_type, leg) in [("folder", "pass-through", ""), ("batch", "Batch", "pipeline: Split")] {
        let adapter = format!("{{ use: file, folder: {folder}, settle: 0s, poll: 100ms }}");
        yaml += &format!(
            "  {folder}: {{ type: receive, adapter: {adapter}, adapter_message_type: {message_type}, solicit: {{ {leg} }} }}\n"
        );
    }
    yaml
}

/// A folder in which `install` has run on a copy of today's `manifest`.
fn installed(name: &str, manifest: &str, install: impl Fn(&Path)) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let wanted = std::fs::read(Path::new(PEERS).join(manifest)).unwrap();
    if std::fs::read(folder.join("installed")).ok().as_ref() != Some(&wanted) {
        let _absent = std::fs::remove_dir_all(&folder);
        std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(folder.join(manifest), &wanted)).unwrap();
        install(&folder);
        std::fs::write(folder.join("installed"), wanted).unwrap();
    }
    folder
}

fn succeed(command: &mut Command) {
    let status = command.stdout(std::io::stderr()).status();
    assert!(status.is_ok_and(|status| status.success()), "{command:?} failed or is not installed");
}

fn start(name: &'static str, sink: &Sink, command: impl Fn(&str) -> Command) -> Engine {
    let (home, address) =
        (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let began = Instant::now();
    let mut process =
        Killed(command(&address.port().to_string()).current_dir(&home).stdout(std::io::stderr()).spawn().unwrap());
    sink.expect(Payload::order(), 1);
    // Camel listens before its routes exist, and until then answers 404.
    let is_routing = || {
        let answer =
            reqwest::blocking::Client::builder().no_proxy().build().unwrap().post(format!("http://{address}/header"));
        answer
            .header("x-region", "north")
            .body(crate::sink::order(0))
            .send()
            .is_ok_and(|answer| answer.status().is_success())
    };
    while TcpStream::connect(address).is_err() || !is_routing() {
        assert!(process.0.try_wait().unwrap().is_none() && began.elapsed().as_secs() < 120, "{name} did not start");
        pause(50);
    }
    let (url, pid, start_up) = (format!("http://{address}"), process.0.id(), began.elapsed());
    eventually("the first message", || (sink.delivered() == 1).then_some(()));
    Engine { name, url, pid, start_up, home: home.path().into(), _process: Box::new((process, home)) }
}
