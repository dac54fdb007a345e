//! The benchmark: `cargo bench --bench bus -- SCENARIO...`. It needs Linux and `nginx`, and for `camel` and
//! `camel-quick` a JDK, Maven and Node.js.
//!
//! Numbered messages are posted, and only those that reach the destination intact count, each once. The clock runs until
//! the last has arrived, so accepting faster than delivering gains nothing. All of it shares one machine.
//!
//! | Variable | Default | Meaning |
//! |---|---|---|
//! | `WHARF_BIN` | the one just built | the binary to measure |
//! | `BENCH_SECONDS` | 5 | of load in one round, and 2 in `camel` |
//! | `BENCH_ROUNDS` | 3 | the scenarios take turns, and the median round of each is shown. It is 1 in `camel` |
//! | `BENCH_POSTGRES` | | a server's URL, for `postgres`, `nodes` and, if it is set, `sustained` |
//! | `BENCH_SUSTAINED` | 900 | seconds in the `sustained` scenario |
//! | `BENCH_DELAY` | 50 | milliseconds that the destination takes in the `nodes` scenario |
//! | `BENCH_WARM_UP` | 90 | the most seconds of load before Camel is measured on a case |
//! | `BENCH_CASES` | all | the cases of `camel` whose name holds all these words, as in `one-way xslt 1KB 64c` |
//! | `BENCH_VERSUS` | | other builds of Wharf, with commas between, that `camel` runs in place of the peers |
//! | `BENCH_SEED` | 2 | makes the payloads of `camel`. Tune on another than the one that is reported |
//! | `BENCH_CHART` | | a file for the chart of the `camel` scenario |
//! | `BENCH_BACKLOG` | 1000000 | messages in the `backlog` scenario, at least |
//! | `BENCH_BATCH` | 500000 | records of 200 bytes in the `batch` scenario |
//! | `BENCH_TRACKED` | 5000000 | runs in the `search` scenario, at least |
//! | `BENCH_ADAPTERS` | all | the cases of the `adapters` scenario, with commas between. It needs `tests/servers install all` |
//! | `BENCH_PERCENT` | 100 | of each case's usual number of messages in the `adapters` scenario |
//! | `BENCH_HELD` | 100000 | runs in the `resume` scenario, at least |

mod adapters;
mod batch;
#[allow(dead_code, unused_imports)]
#[path = "../e2e/harness/mod.rs"]
mod harness;
mod load;
mod nginx;
mod payload;
mod side_by_side;
mod sink;
mod sustained;
mod tracking;
mod usage;

use std::process::Command;
use std::time::{Duration, Instant};

use harness::{BIN, Destination, Wharf, pause};
use load::Load;
use nginx::Nginx;
use sink::Sink;
use usage::Usage;

/// Each scenario, and the one that its rate is compared with.
const SCENARIOS: [(&str, &str); 6] = [
    ("nginx", "nginx"),
    ("one-way", "nginx"),
    ("10000-ports", "one-way"),
    ("postgres", "one-way"),
    ("two-way", "nginx"),
    ("two-way-in-memory", "nginx"),
];
/// A scenario that stands alone, the variable that sets its size, and the default.
type Large = (&'static str, fn(u64), &'static str, u64);
const LARGE: [Large; 9] = [
    ("camel", |_| side_by_side::run(false), "BENCH_SECONDS", 2),
    ("camel-quick", |_| side_by_side::run(true), "BENCH_SECONDS", 2),
    ("nodes", sustained::nodes, "BENCH_DELAY", 50),
    ("sustained", sustained::run, "BENCH_SUSTAINED", 900),
    ("batch", batch::run, "BENCH_BATCH", 500_000),
    ("backlog", backlog, "BENCH_BACKLOG", 1_000_000),
    ("search", tracking::search, "BENCH_TRACKED", 5_000_000),
    ("resume", tracking::resume, "BENCH_HELD", 100_000),
    ("adapters", adapters::run, "BENCH_PERCENT", 100),
];

struct Round {
    delivered: u64,
    refused: u64,
    rate: f64,
    slow_millis: f64,
    usage: Usage,
}

