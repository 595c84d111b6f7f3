//! Counts a running job's steps, cancels it, and keeps it out of reception's way.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::app::jobs::progress::Progress;
use crate::learn::train::Cancelled;
use crate::store::format::background::Steps;
use crate::system::platform;

#[derive(Default)]
pub struct Watch {
    steps_done: AtomicUsize,
    steps_in_all: AtomicUsize,
    is_cancelled: AtomicBool,
    /// Made when the job first computes. None if the system gives no threads.
    pool: OnceLock<Option<ThreadPool>>,
}

impl Watch {
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }

    pub(super) fn steps(&self) -> Steps {
        let in_all = self.steps_in_all.load(Relaxed);
        let done = self.steps_done.load(Relaxed).min(in_all);
        Steps { done, in_all }
    }
}

impl Progress for Watch {
    fn start(&self, steps: usize) {
        self.steps_in_all.store(steps, Relaxed);
    }

    fn step(&self) -> Result<(), Cancelled> {
        self.steps_done.fetch_add(1, Relaxed);
        self.go_on()
    }

    fn go_on(&self) -> Result<(), Cancelled> {
        if self.is_cancelled.load(Relaxed) {
            return Err(Cancelled);
        }
        Ok(())
    }

    fn finish(&self) {}

    fn pool(&self) -> Option<&ThreadPool> {
        self.pool.get_or_init(low_priority_pool).as_ref()
    }
}

/// It leaves one core free, since not every system takes a core from a thread of low priority at
/// once, and receiving a plan takes only milliseconds.
fn low_priority_pool() -> Option<ThreadPool> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    ThreadPoolBuilder::new()
        .num_threads((cores - 1).max(1))
        .thread_name(|number| format!("job-{number}"))
        .start_handler(|_| platform::run_only_when_idle())
        .build()
        .ok()
}
