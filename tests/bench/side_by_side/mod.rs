//! The same work on Wharf, Apache Camel, Node-RED and nginx. The engines take turns at each case.

mod chart;
mod engines;
mod report;

use std::time::{Duration, Instant};

use crate::harness::pause;
use crate::load::Load;
use crate::payload::{Invoice, Payload};
use crate::setting;
use crate::sink::Sink;
use crate::usage::{self, Usage};
use engines::Engine;

const WORKS: [&str; 6] = ["pass-through", "header", "xml", "json", "xslt", "xsd"];
/// An engine is warm after a second of load in which its compilers were busy for less than this.
const STILL_COMPILING: Duration = Duration::from_millis(40);
const COPIES: usize = 10;
const FILES: usize = 50_000;
const BATCH_BYTES: usize = 100_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    OneWay,
    TwoWay,
    InMemory,
}

#[derive(Clone, Copy, PartialEq)]
struct Case {
    mode: Mode,
    work: &'static str,
    kilobytes: usize,
    connections: u64,
}

#[derive(Clone, Copy)]
struct Figures {
    case: Case,
    engine: &'static str,
    rate: f64,
    cpu_micros: f64,
    peak_megabytes: f64,
    start_up: Duration,
    refused: u64,
    /// The fixed rate, and the median and 99th percentile in milliseconds at that rate.
    latency: Option<[f64; 3]>,
}

/// The quick run has 64 connections only, and just one work with 100 KB.
pub fn run(is_quick: bool) {
    let mut sink = Sink::down();
    sink.come_up();
    let (mut all, builds) = (vec![], std::env::var("BENCH_VERSUS").ok());
    for mode in [Mode::OneWay, Mode::TwoWay, Mode::InMemory] {
        let cases = cases(mode, is_quick);
        if cases.is_empty() {
            continue;
        }
        let mut engines = vec![engines::wharf(mode, &sink, None)];
        match (&builds, mode) {
            (Some(builds), _) => {
                engines.extend(builds.split_terminator(',').map(|build| engines::wharf(mode, &sink, Some(build))))
            }
            (None, Mode::OneWay) => engines.extend([engines::camel(mode, &sink), engines::nginx(&sink)]),
            (None, Mode::InMemory) if !is_quick => {
                engines.extend([engines::camel(mode, &sink), engines::node_red(&sink)])
            }
            (None, _) => engines.push(engines::camel(mode, &sink)),
        }
        for (number, case) in cases.iter().enumerate() {
            let is_new = number == 0 || cases[number - 1].work != case.work;
            all.extend(play(*case, &engines, &sink, is_new, is_quick));
        }
    }
    report::print(&all);
    if let Ok(file) = std::env::var("BENCH_CHART") {
        std::fs::write(file, chart::draw(&all)).unwrap();
    }
}

fn cases(mode: Mode, is_quick: bool) -> Vec<Case> {
    let mut cases = vec![];
    for work in WORKS {
        for kilobytes in [1, 10, 100] {
            cases.extend([64, 256].map(|connections| Case { mode, work, kilobytes, connections }));
        }
    }
    if mode == Mode::OneWay {
        cases.extend(["fan-out", "folder", "batch"].map(|work| Case { mode, work, kilobytes: 1, connections: 64 }));
    }
    let words = std::env::var("BENCH_CASES").unwrap_or_default();
    cases.retain(|case| words.split_whitespace().all(|word| case.to_string().split(' ').any(|has| has == word)));
    cases.retain(|case| {
        let is_usual = case.kilobytes == 1 || case.kilobytes == 100 && case.work == "json";
        !is_quick || case.connections == 64 && is_usual && WORKS.contains(&case.work)
    });
    cases
}

