//! Keeps a sweep or an erasure apart from all who have a file in hand that no record names yet.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, TryLockError};
use std::thread;
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(1);
/// How long a newcomer gives way to a waiting sweep. It cannot be for ever: the newcomer may be what
/// the sweep is waiting for, as when it holds the lock already.
const GIVING_WAY: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(super) struct AddingFiles {
    lock: RwLock<()>,
    waiting_to_be_alone: AtomicUsize,
}

impl AddingFiles {
    pub fn shared(&self) -> RwLockReadGuard<'_, ()> {
        let started = Instant::now();
        while self.waiting_to_be_alone.load(Ordering::SeqCst) > 0 && started.elapsed() < GIVING_WAY
        {
            thread::sleep(POLL);
        }
        self.lock.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn alone(&self) -> RwLockWriteGuard<'_, ()> {
        self.waiting_to_be_alone.fetch_add(1, Ordering::SeqCst);
        let guard = loop {
            match self.lock.try_write() {
                Ok(guard) => break guard,
                Err(TryLockError::Poisoned(poisoned)) => break poisoned.into_inner(),
                Err(TryLockError::WouldBlock) => thread::sleep(POLL),
            }
        };
        self.waiting_to_be_alone.fetch_sub(1, Ordering::SeqCst);
        guard
    }
}
