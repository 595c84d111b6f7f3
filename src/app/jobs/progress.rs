//! Watching a job, and cancelling it.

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
}
