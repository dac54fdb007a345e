//! Keeping connections between uses.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

/// A connection that has been idle for longer is tested before it is used.
const SURELY_ALIVE: Duration = Duration::from_millis(500);
/// After longer, a firewall may have dropped a connection in silence, and the test would wait in vain.
const LONGEST_IDLE: Duration = Duration::from_secs(50);

/// One connection that carries many exchanges at once.
pub(crate) struct Shared<C>(tokio::sync::Mutex<State<C>>);

enum State<C> {
    Unopened,
    Open(Arc<C>),
    Failed(String, Instant),
}

/// Connections that each carry one exchange at a time.
pub(crate) struct Pool<C> {
    idle: Mutex<Vec<(C, Instant)>>,
    turns: Semaphore,
    failure: Mutex<Option<(String, Instant)>>,
}

/// Dropping it closes the connection, since an exchange that was given up leaves it in an unknown state.
pub(crate) struct Lease<'a, C> {
    pool: &'a Pool<C>,
    connection: C,
    _turn: SemaphorePermit<'a>,
}

impl<C> Default for Shared<C> {
    fn default() -> Shared<C> {
        Shared(State::Unopened.into())
    }
}

impl<C> Shared<C> {
    /// All who wait while an attempt to connect fails share its error.
    pub async fn get(
        &self,
        is_alive: impl Fn(&C) -> bool,
        connect: impl Future<Output = Result<C, String>>,
    ) -> Result<Arc<C>, String> {
        let asked = Instant::now();
        let mut state = self.0.lock().await;
        match &*state {
            State::Open(connection) if is_alive(connection) => return Ok(connection.clone()),
            State::Failed(cause, at) if *at > asked => return Err(cause.clone()),
            _ => {}
        }
        let connected = connect.await.map(Arc::new);
        *state = connected.clone().map_or_else(|cause| State::Failed(cause, Instant::now()), State::Open);
        connected
    }

    /// Makes the next use connect again, unless that has happened already.
    pub async fn discard(&self, broken: &Arc<C>) {
        let mut state = self.0.lock().await;
        if matches!(&*state, State::Open(connection) if Arc::ptr_eq(connection, broken)) {
            *state = State::Unopened;
        }
    }
}

impl<C> Pool<C> {
    pub fn new(most: usize) -> Pool<C> {
        Pool { idle: Mutex::default(), turns: Semaphore::new(most), failure: Mutex::default() }
    }

    /// `test` gives a connection back if it works. All who wait while an attempt to connect fails share its error.
    pub async fn lease<Tested: Future<Output = Option<C>>>(
        &self,
        test: impl Fn(C) -> Tested,
        connect: impl Future<Output = Result<C, String>>,
    ) -> Result<Lease<'_, C>, String> {
        let asked = Instant::now();
        let turn = self.turns.acquire().await.map_err(|closed| closed.to_string())?;
        let kept = {
            let mut idle = self.idle.lock();
            idle.retain(|(_, since)| since.elapsed() < LONGEST_IDLE);
            idle.pop()
        };
        let kept = match kept {
            Some((connection, since)) if since.elapsed() > SURELY_ALIVE => test(connection).await,
            kept => kept.map(|(connection, _)| connection),
        };
        let failure = self.failure.lock().clone().filter(|(_, at)| *at > asked);
        let connection = match (kept, failure) {
            (Some(connection), _) => connection,
            (None, Some((cause, _))) => return Err(cause),
            (None, None) => {
                connect.await.inspect_err(|cause| *self.failure.lock() = Some((cause.clone(), Instant::now())))?
            }
        };
        Ok(Lease { pool: self, connection, _turn: turn })
    }
}

impl<C> Lease<'_, C> {
    /// Keeps the connection for another exchange.
    pub fn give_back(self) {
        self.pool.idle.lock().push((self.connection, Instant::now()));
    }
}

impl<C> Deref for Lease<'_, C> {
    type Target = C;

    fn deref(&self) -> &C {
        &self.connection
    }
}

impl<C> DerefMut for Lease<'_, C> {
    fn deref_mut(&mut self) -> &mut C {
        &mut self.connection
    }
}
