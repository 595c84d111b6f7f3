//! Measured results: entering them by hand or from sheets, keeping those that wait, and voiding.

mod add;
mod assigning;
mod earlier;
mod entering;
mod likely_plans;
mod list;
mod parts;
mod pdf;
mod remarks;
mod several_files;
mod sheets;
mod unattended;
mod verification;
mod voids;
mod waiting;
mod waiting_list;

pub use super::consequences::preview::{Consequences, ModelOnMachine, rehearse};
pub use add::AddMeasurements;
pub use assigning::{AssignWaiting, DiscardWaiting};
pub use earlier::FindEarlierRows;
pub use entering::{Added, Entered, Source};
pub use likely_plans::{LikelyPlan, LikelyPlans};
pub use list::{ListMeasurements, MeasurementSummary};
pub use parts::{JointNews, NamedSheet, Part};
pub use pdf::FetchResultPdf;
pub use several_files::SeveralFiles;
pub use sheets::{FetchMappings, ImportSheet};
pub use voids::{RestoreMeasurement, VoidMeasurement};
pub(in crate::app) use waiting::match_waiting_before_assessing;
pub use waiting::{ListWaiting, MatchWaiting};
pub(in crate::app) use waiting_list::settle as settle_waiting;
