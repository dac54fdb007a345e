//! Running users' code, which is nearly always quick and may be endless.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use model::document::Period;

/// How long users' code may hold up an I/O thread.
const BRIEF: Duration = Duration::from_millis(2);
/// Code that reads more than this is seldom done in [`BRIEF`], so it is not tried that way.
const LARGEST_BRIEF_INPUT: usize = 32 << 10;

type Aside = fn(&mut dyn FnMut());

static ASIDE: OnceLock<Aside> = OnceLock::new();

/// The time that one attempt has.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    pub deadline: Instant,
    /// A failure of this attempt is not final, since the full one follows.
    pub brief: bool,
    limit: Duration,
}

/// Tells the stages how to run long work without holding up the calling thread's other tasks.
pub fn set_long_work_runner(runner: Aside) {
    ASIDE.get_or_init(|| runner);
}

pub(crate) fn long_work<T>(work: impl FnOnce() -> T) -> T {
    let Some(aside) = ASIDE.get() else { return work() };
    let (mut work, mut result) = (Some(work), None);
    aside(&mut || result = work.take().map(|work| work()));
    result.expect("the runner calls its work once")
}

/// Tries `work` briefly where it is, and if that fails, again as long work with the whole `limit`. Stepping aside
/// costs more than most maps do, and users' code has no effects, so running it twice is harmless.
pub(crate) fn attempt<T>(
    limit: Duration,
    input_size: usize,
    work: impl Fn(Allowance) -> Result<T, String>,
) -> Result<T, String> {
    if input_size <= LARGEST_BRIEF_INPUT
        && let Ok(done) = work(Allowance { brief: true, ..Allowance::full(limit.min(BRIEF)) })
    {
        return Ok(done);
    }
    long_work(|| work(Allowance::full(limit)))
}

impl Allowance {
    pub fn full(limit: Duration) -> Allowance {
        Allowance { deadline: Instant::now() + limit, brief: false, limit }
    }

    pub fn left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    pub fn is_spent(&self) -> bool {
        Instant::now() >= self.deadline
    }

    pub fn refusal(&self) -> String {
        format!("it ran for longer than the `run_time` limit of {}", Period(self.limit))
    }
}
