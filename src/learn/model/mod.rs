//! Trained models. A model is immutable, and named by the hash of its file.
//!
//! - `file`: the [`Model`], and its form on disk.
//! - `card`: what it was trained on, what it predicts, and its thresholds.
//! - `predictor`: from metrics to passing rates, with the learners `aclr`, `forest` and `ridge`.
//!   `design` names a learner and its settings.
//! - `familiarity`: whether a plan is enough like the training plans to trust a prediction.
//! - `head_start` and `msvcgan`: learning from other clinics' measurements.
//! - `samples`, `root`, `scaler`, `layers` and `floats`: parts that the learners share.
//!
//! Three words recur. A *feature* is a metric that a model takes in. A *target* is a gamma
//! criterion that it predicts. A *root* is a gamma passing rate (GPR) as sqrt(100 - GPR).

mod aclr;
mod card;
mod design;
mod familiarity;
mod file;
mod floats;
mod forest;
mod head_start;
mod layers;
mod msvcgan;
mod predictor;
mod ridge;
mod root;
mod samples;
mod scaler;

pub use card::{
    Baseline, Calibration, Feature, FrozenMachine, Goal, Kind, Level, ModelCard, Period, Recipe,
    Scope, Spread, Target,
};
pub use design::{Design, ForestDesign, Method};
pub use familiarity::{Familiarity, Unfamiliar};
pub use file::{MAX_FILE_BYTES, Model, ModelFileError, ModelId};
pub use head_start::{HeadStart, OtherSites};
pub use predictor::Predictor;
pub use root::{from_root, to_root};
pub use samples::{Fold, Row, Samples};
