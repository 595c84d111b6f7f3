//! Plans, their results and their predictions.

use serde::Deserialize;

use super::places::Places;
use crate::domain::clinic::Clinic;
use crate::domain::gamma::Subject;
use crate::domain::names::MachineName;
use crate::domain::plan::{PlanId, PlanningSystem};
use crate::domain::time::{Moment, Place, Stamp};
use crate::learn::model::ModelId;
use crate::qa::clearance::{Frozen, Limits};
use crate::qa::verdict::Verdict;
use crate::store::error::Result;
use crate::store::format::{
    CLEARANCES, CONSEQUENCES_DUE, Clearance, DRAWS, LABELS, MEASURED_KIN, MEASUREMENTS, MODELS,
    ORDERS, PLANS, PREDICTIONS, PlanRecord, Table,
};
use crate::store::{Change, Store};

/// So that memory does not grow with the store.
const PLANS_PER_CHANGE: usize = 500;

const OLD_FROZEN: Table<(ModelId, PlanId), OldFrozen> = Table::new("frozen");
const OLD_CLEARED: Table<(ModelId, PlanId), Moment> = Table::new("cleared");

#[derive(Deserialize)]
struct OldFrozen {
    at: Moment,
    rates: Vec<(Subject, f64, f64)>,
    flagged: bool,
    unfamiliar: bool,
    machine: MachineName,
    planning_system: PlanningSystem,
}

/// The part of a stored assessment that is needed here.
#[derive(Deserialize)]
struct Assessed {
    basis: AssessedUnder,
}

#[derive(Deserialize)]
struct AssessedUnder {
    clinic: Clinic,
}

pub fn migrate(store: &Store, places: &Places) -> Result<()> {
    let models: Vec<ModelId> = store.all(MODELS)?.iter().map(|record| record.id).collect();
    let mut change = store.change();
    for entry in store.entries(ORDERS) {
        let (kin, mut order) = entry?;
        if order.place == Place::default() {
            order.place = places.stamp(order.signature.at).place;
            change.put(ORDERS, kin, &order)?;
        }
    }
    for (count, entry) in (1..).zip(store.entries(PLANS)) {
        let (_, mut record) = entry?;
        migrate_record(store, &mut change, &mut record, places)?;
        migrate_results(store, &mut change, &record, places)?;
        for &model in &models {
            migrate_prediction(store, &mut change, &record, model, places)?;
        }
        if count % PLANS_PER_CHANGE == 0 {
            change.commit()?;
            change = store.change();
        }
    }
    change.commit()
}

fn migrate_record(
    store: &Store,
    change: &mut Change,
    record: &mut PlanRecord,
    places: &Places,
) -> Result<()> {
    if let Some(review) = &mut record.review {
        review.place = places.stamp(review.signature.at).place;
        review.report = record
            .reports
            .iter()
            .filter(|report| report.issue.at <= review.signature.at)
            .count();
    }
    // As format 2 indexed it. Where the rules now say otherwise, following the plan up
    // mends that.
    let is_signed_off = record
        .current_review()
        .is_some_and(|review| !review.orders_measurement);
    let is_asked_for = record
        .reports
        .last()
        .is_some_and(|report| report.verdict != Verdict::LowRisk);
    record.awaits_measurement = is_asked_for
        && !(record.measured || record.superseded || record.verification || is_signed_off);
    if let Some(order) = change.get(ORDERS, record.lineage)? {
        if let Some(key) = record.label_key() {
            change.put(ORDERS, key, &order)?;
        }
        if record.measured {
            change.push(CONSEQUENCES_DUE, &record.id)?;
        }
    }
    if !record.reports.is_empty() {
        keep_draw(store, change, record)?;
        keep_label(change, record)?;
    }
    change.put(PLANS, record.id, record)
}

