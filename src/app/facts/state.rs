//! The facts from which a plan's state follows.

use super::basis::latest_order;
use super::outlook::Outlook;
use crate::app::base::Result;
use crate::domain::time::Place;
use crate::learn::model::ModelId;
use crate::qa::clearance::Attempt;
use crate::qa::clearance::plan_state::{Demand, PlanFacts, PlanState};
use crate::qa::verdict::Verdict;
use crate::store::format::{CLEARANCES, Clearance, Order, PlanRecord};
use crate::store::{Change, Records};

pub fn state_of(records: &Records, outlook: &Outlook, record: &PlanRecord) -> Result<PlanState> {
    let attempts = outlook.attempts(records, record)?;
    let order = latest_order(records, record)?;
    let doubted = doubt_on(records, outlook, record)?;
    Ok(plan_facts(outlook, record, &attempts, order.as_ref(), doubted).state())
}

/// When doubt was last cast on a model that cleared the plan.
pub fn doubt_on(
    records: &Records,
    outlook: &Outlook,
    record: &PlanRecord,
) -> Result<Option<Place>> {
    latest_doubt(outlook, record, |model| {
        Ok(records.get(CLEARANCES, (model, record.id))?)
    })
}

/// As [`doubt_on`], but it sees a clearance that this change has made.
pub fn doubt_in(change: &Change, outlook: &Outlook, record: &PlanRecord) -> Result<Option<Place>> {
    latest_doubt(outlook, record, |model| {
        Ok(change.get(CLEARANCES, (model, record.id))?)
    })
}

fn latest_doubt(
    outlook: &Outlook,
    record: &PlanRecord,
    clearance_by: impl Fn(ModelId) -> Result<Option<Clearance>>,
) -> Result<Option<Place>> {
    if record.verdict() != Some(Verdict::LowRisk) {
        return Ok(None);
    }
    let mut latest = None;
    for model in &outlook.models {
        if let Some(clearance) = clearance_by(model.record.id)?
            && let Some(hold) = model
                .summary
                .doubt(&clearance.machine, clearance.stamp.place)
        {
            latest = latest.max(Some(hold.since.place));
        }
    }
    Ok(latest)
}

pub fn plan_facts<'a>(
    outlook: &Outlook,
    record: &PlanRecord,
    attempts: &'a [Attempt],
    order: Option<&Order>,
    doubted: Option<Place>,
) -> PlanFacts<'a> {
    let demand = demand_of(record);
    // An order asks nothing of a plan that is not going to be treated.
    let order = order.filter(|_| demand != Demand::Nothing);
    let sign_off = record
        .current_review()
        .filter(|review| !review.orders_measurement);
    PlanFacts {
        demand,
        beams: record.beam_numbers().collect(),
        attempts,
        highest_limit: outlook.highest_limit(&record.name_in_plan()),
        ordered: order.map(|order| order.place),
        signed_off: sign_off.map(|review| review.place),
        doubted,
    }
}

fn demand_of(record: &PlanRecord) -> Demand {
    if record.superseded || record.verification {
        return Demand::Nothing;
    }
    match record.verdict() {
        None => Demand::Nothing,
        Some(Verdict::LowRisk) => Demand::NoMeasurement,
        Some(Verdict::Measure | Verdict::NotAssessed) => Demand::Measurement,
    }
}
