//! Alerts: raising them, passing them to the alert command, and acknowledging them.
//!
//! An alert is stored with its text, since it leaves by mail and is read long afterwards. All those
//! texts stand in `catalogue`.

pub mod advice;
mod announcing;
pub(in crate::app) mod catalogue;
mod disk;
pub(in crate::app) mod logs;
mod open;
pub(in crate::app) mod qa_records;
mod raising;
pub(in crate::app) mod retention;

pub use announcing::{TestAlert, announce_alerts, count_unannounced, run_alert_command};
pub(in crate::app) use disk::check_disk;
pub use open::{Acknowledge, open_alerts};
pub(in crate::app) use raising::{raise, raise_unless_open};
