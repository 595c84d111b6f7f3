//! How far each machine and QA device is on its way to a model. It reads counts and no plan,
//! so it is quick.
//!
//! `counts` has what is stored, `waiting` what has no plan yet, and `steps` what to do next.
//! `checklist` says the same for the installation as a whole.

mod checklist;
mod counts;
mod request;
mod steps;
mod waiting;

pub use checklist::{SetupStep, checklist, is_setup_unfinished};
pub use counts::CriterionCount;
pub use request::{MachineHistory, Survey, SurveyHistory};
pub use steps::{ModelOnMachine, Step};
pub use waiting::{WaitingCause, WaitingGroup};
