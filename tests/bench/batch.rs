//! The `batch` scenario: one large file is split and delivered, and the server is killed in the middle of the split.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::Request;
use axum::handler::HandlerWithoutStateExt;
use axum::serve::ListenerExt;

use crate::harness::{Wharf, pause};

/// The format, and what comes before, between and after the records.
const FORMATS: [(&str, [&str; 3]); 3] = [
    ("xml", ["<orders xmlns=\"urn:example\">", "", "</orders>"]),
    ("json", ["[", ",", "]"]),
    ("csv", ["id,note\n", "", ""]),
];

/// `BENCH_FORMAT` picks one of them.
pub fn run(records: u64) {
    println!(
        "| Batch | MB | Published at the kill | Runs | Delivered | Sent again | Seconds | Peak MB | Other port: median, slowest ms |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    let wanted = std::env::var("BENCH_FORMAT").ok();
    for (format, marks) in
        FORMATS.into_iter().filter(|(format, _)| wanted.as_ref().is_none_or(|wanted| wanted == format))
    {
        measure(format, marks, records);
    }
}

fn measure(format: &str, [head, between, tail]: [&str; 3], records: u64) {
    let (runtime, arrivals) =
        (tokio::runtime::Runtime::new().unwrap(), Arc::new(Mutex::new(vec![0u8; records as usize])));
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let (address, counted) = (listener.local_addr().unwrap(), arrivals.clone());
    let count = async move |request: Request| {
        if let Ok(body) = axum::body::to_bytes(request.into_body(), 1 << 20).await {
            let number: usize = std::str::from_utf8(&body).unwrap().split_once("PO-").unwrap().1[..8].parse().unwrap();
            counted.lock().unwrap()[number] += 1;
        }
    };
    runtime.spawn(
        axum::serve(listener.tap_io(|stream| _ = stream.set_nodelay(true)), count.into_make_service()).into_future(),
    );
    let promotions = if format == "csv" { "{}" } else { "{ Id: '//*:id' }" };
    let wharf = Wharf::serve(&format!(
        "
        message_types: {{ Batch: {{ format: {format} }}, Order: {{ format: {format}, promotions: {promotions} }}, Ping: {{ format: txt }} }}
        pipelines: {{ Split: {{ components: [{{ use: split, message_type: Order }}] }} }}
        ports:
          Batches: {{ type: receive, adapter: {{ use: file, folder: in, settle: 0s, poll: 100ms }}, adapter_message_type: Batch, solicit: {{ pipeline: Split }} }}
          Out: {{ type: send, subscription: '$IS(Order)', adapter: {{ use: http, url: 'http://{address}/' }} }}
          Other: {{ type: receive, mode: two_way, adapter: $IN, adapter_message_type: Ping, response_subscription: 'true' }}"
    ));
    let mut file = std::io::BufWriter::new(std::fs::File::create(wharf.path("batch")).unwrap());
    for number in 0..records {
        let (before, id) = (if number == 0 { head } else { between }, format!("PO-{number:08}"));
        match format {
            "xml" => write!(file, "{before}<order><id>{id}</id><note>{:x<152}</note></order>", ""),
            "json" => write!(file, r#"{before}{{"id":"{id}","note":"{:x<169}"}}"#, ""),
            _ => writeln!(file, "{before}{id},{:x<187}", ""),
        }
        .unwrap();
    }
    file.write_all(tail.as_bytes()).and_then(|()| file.flush()).unwrap();
    let megabytes = std::fs::metadata(wharf.path("batch")).unwrap().len() as f64 / 1e6;

    let runs = |port: &str| {
        let ports = wharf.get("/applications/Shop/ports").json();
        let ledger = &ports["items"].as_array().unwrap().iter().find(|one| one["name"] == port).unwrap()["ledger"];
        ledger.as_object().unwrap().values().filter_map(|runs| runs.as_u64()).sum::<u64>()
    };
    let (done, started) = (AtomicBool::new(false), Instant::now());
    let ((at_kill, peak), mut waits) = std::thread::scope(|scope| {
        let pinger = scope.spawn(|| {
            let mut waits = vec![];
            while !done.load(Ordering::Relaxed) {
                let asked = Instant::now();
                // It has no connection while the server is down.
                if let Ok(answer) = wharf.call("POST", &wharf.url("/in"), &[], "ping") {
                    waits.push((asked.elapsed(), answer.status));
                }
                pause(50);
            }
            waits
        });
        std::fs::create_dir_all(wharf.path("files/in")).unwrap();
        std::fs::rename(wharf.path("batch"), wharf.path("files/in/batch")).unwrap();
        let in_time = || started.elapsed() < Duration::from_secs(600);
        while runs("Out") < records / 2 && in_time() {
            pause(50);
        }
        let (at_kill, before) = (runs("Out"), peak_megabytes(&wharf));
        wharf.restart();
        while arrivals.lock().unwrap().contains(&0) && in_time() {
            pause(100);
        }
        done.store(true, Ordering::Relaxed);
        ((at_kill, before.max(peak_megabytes(&wharf))), pinger.join().unwrap())
    });
    let seconds = started.elapsed().as_secs_f64();
    wharf.settle();
    waits.sort();
    assert!(waits.iter().all(|(_, status)| *status == 200), "the other port refused a request");
    let [median, slowest] = [waits.len() / 2, waits.len() - 1].map(|position| waits[position].0.as_millis());
    let [delivered, again] =
        [1, 2].map(|least| arrivals.lock().unwrap().iter().filter(|times| **times >= least).count());
    let runs = runs("Out");
    println!(
        "| {format} | {megabytes:.0} | {at_kill} | {runs} | {delivered} | {again} | {seconds:.0} | {peak:.0} | {median}, {slowest} |"
    );
    assert!(at_kill < records, "the split was over before the kill");
    assert_eq!([runs, delivered as u64], [records; 2]);
}

fn peak_megabytes(wharf: &Wharf) -> f64 {
    crate::usage::Usage::of(wharf.pid()).peak_megabytes
}
