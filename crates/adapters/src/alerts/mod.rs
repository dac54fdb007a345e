//! The `alerts` receive adapter.

mod watch;

use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use jiff::Timestamp;
use model::adapter::{BoxFuture, Incoming, Intake, Kind, Payload, Receiver, Refusal};
use model::document::Period;
use model::{Alert, AlertKind, Context, Setup};
use schemars::JsonSchema;
use serde::Deserialize;

use self::watch::{Change, Memory, Watch};

/// Watches the ports of its Application, and publishes a JSON message when an alert starts and another when it clears.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Alerts {
    /// By name. The default alerts on any held run, a backlog older than 15 minutes, and a port that fails for a minute.
    rules: Option<IndexMap<String, Rule>>,
    /// The time between two looks.
    #[serde(default = "default_poll")]
    poll: Period,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Rule {
    when: AlertKind,
    /// For `held` and `backlog`: the most runs that are no cause for an alert. For `held` the default is 0.
    above: Option<u64>,
    /// How long it must be so. `backlog_age` and `silent` need it. The default is `1m` for `failing`, and otherwise `0s`.
    #[serde(rename = "for")]
    lasting: Option<Period>,
    /// The ports to watch, each with an alert of its own. The default is all of them, but `silent` needs a list.
    #[serde(default)]
    ports: Vec<String>,
}

const CONTEXT: &[&str] = &["Alert.Rule", "Alert.Port", "Alert.State", "Alert.Summary"];

struct Port {
    application: String,
    rules: IndexMap<String, Rule>,
    poll: Duration,
}

pub(crate) fn receiver() -> Kind<dyn Receiver> {
    Kind::new("alerts", CONTEXT, |config: Alerts, setup| {
        crate::require_one_way("alerts", setup);
        if config.poll.0.is_zero() {
            setup.at("poll").problem("`poll` must be more than zero");
        }
        let rules = config.rules.unwrap_or_else(default_rules);
        rules.iter().for_each(|(name, rule)| rule.check(&setup.at("rules").at(name)));
        Some(Arc::new(Port { application: setup.application.application.to_string(), rules, poll: config.poll.0 }) as _)
    })
}

impl Rule {
    fn check(&self, setup: &Setup) {
        use AlertKind::{Backlog, BacklogAge, Held, Silent};
        for (index, port) in self.ports.iter().enumerate() {
            setup.at("ports").at(index).find("ports", &setup.application.ports, port);
        }
        let mistakes = [
            (
                "above",
                self.above.is_some() && !matches!(self.when, Held | Backlog),
                "`above` is only for `held` and `backlog`",
            ),
            ("above", self.above.is_none() && self.when == Backlog, "say with `above` how many runs may wait"),
            (
                "for",
                self.lasting().is_zero() && matches!(self.when, BacklogAge | Silent),
                "say with `for` how long is too long",
            ),
            ("ports", self.ports.is_empty() && self.when == Silent, "list the `ports` that should not be silent"),
        ];
        mistakes.into_iter().filter(|(_, made, _)| *made).for_each(|(key, _, message)| setup.at(key).problem(message));
    }

    fn lasting(&self) -> Duration {
        self.lasting.unwrap_or(Period::seconds(if self.when == AlertKind::Failing { 60 } else { 0 })).0
    }
}

impl Receiver for Port {
    fn start(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), String>> {
        Box::pin(async move { self.run(&*intake).await })
    }

    fn open_alerts(&self, checkpoint: &str) -> Vec<Alert> {
        Memory::read(checkpoint).open
    }
}

impl Port {
    /// After an error the bus starts it again, from the checkpoint, which says exactly what has been published.
    async fn run(&self, intake: &dyn Intake) -> Result<(), String> {
        let mut stored = Memory::read(&intake.checkpoint().await?.unwrap_or_default());
        intake.report(None);
        let mut watch = Watch::new(&self.rules, self.poll, stored.clone());
        let ages = self.rules.values().filter(|rule| rule.when == AlertKind::BacklogAge);
        let shortest_age = ages.map(Rule::lasting).min();
        loop {
            let (began, now) = (Instant::now(), Timestamp::now());
            let ports = intake.observe(shortest_age.and_then(|age| now.checked_sub(age).ok())).await?;
            // A huge backlog takes a while to look through, and that must not become the server's main work.
            let pause = self.poll.max(began.elapsed() * 10);
            for change in watch.look(&ports, now) {
                watch.memory.apply(&change);
                let published = self.publish(change, watch.memory.write(), intake).await;
                published.map_err(|refusal| format!("an alert is waiting, because {refusal}"))?;
                stored.clone_from(&watch.memory);
            }
            if stored != watch.memory {
                intake.set_checkpoint(watch.memory.write());
                stored.clone_from(&watch.memory);
            }
            tokio::select! {
                biased;
                () = intake.closed() => return Ok(()),
                () = tokio::time::sleep(pause) => {}
            }
        }
    }

    async fn publish(&self, change: Change, checkpoint: String, intake: &dyn Intake) -> Result<(), Refusal> {
        let Change { alert: Alert { rule, when, port, since, .. }, started, at, detail } = change;
        let state = if started { "started" } else { "cleared" };
        let summary = format!("{rule} {state} on {}/{port}: {detail}", self.application);
        let mut context = Context::default();
        // A subject line or a header can hold it.
        let line = summary.replace(char::is_control, " ");
        CONTEXT.iter().zip([rule.as_str(), &port, state, &line]).for_each(|(name, value)| context.push(name, value));
        let body = serde_json::json!({
            "state": state, "rule": rule, "when": when, "application": self.application, "port": port,
            "since": since, "at": at, "detail": detail, "summary": line,
        });
        let payload =
            Payload { bytes: body.to_string().into(), content_type: Some("application/json".into()), context };
        let incoming = Incoming { checkpoint: Some(checkpoint), ..Incoming::new(payload, intake.room()?) };
        intake.accept(incoming).await.map(drop)
    }
}

fn default_rules() -> IndexMap<String, Rule> {
    let rule = |when, lasting| Rule { when, above: None, lasting, ports: vec![] };
    IndexMap::from([
        ("Held".into(), rule(AlertKind::Held, None)),
        ("OldBacklog".into(), rule(AlertKind::BacklogAge, Some(Period::seconds(15 * 60)))),
        ("Failing".into(), rule(AlertKind::Failing, None)),
    ])
}

fn default_poll() -> Period {
    Period::seconds(10)
}
