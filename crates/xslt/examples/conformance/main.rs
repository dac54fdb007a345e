//! Runs the W3C's XPath and XSLT test suites, and compares the failures with the list of known ones.
//!
//! `conformance SUITES KNOWN_FAILURES [--shrink] [FILTER]`. SUITES holds `qt3tests` and `xslt30-test`. It fails if a
//! case crashes, hangs, or fails without being listed, and if a listed case passes. `--shrink` removes those from the
//! list. With FILTER it runs only the cases whose `set/name` holds that text, and says why each failure fails.

mod assertions;
mod catalog;
mod xpath_cases;
mod xslt_cases;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::ExitCode;
use std::sync::mpsc;
use std::time::Duration;

use catalog::Case;

/// Far beyond the time limit that each case runs under.
const HANG: Duration = Duration::from_secs(120);

pub enum Verdict {
    Pass,
    /// An error was expected and raised, but with another code. The suites' own rules count this as a pass.
    OtherCode(String),
    Fail(String),
    LeftOut(String),
}

fn main() -> ExitCode {
    let mut arguments: Vec<String> = std::env::args().skip(1).collect();
    let shrink = arguments.extract_if(.., |argument| argument == "--shrink").count() > 0;
    let [suites, list, filter @ ..] = &arguments[..] else {
        eprintln!("usage: conformance SUITES KNOWN_FAILURES [--shrink] [FILTER]");
        return ExitCode::FAILURE;
    };
    let suites = std::fs::canonicalize(suites).expect("the folder of the suites");
    let mut cases = catalog::cases(&suites.join("qt3tests"), "xpath");
    cases.extend(catalog::cases(&suites.join("xslt30-test"), "xslt"));
    cases.retain(|case| filter.iter().all(|filter| case.id.contains(filter)));

    let text = std::fs::read_to_string(list).expect("the list of known failures");
    let known: BTreeSet<&str> = text.lines().filter(|line| !line.starts_with('#')).collect();
    let (mut counts, mut left_out) = (BTreeMap::<&str, [usize; 3]>::new(), BTreeMap::<String, usize>::new());
    let (mut failed, mut healthy) = (BTreeSet::new(), true);
    let watchdog = watch();
    for case in &cases {
        watchdog.send(case.id.clone()).expect("the watchdog");
        let verdict = catch_unwind(AssertUnwindSafe(|| run(case))).unwrap_or_else(|_| {
            println!("CRASH {}", case.id);
            healthy = false;
            Verdict::Fail("it crashed".into())
        });
        let count = counts.entry(case.level()).or_default();
        match verdict {
            Verdict::Pass => count[0] += 1,
            Verdict::LeftOut(why) => *left_out.entry(format!("{}: {why}", case.suite)).or_default() += 1,
            Verdict::OtherCode(why) => {
                count[1] += 1;
                filter.iter().for_each(|_| println!("CODE {}: {why}", case.id));
            }
            Verdict::Fail(why) => {
                count[2] += 1;
                failed.insert(case.id.as_str());
                if !filter.is_empty() || !known.contains(case.id.as_str()) {
                    println!("FAIL {} [{}]: {:.600}", case.id, case.level(), why.replace('\n', "\\n"));
                    healthy = false;
                }
            }
        }
    }
    left_out.iter().for_each(|(why, count)| println!("left out {count:5}  {why}"));
    for (level, [exact, other_code, wrong]) in counts {
        let (passed, total) = (exact + other_code, exact + other_code + wrong);
        let share = |count: usize| 100.0 * count as f64 / total.max(1) as f64;
        println!(
            "{level}: {passed} of {total} pass ({:.2}%); with the expected error code only, {exact} ({:.2}%)",
            share(passed),
            share(exact)
        );
    }
    let cured: BTreeSet<&str> = known.difference(&failed).copied().filter(|_| filter.is_empty()).collect();
    if shrink {
        let kept: String = text.split_inclusive('\n').filter(|line| !cured.contains(line.trim_end())).collect();
        std::fs::write(list, kept).expect("a writable list");
    } else if !cured.is_empty() {
        println!("These no longer fail. Remove them with --shrink: {cured:?}");
        healthy = false;
    }
    if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run(case: &Case) -> Verdict {
    match case.unmet_dependency() {
        Some(why) => Verdict::LeftOut(why),
        None if case.suite == "xpath" => xpath_cases::run(case),
        None => xslt_cases::run(case),
    }
}

/// Ends the process if no further case starts in time.
fn watch() -> mpsc::Sender<String> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut current = String::new();
        loop {
            match receiver.recv_timeout(HANG) {
                Ok(next) => current = next,
                Err(mpsc::RecvTimeoutError::Disconnected) => return,
                Err(mpsc::RecvTimeoutError::Timeout) => {
                    println!("HANG {current}");
                    std::process::exit(1);
                }
            }
        }
    });
    sender
}
