//! Tells tasks that it is time to stop.

use tokio::sync::watch;

/// Dropping it stops every task that holds its [`Stop`].
pub struct Running {
    _alive: watch::Sender<()>,
}

/// A task's way to learn that it should stop.
#[derive(Clone)]
pub struct Stop(watch::Receiver<()>);

impl Stop {
    pub fn new() -> (Running, Self) {
        let (sender, receiver) = watch::channel(());
        (Running { _alive: sender }, Self(receiver))
    }

    pub fn is_requested(&self) -> bool {
        // Nothing is ever sent. The channel only closes, when `Running` is dropped.
        self.0.has_changed().is_err()
    }

    /// Waits until a stop is requested.
    pub async fn requested(&self) {
        let _ = self.0.clone().changed().await;
    }

    /// None if the stop came first, in which case `work` is dropped.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.requested() => None,
            done = work => Some(done),
        }
    }
}
