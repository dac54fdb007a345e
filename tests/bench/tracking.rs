//! Searching a large Tracking store, what that and retention cost live traffic, and resuming many held runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crate::harness::{Wharf, pause};
use crate::load::Load;
use crate::sink::Sink;
use crate::{drain, launch, measure, serve, setting};

/// Between one search and the next, as with a few operators at work.
const SEARCH_PAUSE_MILLIS: u64 = 250;

pub fn search(runs: u64) {
    let mut sink = Sink::down();
    sink.come_up();
    let wharf = serve("one-way", &sink);
    // The worst case for a search is a match that is both rare and old.
    let mut load = Load::new(&wharf.url("/in"));
    wharf.post("{").expect(422);
    wharf.command("/runs/terminate?application=Shop").expect(200);
    let mut accepted = load.run(1).accepted;
    let oldest = wharf.runs("port=In&status=completed&limit=1").remove(0);
    while 2 * accepted < runs {
        accepted += load.run(2).accepted;
    }
    drain(&wharf);
    let text = |value: &serde_json::Value| value.as_str().unwrap().to_owned();
    let queries = [
        "application=Shop".into(),
        "port=Out0".into(),
        "port=Unused".into(),
        "status=error".into(),
        "port=In&status=terminated".into(),
        "message_type=Reply".into(),
        format!("flow_id={}", text(&oldest["flow_id"])),
        format!("to={}", text(&oldest["started_at"])),
        format!("promoted.Id={}", text(&oldest["promoted"]["Id"])),
        "promoted.Customer=C0".into(),
        "variable.Absent=1".into(),
    ];
    println!(
        "\n{} tracked runs, {} MB\n\n| Search | found | slowest of 5, ms |\n|---|---|---|",
        2 * accepted,
        disk_bytes(&wharf) / 1_000_000
    );
    for query in &queries {
        let timed = (0..5).map(|_| Instant::now()).map(|began| (wharf.runs(query).len(), began.elapsed()));
        let (found, slowest) = timed.max_by_key(|(_, time)| *time).unwrap();
        println!("| `{query}` | {found} | {:.1} |", slowest.as_secs_f64() * 1000.0);
    }

    // With the size limit at what there is now, retention must remove runs as fast as new ones come.
    let (limit, mut rates) = (disk_bytes(&wharf) * 19 / 20, [vec![], vec![]]);
    for busy in (0..2 * setting("BENCH_ROUNDS", 3)).map(|round| round % 2 == 1) {
        assert!(wharf.stop().success());
        std::fs::write(
            wharf.path("wharf.toml"),
            if busy { format!("[retention]\nsize = {limit}") } else { String::new() },
        )
        .unwrap();
        launch(&wharf);
        load.aim(&wharf.url("/in"));
        let done = AtomicBool::new(!busy);
        std::thread::scope(|scope| {
            let searching = queries.iter().cycle().take_while(|_| !done.load(Ordering::Relaxed));
            scope.spawn(|| searching.for_each(|query| _ = (wharf.runs(query), pause(SEARCH_PAUSE_MILLIS))));
            rates[usize::from(busy)].push(measure(&mut load, wharf.pid(), &sink, || drain(&wharf)).rate);
            done.store(true, Ordering::Relaxed);
        });
    }
    let [quiet, busy] = rates.map(|mut rates| {
        rates.sort_by(f64::total_cmp);
        rates[rates.len() / 2]
    });
    println!(
        "\nOn that store: {quiet:.0} messages/s, and {busy:.0} ({:.2}) with searching and retention",
        busy / quiet
    );
}

pub fn resume(runs: u64) {
    let mut sink = Sink::down();
    sink.come_up();
    let wharf = serve("one-way", &sink);
    let subscription = |text: &str| {
        let mut port = wharf.get("/applications/Shop").json()["ports"]["Out0"].take();
        port["subscription"] = text.into();
        wharf.api("PUT", "/applications/Shop/artifacts/ports/Out0", &port).expect(200);
    };
    subscription("false");
    let (mut load, mut accepted) = (Load::new(&wharf.url("/in")), 0);
    while accepted < runs {
        accepted += load.run(1).accepted;
    }
    subscription("true");
    let began = Instant::now();
    let resumed = wharf.command("/runs/resume?application=Shop").expect(200).json()["count"].as_u64().unwrap();
    let answered = began.elapsed().as_secs_f64();
    drain(&wharf);
    assert!(
        resumed >= accepted && sink.delivered() == resumed,
        "{accepted} held, {resumed} resumed, {} delivered",
        sink.delivered()
    );
    println!(
        "\nOne call resumed {resumed} held runs in {answered:.1} s, and all had arrived after {:.1} s",
        (sink.last_arrival() - began).as_secs_f64()
    );
}

pub fn disk_bytes(wharf: &Wharf) -> u64 {
    std::fs::read_dir(wharf.path("wharf-data")).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum()
}
