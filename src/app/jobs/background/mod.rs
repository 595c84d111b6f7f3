//! The jobs that the node does in the background for the console.
//!
//! 1. `queueing` stores a job, and puts its files or patient ids in `input`.
//! 2. The node's task takes it from its lane in `turns`, and has `running` do the work.
//! 3. Meanwhile the `watch` counts its steps, and `turns` stores them and looks for a cancellation.
//! 4. `turns` stores the outcome, and `listing` reads it.

mod input;
mod listing;
mod queueing;
mod running;
mod turns;
mod watch;

pub use input::{new_spool, not_kept};
pub use listing::{JobList, find_job, job_ahead_of, list_jobs, open_jobs};
pub use queueing::{
    cancel_job, queue_commissioning, queue_fetch, queue_plan_files, queue_results, queue_training,
};
pub use running::{Finished, JobError, run_job};
pub use turns::{
    Lane, PROBLEMS_KEPT_DAYS, clear_up_after_last_run, end_job, forget_old_problems, keep_in_touch,
    start_next_job,
};
pub use watch::Watch;
