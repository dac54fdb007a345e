//! The scenarios that every adapter must pass.
//!
//! Messages go from HTTP through the send adapter to the real server, and through the receive adapter on to the
//! destination. Where a protocol has only one of the two, the server's own client stands in for the other.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::subjects::{PASSWORD, Subject};
use crate::harness::*;

const LARGE: usize = 8 << 20;
const ODD_TAG: &str = "Blåbær [1] 100% é.bin";

pub fn run(subject: &dyn Subject) {
    type Scenario = (&'static str, fn(Route));
    let scenarios: [Scenario; 8] = [
        ("exact", bytes_and_context_arrive_unchanged),
        ("other", the_servers_own_client_agrees),
        ("many", many_at_once_arrive_once_each),
        ("ordered", a_backlog_keeps_its_order),
        ("poison", a_message_that_cannot_be_processed_is_held_and_blocks_nothing),
        ("wrong", wrong_settings_are_named_and_lose_nothing),
        ("killed", killing_wharf_loses_nothing),
        ("crash", killing_the_server_loses_nothing),
    ];
    for (lane, scenario) in scenarios {
        let began = std::time::Instant::now();
        subject.create(lane);
        scenario(Route::new(subject, lane));
        eprintln!("{} passed `{lane}` in {:.1?}", subject.server().name, began.elapsed());
    }
}

/// The server's configuration, which lets a port open a SQLite file in the subject's folder.
pub fn config(subject: &dyn Subject) -> String {
    format!("file_roots = [{:?}]\n", subject.server().path(""))
}

struct Route<'a> {
    subject: &'a dyn Subject,
    lane: &'static str,
    yaml: String,
    /// Those of `Out` and `Back` that the protocol has.
    ports: Vec<&'static str>,
}

