//! A plan's QA record: gathering it, freezing it at a sign-off, and taking it back when a later
//! fact outdates it. And the independent dose calculation, which only a record shows.
//!
//! Writing a plan that has a record notes it as due for another look. That look is taken before
//! anything goes to a destination, and by the node's housekeeping. Whoever reads a record does not
//! wait for it: the same rule is applied on the spot.

mod addressing;
mod dose_checks;
mod doubts;
mod gathering;
mod issuing;
mod reviewing;
mod showing;

pub(in crate::app) use addressing::{asks_for_record, deliveries_of_record};
pub use dose_checks::RecordDoseCheck;
pub(in crate::app) use doubts::note_doubted_records;
pub(in crate::app) use issuing::{
    has_standing_record, issued_records, note_if_outdated, note_outdated_records, signed_report,
};
pub use reviewing::{ReviewPlan, ReviewSeenPlan};
pub(in crate::app) use showing::document_of_issue;
pub use showing::{RecordDetails, ShowRecord, SignedRecord};
