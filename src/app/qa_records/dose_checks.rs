//! Recording a plan's independent dose calculation.

use serde::{Deserialize, Serialize};

use super::issuing::note_outdated_records;
use super::reviewing::{order_measurement, refuse_if_stale};
use crate::app::base::refusals::qa_records::QaRecordRefusal;
use crate::app::base::{App, News, Op, Result, audit, sign};
use crate::app::consequences::follow_up;
use crate::app::facts::current_plan;
use crate::app::reporting::Assessor;
use crate::domain::time::Moment;
use crate::qa::clearance::Signature;
use crate::qa::record::{DoseCheck, DoseOutcome, Seen, UNEXPLAINED_PERCENT};
use crate::store::format::qa_records::DOSE_CHECKS;

const MAX_PROGRAM_CHARS: usize = 100;
/// The reason of the order that a failure brings. It goes into the plan's new report.
const REASON_TO_MEASURE: &str = "the independent dose calculation has failed.";

/// One that has failed also orders a measurement. That takes back the all-clear of the plan and of
/// its copies, and nothing brings it back.
#[derive(Serialize, Deserialize)]
pub struct RecordDoseCheck {
    pub id: String,
    pub outcome: DoseOutcome,
    pub program: String,
    pub difference_percent: Option<f64>,
    pub by: String,
    pub why: String,
    /// Set if it comes from a page, which may be stale.
    pub seen: Option<Seen>,
}

impl Op for RecordDoseCheck {
    /// What followed from a failure.
    type Reply = Vec<News>;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, &self.why, now)?;
        let mut change = app.store.change();
        let (plan, _) = current_plan(&app.store, &self.id)?;
        let assessor = Assessor::new(app, now)?;
        refuse_if_stale(&change, &assessor.outlook, &plan, self.seen)?;

        let check = DoseCheck {
            outcome: self.outcome,
            program: self.program.replace(char::is_control, " ").trim().into(),
            difference_percent: self.difference_percent,
            signature,
            place: app.store.next_place()?,
        };
        let earlier = app.store.all_under(DOSE_CHECKS, &plan.id)?;
        validate(&check, earlier.last())?;

        change.put(DOSE_CHECKS, (plan.id, check.place), &check)?;
        let action = "recorded a dose calculation";
        let outcome = if check.has_failed() {
            "failed"
        } else {
            "passed"
        };
        audit(&mut change, &check.signature, action, plan.id, outcome)?;

        let mut news = Vec::new();
        if check.has_failed() {
            let order = Signature {
                why: REASON_TO_MEASURE.into(),
                ..check.signature
            };
            news = order_measurement(&mut change, &assessor, plan, order)?;
        } else {
            // So that a record that was signed without it is looked at again.
            change.put_plan(&plan)?;
        }
        app.commit(change)?;

        news.extend(follow_up(app, now)?);
        note_outdated_records(app, now)?;
        Ok(news)
    }
}

fn validate(check: &DoseCheck, previous: Option<&DoseCheck>) -> Result<(), QaRecordRefusal> {
    if check.program.chars().count() > MAX_PROGRAM_CHARS {
        return Err(QaRecordRefusal::LongProgram {
            most_chars: MAX_PROGRAM_CHARS,
        });
    }
    if check.has_failed() || !check.signature.why.is_empty() {
        return Ok(());
    }
    if check.passes_a_large_difference() {
        return Err(QaRecordRefusal::LargeDifference {
            most_percent: UNEXPLAINED_PERCENT,
        });
    }
    if previous.is_some_and(DoseCheck::has_failed) {
        return Err(QaRecordRefusal::PassAfterFailure);
    }
    Ok(())
}
