//! Tells tasks that it is time to stop.

use tokio::sync::watch;

/// Dropping it stops every task that holds its [`Stop`].
pub struct Running {
    _alive: watch::Sender<()>,
}

#[derive(Clone)]
pub struct Stop(watch::Receiver<()>);

impl Stop {
    pub fn new() -> (Running, Self) {
        let (sender, receiver) = watch::channel(());
        (Running { _alive: sender }, Self(receiver))
    }

    pub fn is_requested(&self) -> bool {
        self.0.has_changed().is_err()
    }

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
