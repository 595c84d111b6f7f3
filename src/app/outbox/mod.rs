//! Each destination's queue of reports and QA records: what goes next, what came of it, and sending again.

mod batches;
mod contents;
mod folders;
mod moving;
mod order;
mod outcomes;
mod parcels;
pub mod rendering;
mod resending;
mod resending_records;
mod stuck;

pub use batches::render_ahead;
pub use folders::WasFolderUsed;
pub use moving::{DropQueue, ListUndelivered, MoveQueue};
pub use order::{SUSPECT_REPORT_DELAY, next_is_untried};
pub use outcomes::record_outcome;
pub use parcels::next_parcel;
pub use resending::Resend;
pub use resending_records::ResendRecord;
pub(in crate::app) use stuck::alert_on_stuck_deliveries;