fn main() {
    let (flags, names): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|word| word.starts_with('-'));
    // `cargo test --all-targets` runs this too, without the flag.
    if !flags.iter().any(|flag| flag == "--bench") {
        return;
    }
    let known: Vec<_> = SCENARIOS.iter().map(|(name, _)| *name).chain(LARGE.map(|(name, ..)| name)).collect();
    if names.is_empty() || names.iter().any(|name| !known.contains(&name.as_str())) {
        eprintln!("name some of these scenarios: {}", known.join(", "));
        std::process::exit(2);
    }
    // The system's temporary folder may be in memory, where a sync costs nothing.
    tempfile::env::override_temp_dir(env!("CARGO_TARGET_TMPDIR").as_ref()).unwrap();
    let named = |name: &str| names.iter().any(|named| named == name);
    let needed = |name: &str| SCENARIOS.iter().any(|&(other, base)| named(other) && [other, base].contains(&name));
    compare(&SCENARIOS.into_iter().filter(|(name, _)| needed(name)).collect::<Vec<_>>());
    for (_, play, variable, size) in LARGE.into_iter().filter(|(name, ..)| named(name)) {
        play(setting(variable, size));
    }
}

fn compare(scenarios: &[(&str, &str)]) {
    if scenarios.is_empty() {
        return;
    }
    let mut rounds: Vec<Vec<Round>> = scenarios.iter().map(|_| vec![]).collect();
    for _ in 0..setting("BENCH_ROUNDS", 3) {
        for ((name, _), rounds) in scenarios.iter().zip(&mut rounds) {
            let round = play(name);
            eprintln!("{name}: {} delivered at {:.0}/s", round.delivered, round.rate);
            rounds.push(round);
        }
    }
    rounds.iter_mut().for_each(|rounds| rounds.sort_by(|a, b| a.rate.total_cmp(&b.rate)));
    let median = |index: usize| &rounds[index][rounds[index].len() / 2];
    let cores = std::thread::available_parallelism().unwrap();
    println!("\n{} bytes a message, {} connections, {cores} cores\n", sink::order(0).len(), load::CONNECTIONS);
    println!("| Scenario | messages/s | range | ratio | CPU µs a message | peak MB | 99% answered in ms | refused |");
    println!("|---|---|---|---|---|---|---|---|");
    for (index, (name, base)) in scenarios.iter().enumerate() {
        let (Round { delivered, refused, rate, slow_millis, usage }, all) = (median(index), &rounds[index]);
        let base = scenarios.iter().position(|(other, _)| other == base && other != name);
        let ratio = base.map(|base| format!("{:.2} of {}", rate / median(base).rate, scenarios[base].0));
        println!(
            "| {name} | {rate:.0} | {:.0}–{:.0} | {} | {:.0} | {:.0} | {slow_millis:.1} | {refused} |",
            all[0].rate,
            all[all.len() - 1].rate,
            ratio.unwrap_or_default(),
            usage.micros_each(*delivered),
            usage.peak_megabytes,
        );
    }
}

/// One round, on a server and a database of its own.
fn play(scenario: &str) -> Round {
    let mut sink = Sink::down();
    sink.come_up();
    if scenario == "nginx" {
        let nginx = Nginx::start(sink.address);
        return measure(&mut Load::new(&nginx.url), nginx.pid(), &sink, || {});
    }
    let wharf = serve(scenario, &sink);
    if scenario.starts_with("two-way") {
        assert_eq!(wharf.post(sink::order(0)).expect(200).text(), sink::REPLY);
    }
    measure(&mut Load::new(&wharf.url("/in")), wharf.pid(), &sink, || drain(&wharf))
}

fn measure(load: &mut Load, pid: u32, sink: &Sink, drain: impl Fn()) -> Round {
    load.run(1);
    drain();
    let (used_before, delivered_before, began) = (Usage::at_rest(pid), sink.delivered(), Instant::now());
    let answers = load.run(setting("BENCH_SECONDS", 5));
    drain();
    let (usage, delivered) = (Usage::at_rest(pid).since(used_before), sink.delivered() - delivered_before);
    assert!(delivered >= answers.accepted, "{} were acknowledged, and only {delivered} arrived", answers.accepted);
    // One that arrived but whose sender was refused is no success.
    let delivered = answers.accepted;
    let rate = delivered as f64 / (sink.last_arrival() - began).as_secs_f64();
    Round { delivered, refused: answers.refused, rate, slow_millis: answers.slow_millis, usage }
}

