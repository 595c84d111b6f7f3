//! What a plan's page showed of its results. A form from that page acts only while it is still so.

use chrono::NaiveTime;
use serde::Serialize;

use crate::app::OpError;
use crate::domain::gamma::{Measurement, MeasurementId, Subject};
use crate::domain::plan::PlanId;
use crate::domain::time::Place;
use crate::store::format::{MeasurementRecord, PLANS, PlanRecord};
use crate::web::parts::check_seen;
use crate::web::problem::Problem;
use crate::web::visit::Visit;

#[derive(Serialize)]
pub struct Shown {
    is_superseded: bool,
    /// Each with the place of its void, if it has one.
    results: Vec<(MeasurementId, Option<Place>)>,
}

impl Shown {
    pub fn of(plan: &PlanRecord, results: &[MeasurementRecord]) -> Self {
        let mut shown = Vec::new();
        for result in results {
            shown.push((result.id, result.voided.as_ref().map(|void| void.place)));
        }
        shown.sort();
        Self {
            is_superseded: plan.superseded,
            results: shown,
        }
    }
}

/// The plan that the path names, with its results.
pub fn plan_in_path(visit: &Visit) -> Result<(PlanRecord, Vec<MeasurementRecord>), Problem> {
    let id = PlanId(visit.id.parse().map_err(|_| Problem::no_such_page())?);
    let plan = visit.store().get(PLANS, id).map_err(OpError::from)?;
    let results = visit.store().results_of(id).map_err(OpError::from)?;
    Ok((plan.ok_or_else(Problem::no_such_page)?, results))
}

/// The same, unless the form came from a page that is out of date.
pub fn plan_as_shown(visit: &Visit) -> Result<(PlanRecord, Vec<MeasurementRecord>), Problem> {
    let (plan, results) = plan_in_path(visit)?;
    check_seen(visit, &Shown::of(&plan, &results))?;
    Ok((plan, results))
}

/// As in "Whole plan" or "Beam 2 (Arc CW)".
pub fn subject_name(plan: &PlanRecord, subject: Subject) -> String {
    let Subject::Beam(number) = subject else {
        return "Whole plan".into();
    };
    match plan.beams.iter().find(|(other, _)| *other == number) {
        Some((_, name)) if !name.is_empty() => format!("Beam {number} ({name})"),
        _ => format!("Beam {number}"),
    }
}

/// The day and, if it is known, the time to the minute.
pub fn measured(result: &Measurement) -> String {
    if result.date.time() == NaiveTime::MIN {
        result.date.date().to_string()
    } else {
        result.date.format("%Y-%m-%d %H:%M").to_string()
    }
}
