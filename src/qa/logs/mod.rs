//! Whether the machine delivered the plan, by its own account in a trajectory log.
//!
//! A log can only speak against a plan: it never clears one, and no model sees it. Whatever is
//! unknown, cut short or unmatched is "not checked", never "as planned".
//!
//! 1. `log` holds what a file says, and `planned` what the plan says.
//! 2. `matching` finds the log's plan, and each field's beam.
//! 3. `checking` makes two comparisons, each giving `errors`: what the machine meant to do against
//!    the plan (`following`), and what it did against what it meant. `exposure` gives the fluence.
//! 4. `findings` holds the errors against the `tolerances`.
//! 5. `history` joins the parts of an interrupted beam, and sums up a plan's fractions.

#[cfg(test)]
mod cases;
mod checking;
mod errors;
mod exposure;
mod findings;
mod following;
mod history;
mod log;
mod matching;
mod planned;
mod tolerances;
mod traces;

pub use checking::{FieldCheck, check_field};
pub use errors::{Errors, Spread};
pub use findings::{Comparison, Deviation, Outcome, Unchecked};
pub use following::Stretch;
pub use history::{BeamHistory, Delivery, Joined, Part, PlanDeliveries};
pub use log::{Field, Leaf, Log, Mlc, Pose, Snapshot, Stated};
pub use matching::{Candidate, Found, beam_of, find_plan, possible_patient_ids};
pub use planned::{BeamContent, PlannedBeam, Treatment};
pub use tolerances::Tolerances;
pub use traces::Traces;
