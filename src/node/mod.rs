//! The running node. [`Node`] starts, supervises and stops these tasks:
//!
//! | File | Its task |
//! |---|---|
//! | `reception` | takes plans from the DICOM listener, and queues them |
//! | `assessing` | assesses the queued plans, and queues their reports |
//! | `sending` | delivers each destination's reports |
//! | `watching` | imports the results that are saved in the inboxes |
//! | `jobs` | runs what was started in the console and takes minutes, such as training |
//! | `announcing` | passes alerts to the alert command |
//! | `routine` | does the daily check and the housekeeping |
//! | `reloading` | follows the settings file |
//! | `soundness` | stops the node if the store fails |
//!
//! The tasks pass work to each other only through the store, so a crash loses none of it.
//! While no node runs, `stand_in` listens for a command that fetches plans.

mod announcing;
mod assessing;
mod jobs;
mod reception;
mod reloading;
mod routine;
mod sending;
mod soundness;
mod stand_in;
mod supervisor;
mod watching;
mod work;

pub use stand_in::StandIn;
pub use supervisor::{Node, NodeError};
