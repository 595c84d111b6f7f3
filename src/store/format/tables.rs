//! Every table. Backups and `verify` go through this list, so a new table needs no more than a
//! line here, and its fate in `erasure/fates.rs`.

use chrono::NaiveDate;

use super::accounts::{AuditEntry, User, UserKey};
use super::alerts::Alert;
use super::declaring::{NamedObject, TableVisitor, tables};
use super::deliveries::{Delivery, DeliveryKey, OutboxKey};
use super::fetching::{Asked, FetchedCopy};
use super::inboxes::{Outage, SeenFile, SeenRow, UnusableFile};
use super::models::{Clearance, DecisionKey, ModelRecord, TakenSettings};
use super::plans::{Job, Order, PlanRecord};
use super::results::{MeasurementRecord, Settled, WaitingResult};
use super::terms::Term;
use super::{background, complexity, erasure, indexes, logs, qa_records};
use crate::domain::digest::Digest;
use crate::domain::gamma::MeasurementId;
use crate::domain::plan::PlanId;
use crate::domain::time::{Moment, Place};
use crate::formats::sheets::Mapping;
use crate::learn::model::ModelId;
use crate::qa::clearance::{Act, Decision, Frozen, Summary};

/// The number of the format that this version writes.
pub const FORMAT: u32 = 3;

pub fn visit_every_table<V: TableVisitor>(visitor: &mut V) -> Result<(), V::Error> {
    visit_tables(visitor)?;
    background::visit_tables(visitor)?;
    complexity::visit_tables(visitor)?;
    erasure::visit_tables(visitor)?;
    indexes::visit_tables(visitor)?;
    logs::visit_tables(visitor)?;
    qa_records::visit_tables(visitor)?;
    Ok(())
}

tables! {
    // Plans

    /// The plans that are received and not yet assessed.
    JOBS: Place => Job = "jobs" naming objects_of_job;
    PLANS: PlanId => PlanRecord = "plans" naming objects_of_plan;
    /// By lineage: the revision that was last reported.
    CURRENT: Digest => PlanId = "current";
    /// By [`PlanRecord::label_key`]: the plan that the next with this patient and label replaces.
    LABELS: Digest => PlanId = "labels";
    /// By [`PlanRecord::kin_and_replans`]: the latest order to measure. Nothing lifts one. An erasure
    /// may leave one under the [`PlanRecord::patient_key`] too.
    ORDERS: Digest => Order = "orders";
    /// By [`PlanRecord::kin_and_replans`]: the draw for the random sample.
    DRAWS: Digest => f64 = "draws";
    /// The index for finding plans, by term and [`PlanRecord::order`].
    TERMS: (Term, String) => PlanId = "terms";

    // Fetching from archives

    /// By [`Asked::key`]: the plans that an archive may be about to send.
    ASKED: Digest => Asked = "asked";
    /// What archives have sent, until it is settled as history or as an export.
    FETCHED: Place => FetchedCopy = "fetched" naming objects_of_copy;
    /// By [`Asked::key`]: the dates of plans that were moved and lay outside the period, so that
    /// they need not be moved again.
    PASSED_OVER: Digest => NaiveDate = "passed_over";
    /// By an archive's name: when it last named us as the originator of a plan that it sent.
    NAMES_ORIGINATOR: String => Moment = "names_originator";

    // Results

    MEASUREMENTS: (PlanId, MeasurementId) => MeasurementRecord = "measurements" naming objects_of_result;
    /// By [`PlanRecord::kin`] or [`PlanRecord::patient_key`]: the plans that have had a result.
    MEASURED_KIN: (Digest, PlanId) => PlanId = "measured_kin";
    /// The plans with a new result or order whose consequences have yet to be drawn.
    CONSEQUENCES_DUE: Place => PlanId = "unfollowed";
    WAITING: Digest => WaitingResult = "waiting" naming objects_of_waiting;
    /// The waiting results' ids, by each of their [`WaitingResult::awaits`].
    AWAITED: (Digest, Digest) => Digest = "awaited";
    /// What became of a result that waited, so that its sheet does not bring it back.
    SETTLED: Digest => Settled = "settled";
    /// What users have said of a sheet's columns, by [`Mapping::header_key`].
    MAPPINGS: Digest => Mapping = "mappings";

    // Inboxes. Each key starts with a hash of the inbox's path.

    /// By a hash of the file's path.
    INBOX_FILES: (Digest, Digest) => SeenFile = "inbox_files";
    UNUSABLE_FILES: (Digest, Digest) => UnusableFile = "unusable_files";
    /// By a hash of what the row states.
    INBOX_ROWS: (Digest, Digest) => SeenRow = "inbox_rows";
    /// By a sheet's file: the hashes of its rows when it was last read.
    INBOX_SHEETS: (Digest, Digest) => Vec<Digest> = "inbox_sheets";
    INBOX_OUTAGES: Digest => Outage = "inbox_outages";

    // Models

    MODELS: ModelId => ModelRecord = "models" naming objects_of_model;
    /// Each model's first prediction of each plan.
    PREDICTIONS: (ModelId, PlanId) => Frozen = "predictions";
    /// When the model last cleared the plan.
    CLEARANCES: (ModelId, PlanId) => Clearance = "clearances";
    /// It is only ever appended to, but an erasure blanks names in it.
    DECISIONS: DecisionKey => Decision = "decisions" naming objects_of_decision;
    /// A cache: whatever changes a model's facts removes its summary in the same change.
    SUMMARIES: ModelId => Summary = "summaries";
    TAKEN_SETTINGS: () => TakenSettings = "taken_settings";

    // Deliveries

    DELIVERIES: DeliveryKey => Delivery = "deliveries" naming objects_of_delivery;
    /// The pending deliveries, by destination and place in its queue.
    OUTBOX: OutboxKey => DeliveryKey = "outbox";
    /// The deliveries that were refused.
    FAILED: DeliveryKey => DeliveryKey = "failed";
    /// By the name of a destination that has left the settings: the one that took over its queue.
    MOVED_DESTINATIONS: String => String = "moved_destinations";
    /// By path: when a destination's folder was first used. From then on it is never made again.
    USED_FOLDERS: String => Moment = "used_folders";

    // Alerts, the audit log and accounts

    /// An alert's id follows from its cause, so that no cause is raised twice.
    ALERTS: Digest => Alert = "alerts";
    /// The alerts for which the alert command has yet to succeed.
    UNANNOUNCED: Place => Alert = "unannounced";
    /// It is only ever appended to, but an erasure blanks names in it.
    AUDIT: Place => AuditEntry = "audit";
    /// The audit log's places, by the id of the plan or model that each entry is about.
    AUDIT_KEYS: (Digest, Place) => String = "audit_keys";
    USERS: UserKey => User = "users";
}

