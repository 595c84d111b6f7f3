//! A plan's QA record: what was predicted, measured and calculated, and who signed it off.
//! `docs/records.md` explains the same rules to users.
//!
//! A [`QaRecord`] holds the evidence, and its [`Finding`] says what that amounts to. A signed
//! record never changes: [`LatestFacts`] tells when a later fact has outdated it.

mod content;
mod dose_check;
mod finding;
mod outdating;

pub use content::{
    ApprovalStatus, BeamLine, Particulars, Prescription, QaRecord, Rating, RecordedResult,
};
pub use dose_check::{DoseCheck, DoseOutcome, UNEXPLAINED_PERCENT, parse_dose_difference};
pub use finding::{Evidence, Finding};
pub use outdating::{LatestFacts, Outdated, Outdating, Seen};
