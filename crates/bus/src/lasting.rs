//! Work that its caller waits for, and that must reach its end even if the caller goes away.

use std::panic::AssertUnwindSafe;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio_util::task::TaskTracker;
use tokio_util::task::task_tracker::TaskTrackerToken;

/// It runs in its caller's task, which saves two hand-overs between threads, and gets a task of its own only if it is
/// dropped unfinished. It yields `None` if the work panicked.
pub(crate) struct Lasting<T: 'static>(Option<(BoxFuture<'static, T>, TaskTrackerToken)>);

impl<T> Lasting<T> {
    pub fn new(tracker: &TaskTracker, work: BoxFuture<'static, T>) -> Lasting<T> {
        Lasting(Some((work, tracker.token())))
    }
}

impl<T> Future for Lasting<T> {
    type Output = Option<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<T>> {
        let Some((work, _)) = &mut self.0 else { return Poll::Ready(None) };
        let ended = ready!(AssertUnwindSafe(work).catch_unwind().poll_unpin(context));
        self.0 = None;
        Poll::Ready(ended.ok())
    }
}

impl<T> Drop for Lasting<T> {
    fn drop(&mut self) {
        if let Some((work, token)) = self.0.take() {
            token.task_tracker().spawn(work.map(drop));
        }
    }
}
