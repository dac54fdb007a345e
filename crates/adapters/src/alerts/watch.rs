//! Which alerts start and clear. Nothing here does I/O or reads the clock.
//!
//! An alert clears only on evidence. What a restart forgets, such as a port's trouble, is not evidence.

use std::collections::BTreeMap;
use std::time::Duration;

use foldhash::HashMap;
use indexmap::IndexMap;
use jiff::Timestamp;
use model::document::Period;
use model::{Alert, AlertKind, Name, Observed, Status};
use serde::{Deserialize, Serialize};

use super::Rule;

pub(super) struct Watch<'a> {
    rules: &'a IndexMap<String, Rule>,
    poll: Duration,
    pub memory: Memory,
    /// Since when each rule has held for a port.
    wrong_since: HashMap<(&'a str, Name), Timestamp>,
    /// Since when each receive port has been started and shown no trouble.
    calm_since: HashMap<Name, Timestamp>,
}

/// The port's checkpoint.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Memory {
    pub open: Vec<Alert>,
    /// For each port that is watched for silence, its count of runs and when that was first seen.
    heard: BTreeMap<Name, (u64, Timestamp)>,
    /// For each sending port, its count of deliveries when it was last seen in trouble.
    failed_at: BTreeMap<Name, u64>,
}

pub(super) struct Change {
    pub alert: Alert,
    pub started: bool,
    pub at: Timestamp,
    pub detail: String,
}

enum Verdict {
    Wrong(String),
    Fine(String),
    Unknown,
}

impl<'a> Watch<'a> {
    pub fn new(rules: &'a IndexMap<String, Rule>, poll: Duration, memory: Memory) -> Watch<'a> {
        Watch { rules, poll, memory, wrong_since: HashMap::default(), calm_since: HashMap::default() }
    }

    /// Each change is to be applied to the memory as it is published.
    pub fn look(&mut self, ports: &[Observed], now: Timestamp) -> Vec<Change> {
        self.note(ports, now);
        let cleared = |alert: &Alert, detail| Change { alert: alert.clone(), started: false, at: now, detail };
        let open = self.memory.open.iter().enumerate();
        let mut open: HashMap<_, _> =
            open.map(|(index, alert)| ((alert.rule.as_str(), alert.port.as_str()), index)).collect();
        let mut changes = vec![];
        for (name, rule) in self.rules {
            for port in ports.iter().filter(|port| rule.watches(port)) {
                let alert = open.remove(&(name.as_str(), port.port.as_str())).map(|index| &self.memory.open[index]);
                let key = (name.as_str(), port.port.clone());
                match self.judge(rule, port, now, alert) {
                    Verdict::Wrong(detail) => {
                        let since = *self.wrong_since.entry(key).or_insert(now);
                        let counts_own_time = matches!(rule.when, AlertKind::BacklogAge | AlertKind::Silent);
                        if alert.is_none() && (counts_own_time || elapsed(since, now) >= rule.lasting()) {
                            let (port, since) = (port.port.to_string(), now);
                            let alert =
                                Alert { rule: name.clone(), when: rule.when, port, since, detail: detail.clone() };
                            changes.push(Change { alert, started: true, at: now, detail });
                        }
                    }
                    Verdict::Fine(detail) => {
                        self.wrong_since.remove(&key);
                        changes.extend(alert.map(|alert| cleared(alert, detail)));
                    }
                    Verdict::Unknown => {}
                }
            }
        }
        let unwatched = open.into_values().map(|index| &self.memory.open[index]);
        changes.extend(unwatched.map(|alert| cleared(alert, "the rule no longer watches this port".into())));
        changes
    }

    fn note(&mut self, ports: &[Observed], now: Timestamp) {
        let watched = |when, port: &Observed| self.rules.values().any(|rule| rule.when == when && rule.watches(port));
        let (heard, failed_at) = (std::mem::take(&mut self.memory.heard), std::mem::take(&mut self.memory.failed_at));
        for port in ports {
            let (name, runs) = (&port.port, port.runs.iter().sum());
            if watched(AlertKind::Silent, port) {
                let unchanged = heard.get(name).copied().filter(|(known, _)| *known == runs);
                self.memory.heard.insert(name.clone(), unchanged.unwrap_or((runs, now)));
            }
            let delivered = count(port, [Status::Completed, Status::Suspended]);
            let failing = port.trouble.is_some() || failed_at.get(name).is_some_and(|then| delivered <= *then);
            if failing && !port.receives && watched(AlertKind::Failing, port) {
                self.memory.failed_at.insert(name.clone(), delivered);
            }
            match port.receives && port.started && port.trouble.is_none() {
                true => _ = self.calm_since.entry(name.clone()).or_insert(now),
                false => _ = self.calm_since.remove(name),
            }
        }
    }

    fn judge(&self, rule: &Rule, port: &Observed, now: Timestamp, open: Option<&Alert>) -> Verdict {
        let verdict = |is_wrong, detail| if is_wrong { Verdict::Wrong(detail) } else { Verdict::Fine(detail) };
        let too_many = |runs: u64, what| {
            verdict(runs > rule.above.unwrap_or(0), format!("{runs} run{} {what}", if runs == 1 { "" } else { "s" }))
        };
        let (lasting, name) = (rule.lasting(), &port.port);
        match rule.when {
            AlertKind::Held => too_many(count(port, [Status::Error, Status::Suspended]), "held"),
            AlertKind::Backlog => too_many(count(port, [Status::Waiting, Status::Running]), "waiting"),
            AlertKind::BacklogAge => match port.oldest_waiting.filter(|run| elapsed(run.time(), now) >= lasting) {
                Some(run) => Verdict::Wrong(format!("run {run} has waited since {:.0}", run.time())),
                None => Verdict::Fine(format!("no run has waited for {}", Period(lasting))),
            },
            AlertKind::Silent => match self.memory.heard[name].1 {
                heard if elapsed(heard, now) >= lasting => Verdict::Wrong(format!("no message since {heard:.0}")),
                // A save has only made the rule more patient.
                heard if open.is_some_and(|alert| heard < alert.since) => Verdict::Unknown,
                _ => Verdict::Fine("messages are arriving".into()),
            },
            AlertKind::Failing => {
                // A receiver shows no trouble while it is trying again, so it must stay calm for a while.
                let is_calm =
                    || self.calm_since.get(name).is_some_and(|since| elapsed(*since, now) >= lasting.max(self.poll));
                match &port.trouble {
                    Some(trouble) if port.started => Verdict::Wrong(trouble.clone()),
                    None if port.receives && is_calm() => Verdict::Fine("it works again".into()),
                    None if !port.receives && !self.memory.failed_at.contains_key(name) => {
                        Verdict::Fine("it delivers again".into())
                    }
                    _ => Verdict::Unknown,
                }
            }
        }
    }
}

impl Memory {
    /// Another adapter's checkpoint reads as empty.
    pub fn read(checkpoint: &str) -> Memory {
        serde_json::from_str(checkpoint).unwrap_or_default()
    }

