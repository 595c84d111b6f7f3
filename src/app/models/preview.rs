//! How far a check has come on each machine, and what judging it now would do. It stores nothing.

use serde::{Deserialize, Serialize};

use super::activation::{earlier_check_that_holds, replaced_on};
use super::view::ModelView;
use crate::app::base::{App, Op, Result, find_model};
use crate::app::consequences::catch_up;
use crate::app::erased;
use crate::app::facts::{ModelFacts, Outlook, waiting_failures};
use crate::domain::gamma::Criterion;
use crate::domain::time::Moment;
use crate::learn::model::ModelId;
use crate::qa::clearance::checks::{self, Findings, Request, ToMeasure};
use crate::qa::clearance::{CheckKind, Hold, Stage, Standing, Summary};
use crate::qa::routine;
use crate::store::Records;
use crate::store::format::PLANS;

/// A live model has cleared hundreds of plans that could be measured. The newest are enough for any
/// check.
const PLANS_OFFERED: usize = 20;

#[derive(Serialize, Deserialize)]
pub struct PreviewCheck {
    /// The start of the model's id.
    pub id: String,
    pub kind: CheckKind,
}

#[derive(Serialize, Deserialize)]
pub struct CheckPreview {
    pub model: ModelView,
    /// A plan needs a result under one of these.
    pub criteria: Vec<Criterion>,
    pub machines: Vec<MachinePreview>,
}

#[derive(Serialize, Deserialize)]
pub struct MachinePreview {
    pub standing: Standing,
    /// If no reason is given.
    pub findings: Findings,
    pub new_plans_to_measure: Vec<ToMeasure>,
    /// Only for the monthly check.
    pub reference_plans_to_measure: Vec<ToMeasure>,
    /// Only for the end-to-end test.
    pub going_live: GoingLive,
}

/// What goes with a model's going live on a machine.
#[derive(Default, Serialize, Deserialize)]
pub struct GoingLive {
    /// It has been live there, and can be put back without a new test.
    pub earlier_test_holds: bool,
    pub retires: Vec<ModelId>,
    /// The other models that a physicist has suspended there. Going live then takes a reason.
    pub passes_over: Vec<(ModelId, Hold)>,
}

impl Op for PreviewCheck {
    type Reply = CheckPreview;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        catch_up(app, now)?;
        let record = find_model(&app.store, &self.id)?;
        let outlook = Outlook::of(app)?;
        let summary = outlook.summary_of(&record)?;
        let request = Request {
            kind: self.kind,
            now,
            has_reason: false,
            waiting_failures: waiting_failures(&app.store, outlook.clinic(), now)?,
        };
        let mut facts = if self.kind == CheckKind::EndToEnd && may_be_tested_again(summary) {
            ModelFacts::load(app, record.id)?
        } else {
            ModelFacts::since_last_validation(app, record.id, &request.plans_in_doubt())?
        };

        let mut preview = CheckPreview {
            model: ModelView::of(&record, summary, &outlook, now),
            criteria: Vec::new(),
            machines: Vec::new(),
        };
        for dossier in facts.take_dossiers() {
            let standing = outlook.standing(summary, &dossier.name, now);
            let new_plans = checks::new_plans_to_measure(&dossier, &standing, self.kind);
            let mut machine = MachinePreview {
                findings: checks::judge(&dossier, &standing, &request),
                new_plans_to_measure: without_superseded(&app.store, new_plans)?,
                reference_plans_to_measure: Vec::new(),
                going_live: GoingLive::default(),
                standing,
            };
            let standing = &machine.standing;
            match self.kind {
                CheckKind::Monthly => {
                    for plan in checks::reference_plans_to_measure(&dossier, standing) {
                        if !erased::is_plan(&app.store, plan.plan)? {
                            machine.reference_plans_to_measure.push(plan);
                        }
                    }
                }
                CheckKind::EndToEnd => {
                    let earlier = earlier_check_that_holds(&outlook, &record, standing, now);
                    let retired = replaced_on(&outlook, &record, &standing.machine);
                    machine.going_live = GoingLive {
                        earlier_test_holds: earlier.is_some(),
                        retires: retired.iter().map(|old| old.record.id).collect(),
                        passes_over: suspended_by_hand(&outlook, record.id, standing),
                    };
                }
                CheckKind::Revalidation => {}
            }
            preview.criteria = checks::evidence_criteria(&dossier);
            preview.machines.push(machine);
        }
        Ok(preview)
    }
}

/// An end-to-end test also takes plans from before a machine's last validation.
fn may_be_tested_again(summary: &Summary) -> bool {
    let mut machines = summary.machines.iter();
    machines.any(|machine| machine.validation.is_some() && machine.stage != Stage::Live)
}

/// Nobody should be sent to measure a plan that will not be treated.
fn without_superseded(records: &Records, plans: Vec<ToMeasure>) -> Result<Vec<ToMeasure>> {
    let mut current = Vec::new();
    for to_measure in plans {
        let record = records.get(PLANS, to_measure.plan)?;
        if record.is_some_and(|plan| !plan.superseded && plan.replaced_by.is_none()) {
            current.push(to_measure);
        }
        if current.len() == PLANS_OFFERED {
            break;
        }
    }
    Ok(current)
}

fn suspended_by_hand(outlook: &Outlook, id: ModelId, standing: &Standing) -> Vec<(ModelId, Hold)> {
    let mut suspended = Vec::new();
    for other in outlook.models.iter().filter(|other| other.record.id != id) {
        if let Some(hold) = routine::suspension_by_hand(&other.summary, &standing.machine) {
            suspended.push((other.record.id, hold.clone()));
        }
    }
    suspended
}
