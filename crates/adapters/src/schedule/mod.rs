//! The `schedule` receive adapter.

mod timetable;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use expr::Place;
use jiff::Timestamp;
use jiff::civil::Date;
use model::adapter::{BoxFuture, Incoming, Intake, Kind, Payload, Receiver, Refusal};
use model::document::Period;
use model::{Context, Hours, Json, Setup};
use schemars::JsonSchema;
use serde::Deserialize;

use self::timetable::{Rhythm, Tick, Timetable};

/// Publishes a message at set times. Ticks that were missed collapse into one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Schedule {
    /// The time between ticks, of which the first comes at once. Whole days follow the clock of `time_zone`.
    every: Option<Period>,
    /// Five fields from minute to day of the week, such as `30 6 * * MON-FRI`, or six with seconds first.
    cron: Option<String>,
    /// For `cron`, the dates and the daily window, such as `Europe/Oslo`.
    #[serde(default = "default_zone")]
    time_zone: String,
    /// The body of each message: text, or a mapping or list, which is sent as JSON. It may hold constants.
    payload: Option<Json>,
    /// The first day with ticks, such as `2030-01-31`.
    start_date: Option<String>,
    /// The last day with ticks.
    end_date: Option<String>,
    /// The part of each day that has ticks.
    daily_window: Option<DailyWindow>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DailyWindow {
    /// When it opens, such as `08:00`.
    from: String,
    /// When it has closed. A time before `from` is on the next day.
    to: String,
}

const SHORTEST_PERIOD: Duration = Duration::from_millis(10);
/// Timers do not notice when the clock is set or the machine sleeps, so the clock is read at least this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);

struct Port {
    timetable: Timetable,
    /// A cron schedule as written. Another one has missed no ticks, since it was not in force.
    edition: String,
    payload: Bytes,
}

pub(crate) fn receiver() -> Kind<dyn Receiver> {
    Kind::new("schedule", &["ScheduledAt"], |config, setup| Some(Arc::new(Port::new(config, setup)?) as _))
}

impl Port {
    fn new(config: Schedule, setup: &Setup) -> Option<Port> {
        crate::require_one_way("schedule", setup);
        let zone = Hours::read_zone(&config.time_zone, &setup.at("time_zone"));
        let date = |key, text: &Option<String>| {
            setup.at(key).parse(text.as_ref()?, "a date like 2030-01-31", |text| Date::strptime("%Y-%m-%d", text).ok())
        };
        let (first_day, last_day) = (date("start_date", &config.start_date), date("end_date", &config.end_date));
        if first_day.zip(last_day).is_some_and(|(first, last)| last < first) {
            setup.at("end_date").problem("`end_date` is before `start_date`");
        }
        let window = config
            .daily_window
            .as_ref()
            .and_then(|hours| Hours::read(&hours.from, &hours.to, &setup.at("daily_window")));
        let payload = config.payload.as_ref().map(|payload| fill(payload, &setup.at("payload")));
        let payload = match payload {
            Some(Json::String(text)) => text,
            other => other.map(|json| json.to_string()).unwrap_or_default(),
        };
        let timetable = Timetable { rhythm: rhythm(&config, setup)?, zone: zone?, first_day, last_day, window };
        let edition = match &timetable.rhythm {
            Rhythm::Cron(cron) => format!("{} {}", cron.as_str(), timetable.zone.iana_name().unwrap_or_default()),
            Rhythm::Every(_) => String::new(),
        };
        Some(Port { timetable, edition, payload: payload.into() })
    }

    async fn run(&self, intake: &dyn Intake) -> Result<(), String> {
        let mut last = self.resume(intake).await?;
        loop {
            let now = Timestamp::now();
            let pause = match self.timetable.next(last, now) {
                Some(tick) if tick.due <= now => {
                    // Whether a refused tick was stored is not known. The restart reads the checkpoint, which knows.
                    self.fire(tick, intake).await.map_err(|refusal| format!("a tick is waiting, because {refusal}"))?;
                    last = Some(tick.covers);
                    Duration::ZERO
                }
                Some(tick) => LONGEST_SLEEP.min(tick.due.duration_since(now).unsigned_abs()),
                None => Duration::from_secs(3600),
            };
            tokio::select! {
                biased;
                () = intake.closed() => return Ok(()),
                () = tokio::time::sleep(pause) => {}
            }
        }
    }

    /// The time up to which ticks are done.
    async fn resume(&self, intake: &dyn Intake) -> Result<Option<Timestamp>, String> {
        let stored = intake.checkpoint().await?.unwrap_or_default();
        intake.report(None);
        let (last, edition) = stored.split_once(' ').unwrap_or_default();
        let last = last.parse().ok();
        if matches!(self.timetable.rhythm, Rhythm::Every(_)) || last.is_some() && edition == self.edition {
            return Ok(last);
        }
        // Stored now, so that even the first tick is made up for if the server is down when it comes.
        let start = last.into_iter().fold(Timestamp::now(), Timestamp::max);
        intake.set_checkpoint(self.checkpoint(start));
        Ok(Some(start))
    }

    async fn fire(&self, tick: Tick, intake: &dyn Intake) -> Result<(), Refusal> {
        let mut context = Context::default();
        context.push("ScheduledAt", self.local_text(tick.due));
        let payload = Payload { bytes: self.payload.clone(), content_type: None, context };
        let checkpoint = Some(self.checkpoint(tick.covers));
        intake.accept(Incoming { checkpoint, ..Incoming::new(payload, intake.room()?) }).await.map(drop)
    }

    fn local_text(&self, time: Timestamp) -> String {
        time.to_zoned_datetime(self.timetable.zone.clone()).strftime("%Y-%m-%dT%H:%M:%S%.3f%:z").to_string()
    }

    fn checkpoint(&self, done: Timestamp) -> String {
        format!("{done} {}", self.edition)
    }
}

impl Receiver for Port {
    fn start(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), String>> {
        Box::pin(async move { self.run(&*intake).await })
    }

    fn check(&self) -> BoxFuture<'_, Result<String, String>> {
        Box::pin(async {
            let tick = self.timetable.next(None, Timestamp::now()).ok_or("the schedule has no more ticks")?;
            Ok(format!("it can next tick at {}", self.local_text(tick.due)))
        })
    }
}

fn rhythm(config: &Schedule, setup: &Setup) -> Option<Rhythm> {
    let unreadable = |key| setup.problems.was_dropped(&setup.location.at(key));
    match (config.every, &config.cron) {
        (Some(every), None) if every.0 >= SHORTEST_PERIOD => return Some(Rhythm::Every(every.0)),
        (Some(_), None) => setup.at("every").problem(format!("`every` is at least {}", Period(SHORTEST_PERIOD))),
        (None, Some(cron)) => {
            let setup = setup.at("cron");
            return setup.check(Rhythm::cron(&setup.fixed(cron, Place::Setting)?));
        }
        (Some(_), Some(_)) => setup.at("cron").problem("state `every` or `cron`, not both"),
        (None, None) if unreadable("every") || unreadable("cron") => {}
        (None, None) => setup.problem("say when to tick, with `every` or `cron`"),
    }
    None
}

/// Puts constants into every text of a payload.
fn fill(payload: &Json, setup: &Setup) -> Json {
    match payload {
        Json::String(text) => setup.fixed(text, Place::Setting).into(),
        Json::Array(items) => items.iter().map(|item| fill(item, setup)).collect(),
        Json::Object(members) => {
            members.iter().map(|(key, value)| (key.clone(), fill(value, &setup.at(key)))).collect()
        }
        other => other.clone(),
    }
}

fn default_zone() -> String {
    "UTC".into()
}
