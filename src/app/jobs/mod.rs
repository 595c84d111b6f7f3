//! Use cases that take minutes. Each fetches what it needs by requests, computes without holding
//! the store, and stores its outcome by one last request. So a job that is cancelled leaves nothing.
//! The exceptions are `fetch` and `plan_files`, which store plans as they come, so that they can be
//! resumed.
//!
//! A command calls one directly. The console queues it in `background`, for the node to run.

mod background;
mod commissioning;
pub mod fetch;
mod pacing;
mod plan_files;
mod progress;
mod training;

pub use background::{
    Finished, JobError, JobList, Lane, PROBLEMS_KEPT_DAYS, Watch, cancel_job,
    clear_up_after_last_run, end_job, find_job, forget_old_problems, job_ahead_of, keep_in_touch,
    list_jobs, new_spool, not_kept, open_jobs, queue_commissioning, queue_fetch, queue_plan_files,
    queue_results, queue_training, run_job, start_next_job,
};
pub use commissioning::{Commissioned, CommissioningError, commission};
pub use plan_files::{ImportHalt, PlanTally, PlansImported, read_file_if_plan};
pub use progress::Progress;
pub use training::{ChoiceError, Remark, TrainedModel, TrainingError, train};

pub use crate::learn::train::TrainingChoice;
