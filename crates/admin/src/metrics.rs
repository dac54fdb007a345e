//! Prometheus metrics. They are written for each caller, who sees only some Applications.

use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use bus::{Bus, DURATION_BOUNDS};
use model::Status;
use model::document::State as PortState;

use crate::access::Who;
use crate::plumbing::{Problem, Raw};

pub(crate) async fn metrics(State(bus): State<Bus>, who: Who) -> Result<Raw, Problem> {
    let family = |name: &str, kind: &str, help: &str| format!("# HELP {name} {help}\n# TYPE {name} {kind}\n");
    let ready = family("wharf_ready", "gauge", "Whether a message would be taken now.")
        + &format!("wharf_ready {}\n", u8::from(bus.is_ready()));
    let mut ended = family("wharf_runs_total", "counter", "Runs that have finished.");
    let mut open = family("wharf_runs", "gauge", "Runs that are waiting, running or held.");
    let mut started = family("wharf_port_started", "gauge", "Whether the port is started.");
    let mut failing = family("wharf_port_failing", "gauge", "Whether the port's adapter is failing.");
    let mut durations = family("wharf_run_duration_seconds", "histogram", "From a run's start to its completion.");
    for application in who.visible(&bus, None) {
        let of_application = label("application", &application);
        for port in bus.ports(&application).await? {
            let labels = format!("{of_application},{}", label("port", &port.name));
            for status in Status::ALL {
                let (name, text) =
                    if status.is_finished() { ("wharf_runs_total", &mut ended) } else { ("wharf_runs", &mut open) };
                *text += &format!("{name}{{{labels},status=\"{status}\"}} {}\n", port.runs[status as usize]);
            }
            started += &format!("wharf_port_started{{{labels}}} {}\n", u8::from(port.state == PortState::Started));
            failing += &format!("wharf_port_failing{{{labels}}} {}\n", u8::from(port.trouble.is_some()));
        }
        let (total, mut within) = (bus.traffic(&application, |readings| readings.total)?, 0);
        for (bound, runs) in DURATION_BOUNDS.iter().map(f64::to_string).chain(["+Inf".into()]).zip(total.durations) {
            within += runs;
            durations += &format!("wharf_run_duration_seconds_bucket{{{of_application},le=\"{bound}\"}} {within}\n");
        }
        durations += &format!("wharf_run_duration_seconds_sum{{{of_application}}} {}\n", total.seconds);
        durations += &format!("wharf_run_duration_seconds_count{{{of_application}}} {within}\n");
    }
    let text = [ready, ended, open, started, failing, durations].concat();
    Ok(Raw(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response()))
}

/// A name has no backslash and no line break, so only quotes need escaping.
fn label(name: &str, value: &str) -> String {
    format!("{name}=\"{}\"", value.replace('"', "\\\""))
}
