//! Routine QA of a live model: the daily and monthly checks, events and a person's word.

use chrono::TimeDelta;
use serde::{Deserialize, Serialize};

use super::checking::{self, Checked, Judged};
pub use super::daily::DailyCheck;
pub use super::events::{RecordEvent, Suspend};
use super::{Op, Ops, Result, sign};
use crate::domain::clinic::MachineName;
use crate::domain::time::Moment;
use crate::qa::clearance::checks::{self, Outcome, Shortfall};
use crate::qa::clearance::{CheckKind, Stage, WayBack};
use crate::store::{ModelRecord, Signature};

/// Machines are often checked on different days. One that passed this recently is done for the month.
const JUST_CHECKED: TimeDelta = TimeDelta::days(20);

/// Judges what has been measured on each machine since its last check.
#[derive(Default, Serialize, Deserialize)]
pub struct MonthlyCheck {
    /// All live models, if none is named.
    pub model: Option<String>,
    /// All that are live, if none is named.
    pub machines: Vec<String>,
    pub by: String,
    pub why: String,
}

impl Op for MonthlyCheck {
    /// It has passed if every machine has.
    type Reply = Checked;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, &self.why, now)?;
        let mut checked = Checked {
            passed: true,
            said: ops.catch_up(now)?,
            pages: Vec::new(),
        };
        let records = match &self.model {
            Some(prefix) => vec![ops.model_record(prefix)?],
            None => self.live_models(ops)?,
        };
        let mut tally = Passes::default();
        for record in &records {
            self.check_model(ops, record, &signature, &mut checked, &mut tally)?;
        }
        // With nothing new anywhere, running the check again is no pass.
        checked.passed &= tally.now > 0 || tally.earlier == 0;
        checked.said.extend(ops.review_models(now)?);
        Ok(checked)
    }
}

/// How many machines pass now, and how many had just passed.
#[derive(Default)]
struct Passes {
    now: usize,
    earlier: usize,
}

impl MonthlyCheck {
    fn live_models(&self, ops: &Ops) -> Result<Vec<ModelRecord>> {
        let outlook = ops.outlook()?;
        let clinic = &outlook.settings.clinic;
        let named = crate::system::settings::known_machines(&self.machines, clinic)
            .map_err(super::refused)?;
        let mut records = Vec::new();
        for (record, summary) in &outlook.models {
            let is_retired_on = |name: &String| {
                summary
                    .machine(&MachineName::new(name))
                    .is_some_and(|machine| machine.stage == Stage::Retired)
            };
            let has_the_machines = named
                .iter()
                .all(|name| record.scope.machine(name).is_some());
            let is_replaced_there =
                !self.machines.is_empty() && self.machines.iter().all(is_retired_on);
            if summary.stage() == Stage::Live && has_the_machines && !is_replaced_there {
                records.push(record.clone());
            }
        }
        Ok(records)
    }

    fn check_model(
        &self,
        ops: &Ops,
        record: &ModelRecord,
        signature: &Signature,
        checked: &mut Checked,
        passes: &mut Passes,
    ) -> Result<()> {
        let (id, now) = (record.id.short(), signature.at);
        let mut change = ops.store.change();
        let (outlook, mut facts) = (ops.outlook()?, ops.facts(record.id)?);
        let (summary, dossiers) = (outlook.summary_of(record)?, facts.dossiers());
        let request = ops.request(CheckKind::Monthly, !signature.why.is_empty(), now)?;
        let (mut judged, mut done_already) = (Vec::new(), 0);
        for dossier in checking::choose(&dossiers, &self.machines, &outlook.settings.clinic)? {
            let standing = summary.standing(&dossier.name, outlook.circumstances(now));
            // A model that is not live may be checked by name, so that it can be put back.
            let is_wanted_back = self.model.is_some()
                && (summary.stage() != Stage::Live || !self.machines.is_empty())
                && standing.validation.is_some();
            if standing.stage != Stage::Live && !is_wanted_back {
                continue;
            }
            let machine = Judged {
                findings: checks::judge(dossier, &standing, &request),
                dossier,
                standing,
            };
            match just_checked(&machine, now) {
                Some(at) => {
                    checked.said.push(format!(
                        "Model {id} on {}: it passed on {}, and a new check is not complete.",
                        dossier.name,
                        at.date_naive()
                    ));
                    done_already += 1;
                }
                None => judged.push(machine),
            }
        }
        if judged.is_empty() && done_already == 0 {
            checked.passed = false;
            checked.said.push(format!(
                "Model {id} has never been live there, so it has no reference plans."
            ));
        }
        ops.record_checks(&mut change, record, &judged, signature, checked)?;
        passes.earlier += done_already;
        for machine in &judged {
            let has_passed = machine.findings.outcome() == Outcome::Passed;
            checked.passed &= has_passed;
            passes.now += usize::from(has_passed);
            if has_passed && machine.standing.ways_back() == [WayBack::MonthlyCheck] {
                checked.said.push(format!(
                    "Its suspension on {} is lifted.",
                    machine.dossier.name
                ));
            }
        }
        ops.commit(change)
    }
}

/// When the machine passed its monthly check, if that was just now and all that a new one lacks is plans.
fn just_checked(machine: &Judged, now: Moment) -> Option<Moment> {
    let validation = machine.standing.validation.as_ref()?;
    let shortfalls = &machine.findings.shortfalls;
    let lacks_plans = |shortfall: &Shortfall| {
        matches!(
            shortfall,
            Shortfall::TooFewPlans { .. } | Shortfall::TooFewReferencePlans
        )
    };
    let only_lacks_plans = !shortfalls.is_empty() && shortfalls.iter().all(lacks_plans);
    let was_monthly = validation.last_check != validation.stamp;
    let is_in_order = machine.standing.may_clear() && machine.standing.reopened.is_none();
    (only_lacks_plans
        && was_monthly
        && is_in_order
        && now - validation.last_check.at <= JUST_CHECKED)
        .then_some(validation.last_check.at)
}
