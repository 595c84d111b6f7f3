//! Watching a job, and cancelling it.

use rayon::ThreadPool;

use crate::learn::train::Cancelled;

/// What a job tells whoever waits for it: a terminal's progress bar, or a page of the console.
pub trait Progress: Sync {
    /// The computing starts, and will take so many steps.
    fn start(&self, steps: usize);

    /// One more step is done, on any thread. An error cancels the job.
    fn step(&self) -> Result<(), Cancelled>;

    /// Asked between steps by a job that waits for another system. An error cancels the job.
    fn go_on(&self) -> Result<(), Cancelled> {
        Ok(())
    }

    /// The computing has ended, in whatever way.
    fn finish(&self);

    /// The threads to compute on, if they are not to be all of the process's own.
    fn pool(&self) -> Option<&ThreadPool> {
        None
    }
}

/// Does work that takes the processor for long. It must not write to the store: on a thread of low
/// priority, it would hold the store's locks for longer, and sled's new threads would inherit that
/// priority.
pub(super) fn compute<T: Send>(progress: &dyn Progress, work: impl FnOnce() -> T + Send) -> T {
    match progress.pool() {
        Some(pool) => pool.install(work),
        None => work(),
    }
}