fn backlog(messages: u64) {
    let mut sink = Sink::down();
    let wharf = serve("one-way", &sink);
    let (mut load, mut accepted, began) = (Load::new(&wharf.url("/in")), 0, Instant::now());
    while accepted < messages {
        let answers = load.run(1);
        assert!(
            answers.accepted > 0,
            "nothing more is accepted after {accepted}: {}",
            wharf.post(sink::order(0)).text()
        );
        accepted += answers.accepted;
    }
    let (filling, filled) = (began.elapsed(), Usage::at_rest(wharf.pid()));
    let disk = tracking::disk_bytes(&wharf);

    let began = Instant::now();
    sink.come_up();
    drain(&wharf);
    let (drained, delivered) = (Usage::at_rest(wharf.pid()).since(filled), sink.delivered());
    assert!(delivered >= accepted, "{accepted} were acknowledged, and only {delivered} arrived");
    println!("\nA backlog for a dead destination, {} MB on disk\n", disk / 1_000_000);
    println!(
        "| Phase | messages | seconds | messages/s | CPU µs a message | peak MB so far |\n|---|---|---|---|---|---|"
    );
    let row = |phase: &str, messages: u64, time: Duration, usage: Usage| {
        let (seconds, micros, peak) = (time.as_secs_f64(), usage.micros_each(messages), usage.peak_megabytes);
        println!(
            "| {phase} | {messages} | {seconds:.1} | {:.0} | {micros:.0} | {peak:.0} |",
            messages as f64 / seconds
        );
    };
    row("fill", accepted, filling, filled);
    row("drain", delivered, sink.last_arrival() - began, drained);
}

fn serve(scenario: &str, sink: &Sink) -> Wharf {
    let mut wharf = prepare(&application(scenario, sink), "");
    wharf.database = (scenario == "postgres").then(sustained::database);
    launch(&wharf);
    wharf
}

fn prepare(yaml: &str, config: &str) -> Wharf {
    Wharf::prepare(yaml, config, Destination::down())
}

fn application(scenario: &str, sink: &Sink) -> String {
    let (receive, send) = match scenario.strip_prefix("two-way") {
        Some(rest) => (
            format!("mode: two_way, response_subscription: '$IS(Reply)', durable: {}", rest.is_empty()),
            "mode: two_way, adapter_message_type: Reply",
        ),
        None => ("mode: one_way".into(), "mode: one_way"),
    };
    let mut yaml = format!(
        "
message_types:
  Order: {{ format: json, promotions: {{ Id: /id, Customer: /customer/id, Total: /total }} }}
  Reply: {{ format: json }}
ports:
  In: {{ type: receive, adapter: $IN, adapter_message_type: Order, {receive} }}
"
    );
    // Every order is from the customer C0, and the sink counts only what comes to /in.
    for port in (0..if scenario == "10000-ports" { 10_000 } else { 1 }).rev() {
        let subscription =
            format!(r#"$IS(Order) && {{{{Promoted.Customer}}}} == "C{port}" && {{{{Promoted.Total}}}} > 100"#);
        let url = format!("http://{}/{}", sink.address, if port == 0 { "in" } else { "other" });
        yaml += &format!(
            "  Out{port}: {{ type: send, subscription: '{subscription}', adapter: {{ use: http, url: '{url}' }}, {send} }}\n"
        );
    }
    yaml
}

fn launch(wharf: &Wharf) {
    let binary = std::fs::canonicalize(std::env::var("WHARF_BIN").unwrap_or(BIN.into())).expect("WHARF_BIN");
    wharf.launch(Command::new(binary), &["--apply", "application.yaml"]);
}

/// Waits until every run has completed, for as long as there is progress.
fn drain(wharf: &Wharf) {
    let (mut last, mut changed) = (String::new(), Instant::now());
    loop {
        let ledger = wharf.ledger();
        if !ledger.contains("waiting") && !ledger.contains("running") {
            return assert!(!ledger.contains("error"), "{ledger}");
        }
        if ledger != last {
            (last, changed) = (ledger, Instant::now());
        }
        assert!(changed.elapsed() < Duration::from_secs(30), "the bus is stuck at {last}");
        pause(200);
    }
}

fn setting(name: &str, default: u64) -> u64 {
    let stated = std::env::var(name).map(|text| text.parse().ok().filter(|number| *number > 0));
    stated.map_or(default, |number| number.unwrap_or_else(|| panic!("{name} is a whole number above zero")))
}
