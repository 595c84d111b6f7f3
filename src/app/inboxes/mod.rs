//! Watched folders. Their files are only ever read, and never while a change is open, so a share
//! that hangs holds up nothing else.
//!
//! A [`Watcher`] does one round at a time:
//!
//! 1. `share` lists the files with their sizes and times. If it cannot, `outages` raises an alert.
//! 2. `watcher` picks those that are new or changed, and have then stayed the same for a while.
//! 3. `reading` and `importing` take them as `measurements import` would, without the `rows` that
//!    the inbox has brought before. An inbox of trajectory logs has `logs` in their place.
//! 4. `ledger` remembers what became of each file, and `status` shows it.

mod edits;
mod importing;
mod ledger;
mod logs;
mod outages;
mod reading;
mod rows;
mod share;
mod status;
mod watcher;

pub use outages::begin_outage;
pub use share::{Contents, Pulse, look_into};
pub use status::{InboxStatus, UnusableInInbox, statuses, unusable_files};
pub use watcher::Watcher;
