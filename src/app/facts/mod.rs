//! Loading the facts that the rules work on. Nothing here writes.

mod basis;
mod deliveries;
mod matching;
mod model;
mod outlook;
mod plan;
mod state;

pub(in crate::app) use basis::{basis_of, latest_order, latest_order_in};
pub(in crate::app) use deliveries::{
    delivery, failed_deliveries, is_of_current_report, pending_deliveries, report_of,
};
pub(in crate::app) use matching::{
    awaited_patient, awaited_uid, known_plan, matcher_for_entries, matcher_for_rows,
    plans_for_rows, plans_named_by, waiting_failures, waiting_for, waiting_that_might_fail,
};
pub(in crate::app) use model::{ModelFacts, clearances_in_doubt, own_summary};
pub(in crate::app) use outlook::{Outlook, StoredModel};
pub use plan::{assessed_revisions, stored_plan};
pub(in crate::app) use plan::{assessment_in, current_plan, is_superseded};
pub(in crate::app) use state::{doubt_in, doubt_on, plan_facts, state_of};
