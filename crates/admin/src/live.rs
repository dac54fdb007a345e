//! What is happening now, for dashboards.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use bus::{Bus, SAMPLE_SECONDS, Sample};
use futures_util::StreamExt;
use jiff::Timestamp;
use model::document::Period;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::access::Who;
use crate::applications::PortHealth;
use crate::plumbing::{Describe, Items, Operation, Params, Problem, Reply, Time};

const MOST_POINTS: i64 = 120;
const LONGEST_WINDOW: Duration = Duration::from_secs(24 * 3600);
const EVENT_PAUSE: Duration = Duration::from_secs(1);
/// Then the stream ends. A browser connects again by itself, and its rights are checked anew.
const STREAM_LIFE: Duration = Duration::from_secs(60);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TrafficQuery {
    /// Left out, all that the caller may see are added up.
    application: Option<String>,
    /// 15m, and at most 1d.
    window: Option<Period>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct Traffic {
    step_seconds: i64,
    /// Oldest first. The last one is still filling. Nothing is known from before the server started.
    points: Vec<TrafficPoint>,
}

#[derive(Serialize, JsonSchema)]
struct TrafficPoint {
    time: Time,
    completed: u64,
    /// Runs that became an exception, an error or suspended.
    failed: u64,
    /// From a run's start to its completion.
    p50_seconds: Option<f64>,
    p99_seconds: Option<f64>,
}

pub(crate) async fn traffic(State(bus): State<Bus>, who: Who, Params(query): Params<TrafficQuery>) -> Reply<Traffic> {
    let window = query.window.unwrap_or(Period::seconds(900)).0;
    if window > LONGEST_WINDOW {
        return Err(Problem::bad_request("`window` is at most 1d"));
    }
    let window = window.as_secs().max(1) as i64;
    let step = (1 + (window - 1) / (MOST_POINTS * SAMPLE_SECONDS)) * SAMPLE_SECONDS;
    let mut samples = vec![Sample::default(); (1 + (window - 1) / step) as usize];
    let first = Timestamp::now().as_second() / step + 1 - samples.len() as i64;
    for application in who.visible(&bus, query.application.as_deref()) {
        let _just_deleted = bus.traffic_by_node(&application, |readings| {
            for (second, sample) in &readings.recent {
                if let Some(sum) = usize::try_from(second / step - first).ok().and_then(|at| samples.get_mut(at)) {
                    sum.add(sample);
                }
            }
        });
    }
    let points = samples.iter().zip(first..).map(|(sample, number)| TrafficPoint {
        time: Time(Timestamp::from_second(number * step).unwrap_or_default()),
        completed: sample.completed,
        failed: sample.failed,
        p50_seconds: sample.quantile(0.5),
        p99_seconds: sample.quantile(0.99),
    });
    Ok(Json(Traffic { step_seconds: step, points: points.collect() }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct OfApplication {
    /// Left out, all that the caller may see.
    application: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub(crate) struct OpenAlert {
    application: String,
    #[serde(flatten)]
    alert: model::Alert,
}

pub(crate) async fn open_alerts(
    State(bus): State<Bus>,
    who: Who,
    Params(query): Params<OfApplication>,
) -> Reply<Items<OpenAlert>> {
    let mut items = vec![];
    for application in who.visible(&bus, query.application.as_deref()) {
        let open = bus.open_alerts(&application).await?;
        items.extend(open.into_iter().map(|alert| OpenAlert { application: application.to_string(), alert }));
    }
    Ok(Json(Items { items }))
}

#[derive(Serialize, JsonSchema)]
struct LiveApplication {
    application: String,
    ports: Vec<PortHealth>,
    /// Messages published since the server started, by type.
    message_types: BTreeMap<String, u64>,
}

pub(crate) struct Events(Response);

pub(crate) async fn events(State(bus): State<Bus>, who: Who, Params(query): Params<OfApplication>) -> Events {
    let changes = futures_util::stream::unfold(String::new(), move |last| {
        let (bus, who, only) = (bus.clone(), who.clone(), query.application.clone());
        async move {
            loop {
                if !last.is_empty() {
                    tokio::time::sleep(EVENT_PAUSE).await;
                }
                let mut all = vec![];
                for name in who.visible(&bus, only.as_deref()) {
                    let ports = bus.ports(&name).await.ok()?.into_iter().map(PortHealth::from).collect();
                    let mut message_types = BTreeMap::new();
                    let add = |readings: &bus::Readings| {
                        for (name, count) in &readings.published {
                            *message_types.entry(name.to_string()).or_default() += count;
                        }
                    };
                    bus.traffic_by_node(&name, add).ok()?;
                    all.push(LiveApplication { application: name.to_string(), ports, message_types });
                }
                let data = serde_json::to_string(&all).ok()?;
                if data != last {
                    return Some((Ok::<_, Infallible>(Event::default().retry(EVENT_PAUSE).data(&data)), data));
                }
            }
        }
    });
    Events(
        Sse::new(changes.take_until(tokio::time::sleep(STREAM_LIFE))).keep_alive(KeepAlive::default()).into_response(),
    )
}

impl IntoResponse for Events {
    fn into_response(self) -> Response {
        self.0
    }
}

impl Describe for Events {
    fn describe(operation: &mut Operation) {
        operation.json_response::<Vec<LiveApplication>>(
            "200",
            "Each event's data is JSON of this form. The stream ends after a minute.",
            "text/event-stream",
        );
    }
}