fn play(case: Case, engines: &[Engine], sink: &Sink, is_new: bool, is_quick: bool) -> Vec<Figures> {
    let written = if ["xml", "xslt", "xsd", "batch"].contains(&case.work) { Invoice::xml } else { Invoice::json };
    let invoice = Invoice::of_size(case.kilobytes * 1000, written);
    let (sent, copies) = (written(&invoice), if case.work == "fan-out" { COPIES } else { 1 });
    let expected = if case.work == "xslt" { invoice.mapped() } else { sent.clone() };
    let can = |engine: &&Engine| match engine.name {
        "nginx" => case.work == "json",
        "Node-RED" => WORKS[..4].contains(&case.work),
        _ => true,
    };
    let post = |engine: &Engine, seconds: u64, rate: Option<f64>| {
        let path = if engine.name == "nginx" { "in" } else { case.work };
        let mut load = Load::of(&format!("{}/{path}", engine.url), sent.clone());
        (load.connections, load.rate) = (case.connections, rate);
        sink.expect(expected.clone(), copies);
        let answers = load.run(seconds);
        wait_for(sink, answers.accepted * copies as u64, engine);
        answers
    };
    let has_files = ["folder", "batch"].contains(&case.work);
    let warm_up = |engine: &Engine| {
        let (patience, began) = (setting("BENCH_WARM_UP", if is_quick { 15 } else { 90 }), Instant::now());
        while !has_files && (is_new || engine.name == "Camel") && began.elapsed().as_secs() < patience {
            let before = usage::compiling(engine.pid);
            post(engine, 1, None);
            if usage::compiling(engine.pid).saturating_sub(before) < STILL_COMPILING {
                break;
            }
        }
    };
    let measure = |engine: &Engine| {
        let drops = has_files.then(|| prepare_files(engine, case.work, &sent));
        Usage::forget_peak(engine.pid);
        let (before, began) = (Usage::at_rest(engine.pid), Instant::now());
        let (delivered, refused) = match drops {
            Some(messages) => {
                sink.expect(expected.clone(), 1);
                std::fs::rename(engine.home.join("ready"), engine.home.join("files").join(case.work)).unwrap();
                wait_for(sink, messages, engine);
                (messages, 0)
            }
            None => {
                Some(post(engine, setting("BENCH_SECONDS", 2), None)).map(|all| (all.accepted, all.refused)).unwrap()
            }
        };
        let (rate, usage) =
            (delivered as f64 / (sink.last_arrival() - began).as_secs_f64(), Usage::at_rest(engine.pid).since(before));
        let (cpu_micros, peak_megabytes) = (usage.micros_each(delivered), usage.peak_megabytes);
        Figures {
            case,
            engine: engine.name,
            rate,
            cpu_micros,
            peak_megabytes,
            start_up: engine.start_up,
            refused,
            latency: None,
        }
    };
    let mut rounds: Vec<_> = engines.iter().filter(can).map(|engine| (engine, vec![])).collect();
    rounds.iter().for_each(|(engine, _)| warm_up(engine));
    for _ in 0..if has_files { 1 } else { setting("BENCH_ROUNDS", 1) } {
        rounds.iter_mut().for_each(|(engine, rounds)| rounds.push(measure(engine)));
    }
    let mut all: Vec<_> = rounds.into_iter().map(|(_, rounds)| median(rounds)).collect();
    if all.get(1).is_some_and(|peer| peer.engine == "Camel")
        && case.connections == 64
        && WORKS.contains(&case.work)
        && (!is_quick || case.work == "json")
    {
        let rate = all[0].rate.min(all[1].rate) / 2.0;
        for (figures, engine) in all.iter_mut().zip(&engines[..2]) {
            let answers = post(engine, setting("BENCH_SECONDS", 2).div_ceil(2), Some(rate));
            figures.latency = Some([rate, answers.median_millis, answers.slow_millis]);
        }
    }
    all
}

/// The round with the median rate, but with the highest peak and every refusal.
fn median(mut rounds: Vec<Figures>) -> Figures {
    rounds.sort_by(|a, b| a.rate.total_cmp(&b.rate));
    let peak_megabytes = rounds.iter().map(|round| round.peak_megabytes).fold(0.0, f64::max);
    let refused = rounds.iter().map(|round| round.refused).sum();
    let Figures { case, engine, rate, cpu_micros, .. } = rounds[rounds.len() / 2];
    eprintln!("{case}: {engine} {rate:.0}/s, {cpu_micros:.0} µs, {peak_megabytes:.0} MB, {refused} refused");
    Figures { peak_megabytes, refused, ..rounds[rounds.len() / 2] }
}

/// Fills the folder `ready`, and returns how many messages it holds.
fn prepare_files(engine: &Engine, work: &str, payload: &Payload) -> u64 {
    let ready = engine.home.join("ready");
    std::fs::create_dir_all(&ready).and_then(|()| std::fs::create_dir_all(engine.home.join("files"))).unwrap();
    let messages = if work == "folder" { FILES } else { BATCH_BYTES / payload.numbered(0).len() };
    let all = (0..messages).map(|number| payload.numbered(number));
    match work {
        "folder" => all
            .enumerate()
            .for_each(|(number, text)| std::fs::write(ready.join(format!("{number}.json")), text).unwrap()),
        _ => std::fs::write(ready.join("batch.xml"), format!("<Batch>{}</Batch>", all.collect::<String>())).unwrap(),
    }
    // Writing them out is no part of either engine's work.
    assert!(std::process::Command::new("sync").arg("-f").arg(&ready).status().unwrap().success());
    messages as u64
}

fn wait_for(sink: &Sink, messages: u64, engine: &Engine) {
    let (mut last, mut changed) = (0, Instant::now());
    while sink.delivered() < messages {
        if sink.delivered() != last {
            (last, changed) = (sink.delivered(), Instant::now());
        }
        assert!(changed.elapsed().as_secs() < 60, "{} delivered {last} of {messages}", engine.name);
        pause(20);
    }
}

impl Mode {
    fn name(self) -> &'static str {
        match self {
            Mode::OneWay => "one-way",
            Mode::TwoWay => "two-way",
            Mode::InMemory => "in-memory",
        }
    }
}

impl std::fmt::Display for Case {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {} {}KB {}c", self.mode.name(), self.work, self.kilobytes, self.connections)
    }
}
