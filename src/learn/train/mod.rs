//! From measured plans to a calibrated model. Nothing is fitted, tuned or chosen on test rows.
//!
//! `training` holds the steps from a [`History`] and a [`TrainingRequest`] to a model. They are:
//! - [`splits`]: set the newest plans aside as a test, and divide the rest into folds;
//! - `tuning` and `cross_validation`: choose the learners and their settings;
//! - `calibration`: set thresholds and lower bounds. `calibrated` joins this step with the last;
//! - `scope` and [`dependence`]: say which plans the model covers, and how it uses each metric.
//!
//! Beside them, [`limits`] finds stricter limits for a clinic with few failures, [`needs`] says
//! what a short history lacks, and [`evaluate`] cross-validates a recipe. [`site_table`] is what
//! clinics share, and [`compare`] tests the ways to learn from that.

mod calibrated;
mod calibration;
pub mod compare;
mod cross_validation;
pub mod dependence;
mod error;
pub mod evaluate;
mod history;
pub mod limits;
pub mod needs;
mod progress;
mod request;
mod scope;
pub mod site_table;
pub mod splits;
mod training;
mod tuning;

pub use calibrated::{Calibrated, check_enough, ticks};
pub use calibration::FEWEST_FAILURES;
pub use error::TrainError;
pub use history::{Case, History, PastVoid, Rate};
pub use progress::{Cancelled, Tick};
pub use request::{TrainingChoice, TrainingRequest};
pub use scope::setup_traits_of;
pub use training::{FEWEST_PLANS, Trained, train};
