//! Each adapter in both directions, beside HTTP.
//!
//! Sending: orders are posted over HTTP and leave through the adapter, until the server has confirmed the last.
//! Receiving: those same orders come back through the adapter and leave over HTTP, until the last has arrived intact.
//! So each direction differs from the `http` case by one adapter. The server shares the machine.

#[path = "../e2e/system_tools/server.rs"]
mod server;
#[allow(dead_code, unused_imports)]
#[path = "../e2e/system_tools/adapters/subjects/mod.rs"]
mod subjects;

use std::time::{Duration, Instant};

pub use server::Server;
use subjects::{Azure, Ftp, Imap, Kafka, Mqtt, Rabbit, S3, Sftp, Smtp, Sql, Subject, TAG};

use crate::harness::{Destination, Wharf, pause};
use crate::load::Load;
use crate::sink::{Sink, order};
use crate::usage::Usage;

/// Its name, its messages in a round, and how its server is started.
type Case = (&'static str, u64, fn() -> Box<dyn Subject>);

const HTTP_MESSAGES: u64 = 50_000;
const CASES: [Case; 13] = [
    ("amqp", 50_000, || Box::new(Rabbit::start("amqp"))),
    ("amqp10", 50_000, || Box::new(Rabbit::start("amqp10"))),
    ("kafka", 50_000, || Box::new(Kafka::start())),
    ("mqtt", 50_000, || Box::new(Mqtt::start())),
    ("postgres", 10_000, || Box::new(Sql::start("postgres"))),
    ("mysql", 10_000, || Box::new(Sql::start("mysql"))),
    ("sqlite", 5_000, || Box::new(Sql::start("sqlite"))),
    ("sftp", 3_000, || Box::new(Sftp::start())),
    ("ftp", 1_000, || Box::new(Ftp::start())),
    ("s3", 1_000, || Box::new(S3::start())),
    ("azure_blob", 300, || Box::new(Azure::start())),
    ("smtp", 1_000, || Box::new(Smtp::start())),
    ("imap", 3_000, || Box::new(Imap::start())),
];

/// Messages a second, and Wharf's CPU microseconds for each.
type Speed = (f64, f64);

pub fn run(percent: u64) {
    let wanted = std::env::var("BENCH_ADAPTERS").ok();
    let cases =
        CASES.iter().filter(|(name, ..)| wanted.as_ref().is_none_or(|all| all.split(',').any(|one| one == *name)));
    println!("\n| Adapter | messages | http/s | sent/s | of http | CPU µs | received/s | of http | CPU µs |");
    println!("|---|---|---|---|---|---|---|---|---|");
    for (name, usual, start) in cases {
        let (subject, count) = (start(), usual * percent / 100);
        let round = |number| {
            let http = http(HTTP_MESSAGES * percent / 100);
            let (sent, received) = both_ways(&*subject, &format!("round{number}"), count);
            [Some(http), sent, received]
        };
        let rounds: Vec<_> = (0..crate::setting("BENCH_ROUNDS", 3)).map(round).collect();
        let [http, sent, received] = [0, 1, 2].map(|column| {
            let mut speeds: Vec<Speed> = rounds.iter().filter_map(|round| round[column]).collect();
            speeds.sort_by(|a, b| a.0.total_cmp(&b.0));
            speeds.get(speeds.len() / 2).copied()
        });
        let (http, _) = http.unwrap();
        let cells = |speed: Option<Speed>| {
            speed.map_or("| |".into(), |(rate, micros)| format!("{rate:.0} | {:.2} | {micros:.0}", rate / http))
        };
        println!("| {name} | {count} | {http:.0} | {} | {} |", cells(sent), cells(received));
    }
}

fn http(count: u64) -> Speed {
    let mut sink = Sink::down();
    sink.come_up();
    let wharf = serve("", "", "$IN", &format!("use: http, url: 'http://{}/in'", sink.address));
    let speed = time(&wharf, count, || post(&wharf, count));
    assert_eq!(sink.delivered(), count);
    speed
}

fn both_ways(subject: &dyn Subject, lane: &str, count: u64) -> (Option<Speed>, Option<Speed>) {
    subject.create(lane);
    let (logins, config) =
        (subject.server().authentications(), format!("file_roots = [{:?}]", subject.server().path("")));
    let sent = subject.sender(lane).map(|adapter| {
        let wharf = serve(&logins, &config, "$IN", &adapter.replace(TAG, "{{Promoted.Id}}"));
        time(&wharf, count, || post(&wharf, count))
    });
    if sent.is_none() {
        (0..count as usize).for_each(|number| subject.put(lane, "order", order(number).as_bytes()));
    }
    let Some((adapter, _)) = subject.receiver(lane) else {
        assert_eq!(subject.stored(lane).len() as u64, count);
        return (sent, None);
    };
    let mut sink = Sink::down();
    sink.come_up();
    let wharf = serve(
        &logins,
        &config,
        &format!("{{ {adapter} }}, state: stopped"),
        &format!("use: http, url: 'http://{}/in'", sink.address),
    );
    let received = time(&wharf, count, || _ = wharf.command("/applications/Shop/ports/In/start"));
    assert_eq!(sink.delivered(), count);
    (sent, Some(received))
}

fn serve(authentications: &str, config: &str, receive: &str, send: &str) -> Wharf {
    let yaml = format!(
        "{authentications}
message_types:
  Order: {{ format: json, promotions: {{ Id: /id, Customer: /customer/id, Total: /total }} }}
ports:
  In: {{ type: receive, adapter_message_type: Order, adapter: {receive} }}
  Out: {{ type: send, subscription: '$IS(Order) && {{{{Promoted.Total}}}} > 100', adapter: {{ {send} }} }}"
    );
    let wharf = Wharf::prepare(&yaml, config, Destination::down());
    crate::launch(&wharf);
    wharf
}

/// Until both runs of every message have completed. Connecting is part of it.
fn time(wharf: &Wharf, count: u64, start: impl FnOnce()) -> Speed {
    let (before, began) = (Usage::at_rest(wharf.pid()), Instant::now());
    start();
    while wharf.ledger() != format!("completed {}", count * 2) {
        assert!(began.elapsed() < Duration::from_secs(300), "the bus is stuck at {}", wharf.ledger());
        pause(25);
    }
    let rate = count as f64 / began.elapsed().as_secs_f64();
    (rate, Usage::at_rest(wharf.pid()).since(before).micros_each(count))
}

fn post(wharf: &Wharf, count: u64) {
    let mut load = Load::new(&wharf.url("/in"));
    load.last = count;
    assert_eq!(load.run(300).accepted, count);
}
