//! Taking messages from a server in batches: each is stored, and only then acknowledged.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use model::adapter::{BoxFuture, Incoming, Intake, Payload, Receiver, Refusal};
use model::size_text;

const PAUSE_WHEN_REFUSED: Duration = Duration::from_millis(500);

/// The settings of a port that a server pushes messages to.
pub(crate) trait Broker: Send + Sync + 'static {
    type Source: Source;

    fn subscribe(&self) -> impl Future<Output = Result<Self::Source, String>> + Send;

    /// See [`Receiver::check`].
    fn check(&self) -> impl Future<Output = Result<String, String>> + Send;
}

/// One subscription. After an error it is closed, and the bus starts the port again.
pub(crate) trait Source: Send + Sized {
    /// Waits for messages, and returns those that are at hand. It is dropped only before `close`.
    fn take(&mut self) -> impl Future<Output = Result<Vec<Arrived>, String>> + Send;

    /// Tells the server that the first `count` of the last batch are stored. Unless that is all, `close` follows.
    fn acknowledge(&mut self, count: usize) -> impl Future<Output = Result<(), String>> + Send;

    /// Sees the acknowledgements out, and leaves the other messages to the server.
    fn close(self) -> impl Future<Output = ()> + Send;
}

/// See [`Incoming`].
#[derive(Clone, Default)]
pub(crate) struct Arrived {
    pub payload: Payload,
    pub claim: Option<String>,
    pub checkpoint: Option<String>,
    pub flaw: Option<String>,
}

pub(crate) struct Consumer<B>(pub B);

impl<B: Broker> Receiver for Consumer<B> {
    fn start(self: Arc<Self>, intake: Arc<dyn Intake>) -> BoxFuture<'static, Result<(), String>> {
        Box::pin(async move {
            let Some(subscribed) = unless_closed(&*intake, self.0.subscribe()).await else { return Ok(()) };
            let mut source = subscribed?;
            let consume = async {
                while let Some(batch) = unless_closed(&*intake, source.take()).await {
                    let stored = hand_over(&*intake, batch?).await;
                    source.acknowledge(stored).await?;
                }
                Ok(())
            };
            let consumed = consume.await;
            let _gone = tokio::time::timeout(Duration::from_secs(5), source.close()).await;
            consumed
        })
    }

    fn check(&self) -> BoxFuture<'_, Result<String, String>> {
        Box::pin(self.0.check())
    }
}

impl From<Payload> for Arrived {
    fn from(payload: Payload) -> Arrived {
        Arrived { payload, ..Arrived::default() }
    }
}

/// Stores a batch, waiting for as long as the bus refuses. Returns how many from its start are stored, which is all
/// unless the port has closed.
pub(crate) async fn hand_over(intake: &dyn Intake, batch: Vec<Arrived>) -> usize {
    let (count, mut was_refused) = (batch.len(), false);
    let mut waiting: Vec<_> = batch.into_iter().enumerate().collect();
    while let Some((first, _)) = waiting.first() {
        let (first, before) = (*first, waiting.len());
        let mut refusal = None;
        let admit = |(_, arrived): &(_, Arrived)| admit(intake, arrived).map_err(|why| refusal = Some(why)).ok();
        let admitted = waiting.iter().map_while(admit).collect();
        let mut outcomes = intake.accept_all(admitted).await.into_iter();
        waiting.retain(|_| outcomes.next().is_none_or(|outcome| outcome.map_err(|why| refusal = Some(why)).is_err()));
        if let Some(refusal) = refusal.filter(|_| waiting.len() == before) {
            if unless_closed(intake, tokio::time::sleep(PAUSE_WHEN_REFUSED)).await.is_none() {
                return first;
            }
            intake.report(Some(format!("messages are waiting, because {refusal}")));
            was_refused = true;
        }
    }
    if was_refused {
        intake.report(None);
    }
    count
}

/// A message over the limit has been read already, and would come back for ever if it were left.
fn admit(intake: &dyn Intake, arrived: &Arrived) -> Result<Incoming, Refusal> {
    let Arrived { payload, claim, checkpoint, flaw } = arrived.clone();
    let (mut room, size, limit) = (intake.room()?, payload.bytes.len() as u64, intake.limits().body);
    if !room.grow(size) {
        return Err(Refusal::short_of_memory());
    }
    let too_large = || format!("the message is larger than the `body` limit of {}", size_text(limit));
    let flaw = flaw.or_else(|| (size > limit).then(too_large));
    Ok(Incoming { claim, checkpoint, flaw, ..Incoming::new(payload, room) })
}

pub(crate) async fn unless_closed<T>(intake: &dyn Intake, work: impl Future<Output = T>) -> Option<T> {
    tokio::select! {
        biased;
        () = intake.closed() => None,
        done = work => Some(done),
    }
}

pub(crate) fn is_closed(intake: &dyn Intake) -> bool {
    tokio::task::unconstrained(intake.closed()).now_or_never().is_some()
}

pub(crate) fn default_prefetch() -> std::num::NonZeroU16 {
    std::num::NonZeroU16::MIN.saturating_add(499)
}
