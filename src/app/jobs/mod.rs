//! Use cases that take minutes. Each fetches what it needs by requests, computes without holding
//! the store, and stores its outcome by one last request. So a job that is cancelled leaves nothing.
//! The exception is `fetch`, which stores plans as they come, so that it can be resumed.

mod commissioning;
pub mod fetch;
mod progress;
mod training;

pub use commissioning::{Commissioned, CommissioningError, commission};
pub use progress::Progress;
pub use training::{ChoiceError, Remark, TrainedModel, TrainingChoice, TrainingError, train};
