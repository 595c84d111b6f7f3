//! Talks to other systems: receives and fetches plans, and sends reports.
//!
//! - `listener` listens for DICOM associations, and `sender` opens them.
//! - Both are built on `negotiation` (who may connect, and what may be sent), `fragments` (messages
//!   to PDUs and back) and `link` (PDUs over TCP or TLS).
//! - `query` asks an archive for its plans.
//! - `destinations` delivers reports: by DICOM, to a folder, or to ARIA.

pub mod destinations;
mod fragments;
mod link;
pub mod listener;
mod negotiation;
pub mod query;
pub mod sender;
