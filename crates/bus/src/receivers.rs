//! Keeps each receive port's adapter running, and swaps it when a save changes it.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use model::adapter::Receiver;
use model::document::State;
use model::{Json, Name};
use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::application::{App, Live};
use crate::intake::PortIntake;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(crate) struct Receivers(Mutex<HashMap<Name, Hosted>>);

struct Hosted {
    /// All of the document that the adapter was built from.
    settings: [Json; 4],
    port: store::PortId,
    closed: CancellationToken,
    task: JoinHandle<()>,
}

impl Receivers {
    pub fn update(&self, app: &Arc<App>, live: &Live) {
        let mut hosted = self.0.lock();
        let mut old = std::mem::take(&mut *hosted);
        let mut replaced = vec![];
        for (port, queue) in live.ports() {
            let cluster = &app.core.cluster;
            let polls_here = port.state == State::Started && cluster.has_duty(queue.id);
            let Some(receiver) = port.receiver.clone().filter(|receiver| polls_here || receiver.listens()) else {
                continue;
            };
            let (document, written) = (&live.document, &live.document["ports"][port.name.as_str()]);
            let settings =
                [&written["adapter"], &written["mode"], &document["constants"], &document["authentications"]]
                    .map(Json::clone);
            let next = match old.remove(&port.name) {
                Some(same) if same.settings == settings && same.port == queue.id && !same.closed.is_cancelled() => same,
                previous => {
                    replaced.extend(previous.as_ref().map(|previous| previous.closed.clone()));
                    let closed = app.core.closing.child_token();
                    let lease = (!receiver.listens()).then(|| cluster.lease());
                    let intake =
                        Arc::new(PortIntake { app: app.clone(), queue: queue.clone(), closed: closed.clone(), lease });
                    let task =
                        app.core.receivers.spawn(supervise(receiver, intake, previous.map(|previous| previous.task)));
                    Hosted { settings, port: queue.id, closed, task }
                }
            };
            hosted.insert(port.name.clone(), next);
        }
        // Only now, when every new listener has taken over its address.
        replaced.iter().chain(old.values().map(|stopped| &stopped.closed)).for_each(CancellationToken::cancel);
        // One that is still finishing is kept, for its successor to wait for.
        hosted.extend(old.into_iter().filter(|(_, stopped)| !stopped.task.is_finished()));
    }
}

fn supervise(
    receiver: Arc<dyn Receiver>,
    intake: Arc<PortIntake>,
    previous: Option<JoinHandle<()>>,
) -> impl Future<Output = ()> {
    let mut running = receiver.clone().start(intake.clone());
    async move {
        if let Some(previous) = previous {
            let _panicked = previous.await;
        }
        let mut pause = FIRST_PAUSE;
        intake.queue.report(None);
        loop {
            let cause = match tokio::spawn(running).await {
                Ok(Ok(())) => return,
                Ok(Err(cause)) => cause,
                Err(panic) => format!("the adapter hit a fault of its own: {panic}"),
            };
            intake.queue.report(Some(cause));
            if intake.closed.run_until_cancelled(tokio::time::sleep(pause)).await.is_none() {
                return;
            }
            pause = LONGEST_PAUSE.min(pause * 2);
            running = receiver.clone().start(intake.clone());
        }
    }
}
