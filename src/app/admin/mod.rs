//! Running the node: its settings file, its accounts, its state, housekeeping and backups.

pub mod audit_log;
mod backup;
pub mod first_admin;
mod node;
pub mod queues;
mod reloading;
pub mod settings;
pub mod users;

pub use backup::{TakeInventory, TakeSnapshot};
pub use node::{BeginDownload, NodeOverview, NodeState, NodeStatus, Overview, keep_house};
pub use reloading::{follow_settings, follow_settings_for_a_command, wait_for_whole_settings};