impl Route<'_> {
    fn new<'a>(subject: &'a dyn Subject, lane: &'static str) -> Route<'a> {
        let (mut yaml, mut ports) = (subject.server().authentications(), vec![]);
        yaml += "\nmessage_types: { Sent: { format: binary }, Returned: { format: binary } }\nports:\n";
        let sends = "type: send, ordered: false, retry: { count: 1000, interval: 300ms, backoff: 1 }";
        if let Some(adapter) = subject.sender(lane) {
            yaml += "  In: { type: receive, adapter: $IN, adapter_message_type: Sent }\n";
            yaml += &format!("  Out: {{ {sends}, subscription: '$IS(Sent)', adapter: {{ {adapter} }} }}\n");
            ports.push("Out");
        }
        if let Some((adapter, tag)) = subject.receiver(lane) {
            let on = format!("use: http, url: $DEST/out, headers: {{ X-Tag: '{{{{{tag}}}}}' }}");
            yaml += &format!(
                "  Back: {{ type: receive, state: started, adapter: {{ {adapter} }}, adapter_message_type: Returned }}\n"
            );
            yaml += &format!("  On: {{ {sends}, subscription: '$IS(Returned)', adapter: {{ {on} }} }}\n");
            ports.push("Back");
        }
        Route { subject, lane, yaml, ports }
    }

    fn has(&self, port: &str) -> bool {
        self.ports.contains(&port)
    }

    fn serve(&self, yaml: &str) -> Wharf {
        Wharf::serve_with(yaml, &config(self.subject), Destination::up())
    }

    fn not_receiving(&self) -> String {
        self.yaml.replace("state: started", "state: stopped")
    }

    /// Returns once the message must never be lost.
    fn send(&self, wharf: &Wharf, tag: &str, bytes: &[u8]) {
        match self.has("Out") {
            true => _ = wharf.post_to("/in", &[("x-tag", tag)], bytes).expect(202),
            false => self.subject.put(self.lane, tag, bytes),
        }
    }

    fn send_numbered(&self, wharf: &Wharf, number: usize) {
        self.send(wharf, &format!("m{number}"), format!(r#"{{"id":{number}}}"#).as_bytes());
    }

    /// Tags and bytes, in the order of their arrival.
    fn arrived(&self, wharf: &Wharf) -> Vec<(String, Vec<u8>)> {
        let requests =
            || wharf.destination.at("/out").into_iter().map(|request| (request.header("x-tag").into(), request.body));
        self.without_lane(if self.has("Back") { requests().collect() } else { self.subject.stored(self.lane) })
    }

    fn without_lane(&self, all: Vec<(String, Vec<u8>)>) -> Vec<(String, Vec<u8>)> {
        all.into_iter().map(|(tag, bytes)| (tag.trim_start_matches(&format!("{}/", self.lane)).into(), bytes)).collect()
    }

    /// Waits until each of `0..count` has arrived, and returns all numbers that have, in order.
    #[track_caller]
    fn numbers(&self, wharf: &Wharf, count: usize) -> Vec<usize> {
        let number = |(_, bytes): &(String, Vec<u8>)| {
            serde_json::from_slice::<Value>(bytes).unwrap()["id"].as_u64().unwrap() as usize
        };
        let numbers = || self.arrived(wharf).iter().map(number).collect::<Vec<_>>();
        let (mut missing, mut arrived) = (BTreeSet::from_iter(0..count), 0);
        // However slow the server, it is waited for as long as there is progress.
        while !missing.is_empty() {
            let more =
                eventually(&format!("the messages {missing:?}"), || Some(numbers()).filter(|all| all.len() > arrived));
            arrived = more.len();
            missing.retain(|number| !more.contains(number));
            pause(50);
        }
        wharf.settle();
        numbers()
    }

    /// All that was stored has been acknowledged, so starting again brings nothing back.
    fn assert_nothing_comes_back(&self, wharf: &Wharf) {
        wharf.settle();
        let before = self.arrived(wharf).len();
        assert!(wharf.stop().success());
        wharf.start();
        self.send(wharf, "last", b"{}");
        eventually("the last message", || self.arrived(wharf).iter().any(|(tag, _)| tag == "last").then_some(()));
        pause(300);
        assert_eq!(self.arrived(wharf).len(), before + 1);
    }
}

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

fn bytes_and_context_arrive_unchanged(route: Route) {
    let wharf = route.serve(&route.yaml);
    let sent = BTreeSet::from([
        (ODD_TAG.to_owned(), (0..=255).collect()),
        ("empty".into(), vec![]),
        ("lines".into(), b"\xef\xbb\xbfa\r\n.\nb\r.\r\n..\n\n".into()),
        ("large".into(), noise(LARGE)),
    ]);
    sent.iter().for_each(|(tag, bytes)| route.send(&wharf, tag, bytes));
    let arrived = eventually("all four", || Some(route.arrived(&wharf)).filter(|all| all.len() >= sent.len()));
    let sizes: Vec<_> = arrived.iter().map(|(tag, bytes)| (tag.clone(), bytes.len())).collect();
    assert!(BTreeSet::from_iter(arrived) == sent, "{sizes:?}");
}

/// Two adapters that only understood each other would pass the other scenarios.
fn the_servers_own_client_agrees(route: Route) {
    let (wharf, message) = (route.serve(&route.not_receiving()), (ODD_TAG.to_owned(), noise(1000)));
    if route.has("Out") {
        route.send(&wharf, &message.0, &message.1);
        wharf.reach("completed 2");
        assert_eq!(route.without_lane(route.subject.stored(route.lane)), std::slice::from_ref(&message));
    }
    if route.has("Back") {
        let message = (format!("2 {ODD_TAG}"), noise(999));
        route.subject.put(route.lane, &message.0, &message.1);
        wharf.save(&route.yaml).expect(200);
        eventually("the client's message", || route.arrived(&wharf).contains(&message).then_some(()));
    }
}

fn many_at_once_arrive_once_each(route: Route) {
    let wharf = route.serve(&route.yaml);
    in_parallel(150, 16, |number| route.send_numbered(&wharf, number));
    assert_eq!(route.numbers(&wharf, 150).len(), 150);
    route.assert_nothing_comes_back(&wharf);
}

fn a_backlog_keeps_its_order(route: Route) {
    let ordered = |yaml: &str| yaml.replace("ordered: false", "ordered: true");
    let wharf = route.serve(&ordered(&route.not_receiving()));
    (0..70).for_each(|number| route.send_numbered(&wharf, number));
    wharf.settle();
    wharf.save(&ordered(&route.yaml)).expect(200);
    assert_eq!(route.numbers(&wharf, 70), Vec::from_iter(0..70));
}

fn a_message_that_cannot_be_processed_is_held_and_blocks_nothing(route: Route) {
    if !route.has("Back") {
        return;
    }
    let yaml =
        route.yaml.replace("Returned: { format: binary }", "Returned: { format: json, promotions: { Id: /id } }");
    let wharf = Wharf::serve_with(&yaml, &(config(route.subject) + "[limits]\nbody = \"64 KiB\""), Destination::up());
    route.subject.put(route.lane, "big", &[b" ".repeat(65 << 10), b"{}".into()].concat());
    route.subject.put(route.lane, "bad", b"{ not JSON");
    route.send_numbered(&wharf, 0);
    assert_eq!(route.numbers(&wharf, 1), [0]);
    let errors = || {
        wharf
            .runs("status=error")
            .iter()
            .map(|run| format!("{} {}", run["error"], wharf.body_of(run).body.len()))
            .collect::<String>()
    };
    eventually("the bad one to be held", || errors().contains("JSON").then_some(()));
    // A broker's is held, and a file or mail is left.
    eventually("the large one to be named", || {
        (errors() + &wharf.trouble("Back").unwrap_or_default()).contains("`body` limit of 64 KiB").then_some(())
    });
    let held = errors();
    route.assert_nothing_comes_back(&wharf);
    assert_eq!(errors(), held);
}

fn wrong_settings_are_named_and_lose_nothing(route: Route) {
    let (server, yaml) = (route.subject.server(), &route.yaml);
    let closed = Destination::down();
    let closed_port = closed.url.rsplit(':').next().unwrap();
    let elsewhere = |before: &str| [format!("{before}{}", server.port), format!("{before}{closed_port}")];
    let ([port, other_port], [url, other_url]) = (elsewhere("port: "), elsewhere("localhost:"));
    let mistakes = [
        (yaml.replace("authentication: ", "authentication: Wrong"), "was refused"),
        (yaml.replace(&port, &other_port).replace(&url, &other_url), "cannot connect"),
        (yaml.replace(", ca: Ca", ""), "certificate"),
        (yaml.replace("shop.db", "missing.db"), "missing.db cannot be opened"),
    ];
    let mistakes: Vec<_> = mistakes.into_iter().filter(|(wrong, _)| wrong != yaml).collect();
    let wharf = route.serve(&mistakes[0].0);
    route.send_numbered(&wharf, 0);
    for port in &route.ports {
        assert_contains(&wharf.wait_for_trouble(port), mistakes[0].1);
        for (wrong, cause) in &mistakes {
            let said = wharf.test_connection(wrong, port).unwrap_err();
            assert_contains(&said, cause);
            assert!(!said.contains("secret"), "{said}");
        }
        wharf.test_connection(yaml, port).unwrap();
    }
    assert!(!wharf.log().contains("working again"), "trying again is not working again");
    wharf.save(yaml).expect(200);
    assert_eq!(route.numbers(&wharf, 1), [0]);
    let shown = wharf.get("/applications/Shop").text() + &wharf.log();
    assert!(!shown.contains(PASSWORD) && !shown.contains("PRIVATE KEY"), "{shown}");
}

fn killing_wharf_loses_nothing(route: Route) {
    let wharf = route.serve(&route.yaml);
    for round in 0..2 {
        in_parallel(60, 16, |number| route.send_numbered(&wharf, round * 60 + number));
        let before = route.arrived(&wharf).len().min(round * 60 + 30);
        eventually("some to arrive", || (route.arrived(&wharf).len() > before).then_some(()));
        wharf.restart();
    }
    route.numbers(&wharf, 120);
    assert!(!wharf.ledger().contains("error"), "{}", wharf.ledger());
}

fn killing_the_server_loses_nothing(route: Route) {
    if route.subject.server().name.is_empty() {
        return;
    }
    let (wharf, sent) = (route.serve(&route.yaml), AtomicUsize::new(0));
    let send = |count| in_parallel(count, 8, |_| route.send_numbered(&wharf, sent.fetch_add(1, Ordering::Relaxed)));
    send(10);
    route.numbers(&wharf, 10);
    std::thread::scope(|scope| {
        scope.spawn(|| send(100));
        eventually("many to be under way", || (sent.load(Ordering::Relaxed) > 50).then_some(()));
        route.subject.crash();
    });
    send(10);
    route.ports.iter().for_each(|port| _ = wharf.wait_for_trouble(port));
    route.subject.server().run("start");
    route.numbers(&wharf, 120);
    for port in &route.ports {
        eventually("the trouble to clear", || wharf.trouble(port).is_none().then_some(()));
    }
    assert!(!wharf.ledger().contains("error"), "{}", wharf.ledger());
}
