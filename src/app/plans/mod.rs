//! Plans: receiving and importing them, finding and showing them, and a physicist's word on them.

pub mod compare;
mod import;
mod intake;
mod list;
mod preparing;
mod review;
mod show;
mod situation;
mod summary;
mod worklist;

pub use import::{ImportPlans, Imported};
pub(in crate::app) use import::{add_to_history, machine_to_learn_for, why_unreadable};
pub(in crate::app) use intake::check_room_to_receive;
pub use intake::{
    assess_next, check_room_for, gives_way_to_reception, note_end_of_association, receive,
    spare_bytes,
};
pub use list::ListPlans;
pub use review::{Reassess, Reassessed, ReviewPlan};
pub use show::{AssessFile, FetchObject, PlanDetails, ShowPlan};
pub use situation::Situation;
pub use summary::{DeliverySummary, Finding, PlanSummary, Status};
pub use worklist::{
    CountWork, ListUnknownMachines, MOST_COUNTED, PAGE_PLANS, RECENT, Worklist, WorklistPage,
    Workload,
};
