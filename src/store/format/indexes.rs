//! What is kept only to find and list other records, and can be made anew from them.

use super::declaring::tables;
use super::stock::PlanCount;
use super::terms::Term;
use crate::domain::digest::Digest;
use crate::domain::gamma::MeasurementId;
use crate::domain::plan::PlanId;
use crate::domain::time::Place;
use crate::learn::model::ModelId;
use crate::qa::clearance::Carryover;

tables! {
    /// The index for finding the audit log's entries, by term and place.
    AUDIT_TERMS: (Term, String) => () = "audit_terms";
    /// The [`Term::REVISION`] under which the indexes were made.
    TERMS_REVISION: () => u32 = "terms_revision";
    /// By view: a hash of the limits, or the doubts, under which its plans were last looked for.
    LISTED_UNDER: String => Digest = "listed_under";

    /// The ids of the alerts that nobody has acknowledged.
    OPEN_ALERTS: Digest => () = "open_alerts";
    /// The ids of the alerts that follow from a model's facts.
    MODEL_ALERTS: (ModelId, Digest) => () = "model_alerts";
    /// The plan under which each result is stored.
    RESULT_PLANS: MeasurementId => PlanId = "result_plans";
    /// By day: the plans with a result that was measured or voided then.
    RESULT_DAYS: (String, PlanId) => () = "result_days";
    /// By a hash of the heading. No count is 0.
    STOCK: Digest => PlanCount = "stock";

    /// A plan, each time that the model predicts or clears it, and each time that its results
    /// change. The clearances are all there, and the rest at least since the model's carry-overs
    /// were made.
    JOURNAL: (ModelId, Place) => PlanId = "journal";
    /// A cache; see [`Carryover::up_to_now`].
    CARRIED_TO_REVIEW: ModelId => Carryover = "carried_to_review";
    /// A cache; see [`Carryover::up_to_last_validation`].
    CARRIED_TO_VALIDATION: ModelId => Carryover = "carried_to_validation";
}