fn keep_draw(store: &Store, change: &mut Change, record: &PlanRecord) -> Result<()> {
    let draw = store.installation.first_draw(record.lineage);
    for kin in record.kin_and_replans() {
        if change.get(DRAWS, kin)?.is_none_or(|other| draw < other) {
            change.put(DRAWS, kin, &draw)?;
        }
    }
    Ok(())
}

/// Of several current plans with one patient and label, the newest is the one that a replan will
/// replace.
fn keep_label(change: &mut Change, record: &PlanRecord) -> Result<()> {
    let Some(key) = record.label_key().filter(|_| !record.superseded) else {
        return Ok(());
    };
    let other = match change.get(LABELS, key)? {
        Some(id) => change.get(PLANS, id)?,
        None => None,
    };
    if other.is_none_or(|other| other.order < record.order) {
        change.put(LABELS, key, &record.id)?;
    }
    Ok(())
}

/// The settings under which the plan was assessed at that time, or else first.
/// None if that cannot be read.
fn clinic_at(store: &Store, record: &PlanRecord, at: Moment) -> Option<Clinic> {
    let report = record
        .reports
        .iter()
        .rfind(|report| report.issue.at <= at)
        .or(record.reports.first())?;
    store
        .objects
        .get_json::<Assessed>(report.assessment)
        .ok()
        .map(|assessed| assessed.basis.clinic)
}

fn migrate_results(
    store: &Store,
    change: &mut Change,
    record: &PlanRecord,
    places: &Places,
) -> Result<()> {
    let results = store.results_of(record.id)?;
    let Some(first) = results.first() else {
        return Ok(());
    };
    let clinic = clinic_at(store, record, first.recorded_at);
    if let Some(patient) = record.patient_key() {
        change.put(MEASURED_KIN, (patient, record.id), &record.id)?;
    }
    if !record.reports.is_empty() && results.iter().any(|result| result.voided.is_some()) {
        change.push(CONSEQUENCES_DUE, &record.id)?;
    }
    for mut result in results {
        if let (Some(clinic), Some(machine)) = (&clinic, &record.machine) {
            let action =
                clinic.limit_to_judge(clinic.machine_name(machine), &result.measurement.criterion);
            result.limits = Limits {
                action,
                model: None,
            };
        }
        if let Some(void) = &mut result.voided {
            void.place = places.stamp(void.signature.at).place;
            void.beams = record.beam_numbers().collect();
        }
        change.put(MEASUREMENTS, result.key(), &result)?;
    }
    Ok(())
}

fn migrate_prediction(
    store: &Store,
    change: &mut Change,
    record: &PlanRecord,
    model: ModelId,
    places: &Places,
) -> Result<()> {
    let key = (model, record.id);
    // A plan that came only once has the place of its first report, however wrong the clock was.
    let stamp = |at: Moment| match record.reports.first() {
        Some(first) if first.issue.at == at && record.received_at <= at => Stamp {
            place: Place::of_key(&record.order),
            at,
        },
        _ => places.stamp(at),
    };
    if let Some(old) = store.get(OLD_FROZEN, key)? {
        let clinic = clinic_at(store, record, old.at);
        let frozen = Frozen {
            plan: record.id,
            stamp: stamp(old.at),
            rates: old.rates,
            flagged: old.flagged,
            unfamiliar: old.unfamiliar,
            apertures: None,
            name_in_plan: record.machine.as_ref().unwrap_or(&old.machine).clone(),
            planning_system: old.planning_system,
            criteria: clinic
                .iter()
                .flat_map(|clinic| clinic.criteria_for(&old.machine))
                .cloned()
                .collect(),
            machine: old.machine,
            selection: record.selection,
            flagged_for_devices: Vec::new(),
        };
        change.put(PREDICTIONS, key, &frozen)?;
        change.remove(OLD_FROZEN, key);
    }
    if let Some(at) = store.get(OLD_CLEARED, key)? {
        change.put(
            CLEARANCES,
            key,
            &Clearance {
                machine: record.name_in_plan(),
                stamp: stamp(at),
            },
        )?;
        change.remove(OLD_CLEARED, key);
    }
    Ok(())
}
