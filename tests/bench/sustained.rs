//! Whether the rate holds as the store fills and retention runs, and what more nodes add.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::harness::{Database, pause};
use crate::load::Load;
use crate::sink::Sink;
use crate::{application, drain, launch, measure, prepare, setting};

/// Small enough for retention to start early.
const RETENTION: &str = "[retention]\nsize = '500 MB'";

/// One server under full load, in rounds of ten seconds. It runs on PostgreSQL if `BENCH_POSTGRES` is set.
pub fn run(seconds: u64) {
    let mut sink = Sink::down();
    sink.come_up();
    let mut wharf = prepare(&application("one-way", &sink), RETENTION);
    wharf.database = std::env::var("BENCH_POSTGRES").is_ok().then(database);
    launch(&wharf);
    let (mut load, began, mut rates) = (Load::new(&wharf.url("/in")), Instant::now(), vec![]);
    println!("\n| Seconds | messages so far | messages/s | MB on disk | peak MB |\n|--:|--:|--:|--:|--:|");
    while began.elapsed().as_secs() < seconds {
        let (before, round) = (sink.delivered(), Instant::now());
        assert_eq!(load.run(10).refused, 0);
        drain(&wharf);
        rates.push((sink.delivered() - before) as f64 / (sink.last_arrival() - round).as_secs_f64());
        if let Some(minute) = rates.rchunks_exact(6).next().filter(|_| rates.len() % 6 == 0) {
            let size = |database: &Arc<Database>| {
                database.query("SELECT pg_database_size(current_database())").parse().unwrap()
            };
            let bytes = wharf.database.as_ref().map_or_else(|| crate::tracking::disk_bytes(&wharf), size);
            let (rate, peak) = (minute.iter().sum::<f64>() / 6.0, crate::usage::Usage::of(wharf.pid()).peak_megabytes);
            println!(
                "| {} | {} | {rate:.0} | {} | {peak:.0} |",
                began.elapsed().as_secs(),
                sink.delivered(),
                bytes / 1_000_000
            );
        }
    }
    let [first, last] = [rates.first_chunk::<6>(), rates.last_chunk()]
        .map(|minute| minute.expect("a minute is the least").iter().sum::<f64>());
    println!("\nThe last minute had {:.2} of the first one's rate. The ledger: {}", last / first, wharf.ledger());
}

/// All the load goes to one node, and the destination takes this many milliseconds.
pub fn nodes(millis: u64) {
    let rates = [1, 3].map(|count| {
        let mut sink = Sink::down();
        sink.delay = Duration::from_millis(millis);
        sink.come_up();
        let database = database();
        let start = |_| {
            let mut wharf = prepare(&application("one-way", &sink), "");
            wharf.database = Some(database.clone());
            launch(&wharf);
            wharf
        };
        let nodes: Vec<_> = (0..count).map(start).collect();
        pause(1500);
        let mut load = Load::new(&nodes[0].url("/in"));
        // More than three nodes can deliver, and no more backlog than is needed for that.
        load.rate = Some(4.0 * 64.0 * 1000.0 / millis as f64);
        let seconds = setting("BENCH_SECONDS", 5);
        let rate = measure(&mut load, nodes[0].pid(), &sink, || drain(&nodes[0])).rate;
        println!("{count} node(s), {seconds} s of load: {rate:.0} messages/s");
        rate
    });
    println!(
        "\nWith a destination that takes {millis} ms, three nodes deliver {:.2} times what one does",
        rates[1] / rates[0]
    );
}

pub fn database() -> Arc<Database> {
    Arc::new(Database::create(&std::env::var("BENCH_POSTGRES").expect("set BENCH_POSTGRES to a server's URL")))
}