    pub fn write(&self) -> String {
        serde_json::json!(self).to_string()
    }

    pub fn apply(&mut self, change: &Change) {
        self.open.retain(|alert| *alert != change.alert);
        self.open.extend(change.started.then(|| change.alert.clone()));
    }
}

impl Rule {
    fn watches(&self, port: &Observed) -> bool {
        self.ports.is_empty() || self.ports.iter().any(|name| *name == *port.port)
    }
}

fn count(port: &Observed, statuses: [Status; 2]) -> u64 {
    statuses.iter().map(|status| port.runs[*status as usize]).sum()
}

fn elapsed(since: Timestamp, now: Timestamp) -> Duration {
    now.duration_since(since).try_into().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// One look a second at a port, each a letter: `.` nothing new, `t` trouble, `d` a delivery, `h` a run is held, `r` the
    /// held ones are resumed, and `R` a restart with nothing new. Returns a letter a look: `S` started, `C` cleared.
    fn check(rule: model::Json, receives: bool, looks: &str) -> String {
        let rules = IndexMap::from([("Rule".to_owned(), serde_json::from_value(rule).unwrap())]);
        let start = |memory: &Memory| Watch::new(&rules, Duration::from_secs(1), Memory::read(&memory.write()));
        let (mut watch, mut port) =
            (start(&Memory::default()), Observed { port: "P".into(), receives, started: true, ..Observed::default() });
        let look = |(letter, second): (char, i64)| {
            port.trouble = (letter == 't').then(|| "down".into());
            match letter {
                'd' => port.runs[Status::Completed as usize] += 1,
                'h' => port.runs[Status::Error as usize] += 1,
                'r' => port.runs[Status::Error as usize] = 0,
                'R' => watch = start(&watch.memory),
                _ => {}
            }
            let changes = watch.look(std::slice::from_ref(&port), Timestamp::from_second(second).unwrap());
            changes.iter().for_each(|change| watch.memory.apply(change));
            changes.iter().map(|change| if change.started { 'S' } else { 'C' }).next().unwrap_or('.')
        };
        looks.chars().zip(0..).map(look).collect()
    }

    #[test]
    fn a_count_must_be_above_its_limit_for_long_enough() {
        assert_eq!(check(json!({"when": "held"}), false, ".hhR.r.h"), ".S...C.S");
        assert_eq!(check(json!({"when": "held", "above": 1, "for": "2s"}), false, "h..h.rhh..r"), ".........SC");
    }

    #[test]
    fn a_sender_clears_only_by_delivering() {
        assert_eq!(check(json!({"when": "failing", "for": "2s"}), false, "ttdtttR....td"), ".....S......C");
    }

    #[test]
    fn a_receiver_clears_only_by_staying_calm() {
        assert_eq!(check(json!({"when": "failing", "for": "2s"}), true, "t.t.tR.t...."), "..S.......C.");
    }

    #[test]
    fn silence_is_timed_across_restarts() {
        assert_eq!(
            check(json!({"when": "silent", "for": "3s", "ports": ["P"]}), true, "..d.R..R.d..."),
            ".....S...C..S"
        );
    }
}
