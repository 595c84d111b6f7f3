//! What a request would undo, found by rehearsing it: the very code that acts is run on a view of
//! the store whose changes stay in memory. So no rule is stated a second time for the preview.

use serde::{Deserialize, Serialize};
use tracing::subscriber::{NoSubscriber, with_default};

use crate::app::base::{App, Result};
use crate::app::facts::Outlook;
use crate::domain::names::MachineName;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::learn::model::ModelId;
use crate::qa::clearance::{Cause, Standing};
use crate::qa::routine::is_predicting;
use crate::qa::verdict::Verdict;
use crate::store::Records;
use crate::store::format::PLANS;

/// What a request does to all-clears, and to the models that give them.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Consequences {
    /// The plans whose low-risk report is replaced by one that does not clear them.
    pub withdrawn: Vec<PlanId>,
    /// The plans that get a low-risk report in the place of another.
    pub cleared: Vec<PlanId>,
    pub suspended: Vec<ModelOnMachine>,
    /// The models that may clear plans again.
    pub resumed: Vec<ModelOnMachine>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelOnMachine {
    pub model: ModelId,
    pub machine: MachineName,
    /// What holds it afterwards.
    pub causes: Vec<Cause>,
}

/// What `act` would answer, and what would follow. Nothing is stored, sent or logged, provided that
/// `act` works only on the installation that it is given.
pub fn rehearse<T>(
    app: &App,
    now: Moment,
    act: impl FnOnce(&App) -> Result<T>,
) -> Result<(T, Consequences)> {
    let before = Outlook::of(app)?;
    let rehearsal = app.rehearsal();
    // The log must not tell of an alert that was never raised.
    let reply = with_default(NoSubscriber::default(), || act(&rehearsal))?;

    let mut consequences = Consequences::default();
    consequences.compare_plans(&app.store, &rehearsal.store)?;
    consequences.compare_models(&before, &Outlook::of(&rehearsal)?, now);
    Ok((reply, consequences))
}

impl Consequences {
    pub fn is_empty(&self) -> bool {
        self.withdrawn.is_empty()
            && self.cleared.is_empty()
            && self.suspended.is_empty()
            && self.resumed.is_empty()
    }

    fn compare_plans(&mut self, before: &Records, after: &Records) -> Result<()> {
        for plan in after.rehearsed_keys(PLANS) {
            match (is_cleared(before, plan)?, is_cleared(after, plan)?) {
                (true, false) => self.withdrawn.push(plan),
                (false, true) => self.cleared.push(plan),
                _ => {}
            }
        }
        Ok(())
    }

    fn compare_models(&mut self, before: &Outlook, after: &Outlook, now: Moment) {
        for model in &after.models {
            let Some(summary_before) = before.summary(model.record.id) else {
                continue;
            };
            for standing in after.standings(&model.summary, now) {
                let earlier = before.standing(summary_before, &standing.machine, now);
                let causes = standing.holds.iter().map(|hold| hold.cause.clone());
                let on_machine = ModelOnMachine {
                    model: model.record.id,
                    machine: standing.machine.clone(),
                    causes: causes.collect(),
                };
                if is_stopped(&earlier, &standing) {
                    self.suspended.push(on_machine);
                } else if standing.may_clear() && !earlier.may_clear() {
                    self.resumed.push(on_machine);
                }
            }
        }
    }
}

fn is_cleared(records: &Records, plan: PlanId) -> Result<bool> {
    let record = records.get(PLANS, plan)?;
    Ok(record.is_some_and(|plan| plan.verdict() == Some(Verdict::LowRisk) && !plan.superseded))
}

/// A model in shadow clears nothing, but can be suspended all the same.
fn is_stopped(before: &Standing, after: &Standing) -> bool {
    let has_lost_its_right = before.may_clear() && !after.may_clear();
    let is_newly_suspended = is_predicting(after) && after.is_suspended() && !before.is_suspended();
    has_lost_its_right || is_newly_suspended
}
