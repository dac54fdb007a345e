//! Keeps what is costly to make and can serve only one thread at a time.

use parking_lot::Mutex;

/// A burst of long runs needs many, which would otherwise stay for as long as the revision.
const MOST_IDLE: usize = 32;

pub(crate) struct Pool<T>(Mutex<Vec<T>>);

impl<T> Pool<T> {
    pub fn of(first: Option<T>) -> Pool<T> {
        Pool(Mutex::new(first.into_iter().collect()))
    }

    pub fn take(&self) -> Option<T> {
        self.0.lock().pop()
    }

    pub fn give_back(&self, used: T) {
        let mut idle = self.0.lock();
        if idle.len() < MOST_IDLE {
            idle.push(used);
        }
    }
}
