//! Running the node: its settings file, its accounts, its state, housekeeping and backups.

pub mod audit_log;
mod backup;
mod node;
mod reloading;
pub mod users;

pub use backup::{TakeInventory, TakeSnapshot};
pub use node::{NodeState, NodeStatus, keep_house};
pub use reloading::{follow_settings, follow_settings_for_a_command, wait_for_whole_settings};