fn named(object: Digest, what: String) -> NamedObject {
    NamedObject { object, what }
}

fn objects_of_job(job: &Job) -> Vec<NamedObject> {
    vec![named(job.object, "a queued plan".into())]
}

fn objects_of_copy(copy: &FetchedCopy) -> Vec<NamedObject> {
    match copy.object {
        Some(object) => vec![named(object, "a fetched plan".into())],
        None => Vec::new(),
    }
}

fn objects_of_plan(plan: &PlanRecord) -> Vec<NamedObject> {
    let id = plan.id.short();
    let mut objects = vec![named(plan.object, format!("plan {id}"))];
    for report in &plan.reports {
        objects.push(named(report.object, format!("plan {id}")));
        objects.push(named(
            report.assessment,
            format!("an assessment of plan {id}"),
        ));
    }
    objects
}

fn objects_of_result(result: &MeasurementRecord) -> Vec<NamedObject> {
    let what = || format!("the QA report of result {}", result.id.short());
    Vec::from_iter(result.pdf.map(|pdf| named(pdf, what())))
}

fn objects_of_waiting(waiting: &WaitingResult) -> Vec<NamedObject> {
    let what = || format!("the QA report of waiting result {}", waiting.id.short());
    Vec::from_iter(waiting.row.pdf.map(|pdf| named(pdf, what())))
}

fn objects_of_model(model: &ModelRecord) -> Vec<NamedObject> {
    vec![named(model.id.0, format!("model {}", model.id.short()))]
}

fn objects_of_decision(decision: &Decision) -> Vec<NamedObject> {
    let (what, page) = match &decision.act {
        Act::Commissioned { approval, .. } => ("the commissioning", Some(approval.page)),
        Act::Checked(check) => ("a check", check.page),
        _ => return Vec::new(),
    };
    let Some(page) = page else {
        return Vec::new();
    };
    let model = decision
        .model
        .map(|model| model.short())
        .unwrap_or_default();
    let what = format!("{what} of model {model}");
    vec![named(page.evidence, what.clone()), named(page.report, what)]
}

fn objects_of_delivery(delivery: &Delivery) -> Vec<NamedObject> {
    match delivery.object {
        Some(object) => vec![named(
            object,
            format!("a report of plan {}", delivery.plan.short()),
        )],
        None => Vec::new(),
    }
}
