//! What is due, failed or drifting.

use serde::{Deserialize, Serialize};

use super::{Op, Ops, Result, lifecycle::revalidation_advice, routine::Watch};
use crate::{
    model::{Cause, ModelId, Stage},
    monitor::{self, Charts, MONTHLY_PLANS, Monthly, REFERENCE_PLANS},
    plan::PlanId,
    stats::Triage,
    store::{Alert, CLEARED, JOBS, MODELS, ModelRecord, PLANS},
    time::Moment,
};

#[derive(Serialize, Deserialize)]
pub struct QaStatus;

#[derive(Debug, Serialize, Deserialize)]
pub struct Overview {
    pub needs_a_person: bool,
    /// Those that are live or in shadow.
    pub models: Vec<ModelStatus>,
    pub alerts: Vec<Alert>,
    pub queued_plans: usize,
    pub pending_deliveries: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ModelStatus {
    pub state: String,
    #[serde(flatten)]
    pub record: ModelRecord,
    /// What a person has to do.
    pub due: Vec<String>,
    /// None if its file cannot be read.
    pub progress: Option<Progress>,
    pub cleared_since_last_good_check: Vec<ClearedPlan>,
}

/// Since the model's latest validation.
#[derive(Debug, Serialize, Deserialize)]
pub struct Progress {
    pub predicted: usize,
    pub measured: usize,
    pub measurements_saved: usize,
    pub triage: Triage,
    pub missed: Vec<PlanId>,
    pub charts: Charts,
    pub monthly: Option<Monthly>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ClearedPlan {
    pub id: PlanId,
    pub patient_id: String,
    pub plan_label: String,
    pub cleared_at: Moment,
    pub measured: bool,
}

impl Op for QaStatus {
    type Reply = Overview;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        ops.keep_house(now)?;
        ops.watch_models(now)?;
        let in_use = ops.store.all(MODELS, "")?.into_iter().filter(|record| record.state.is_predicting());
        let models = in_use.map(|record| ops.model_status(record, now)).collect::<Result<Vec<_>>>()?;
        let alerts = ops.open_alerts()?;
        Ok(Overview {
            needs_a_person: !alerts.is_empty() || models.iter().any(|model| !model.due.is_empty()),
            models,
            alerts,
            queued_plans: ops.store.entries(JOBS, "").count(),
            pending_deliveries: ops.pending_deliveries()?.len(),
        })
    }
}

impl Ops {
    /// Those that the model cleared within any of the periods, oldest first.
    pub(super) fn cleared_plans(&self, model: ModelId, periods: &[(Moment, Moment)]) -> Result<Vec<ClearedPlan>> {
        let mut cleared = Vec::new();
        for entry in self.store.entries(CLEARED, format!("{model}/")).take_while(|_| !periods.is_empty()) {
            let (key, cleared_at) = entry?;
            if periods.iter().any(|&(from, until)| (from..=until).contains(&cleared_at))
                && let Some(plan) = self.store.get(PLANS, key.rsplit('/').next().unwrap_or_default())?
            {
                cleared.push(ClearedPlan {
                    id: plan.id,
                    patient_id: plan.patient_id,
                    plan_label: plan.plan_label,
                    cleared_at,
                    measured: plan.measured,
                });
            }
        }
        cleared.sort_by_key(|plan| plan.cleared_at);
        Ok(cleared)
    }

    fn model_status(&self, record: ModelRecord, now: Moment) -> Result<ModelStatus> {
        let watch = self.model(record.id).is_ok().then(|| self.watch(record.clone())).transpose()?;
        let since = record.state.suspension.as_ref().and_then(|suspension| suspension.last_good_check);
        let cleared = self.cleared_plans(record.id, since.map(|since| (since, now)).as_slice())?;
        let mut due = due(&record, watch.as_ref(), now);
        if let Some(watch) = watch.as_ref().filter(|_| record.state.stage == Stage::Live) {
            due.extend(
                self.check_settings_fit(&watch.model.card, false)
                    .err()
                    .map(|refusal| format!("It clears no plan: {refusal}.")),
            );
        }
        Ok(ModelStatus {
            state: record.state.word().into(),
            due,
            progress: watch.as_ref().map(progress),
            cleared_since_last_good_check: cleared,
            record,
        })
    }
}

fn progress(watch: &Watch) -> Progress {
    let (card, observed, predicted) = (&watch.model.card, watch.since_validation(), watch.predicted_since_validation());
    Progress {
        predicted: predicted.len(),
        measured: observed.len(),
        measurements_saved: predicted
            .iter()
            .filter(|plan| {
                plan.selection.cleared && plan.attempts.is_empty() && watch.record.state.stage == Stage::Live
            })
            .count(),
        triage: monitor::triage(card, &observed),
        missed: observed.iter().filter(|plan| plan.is_missed(card)).map(|plan| plan.frozen.plan).collect(),
        charts: watch.charts(),
        monthly: watch.monthly(),
    }
}

fn due(record: &ModelRecord, watch: Option<&Watch>, now: Moment) -> Vec<String> {
    const YEARLY_NOTICE_DAYS: i64 = 30;
    let Some(watch) = watch else {
        return vec!["Its file is missing or damaged. Import it again, or restore a backup.".into()];
    };
    let monthly = format!(
        "Measure {MONTHLY_PLANS} reference plans again and {MONTHLY_PLANS} new plans, then run `psqa qa monthly`."
    );
    let mut due = Vec::new();
    match (&record.state.suspension, &record.state.validation) {
        (Some(suspension), _) if suspension.cause == Cause::MonthlyOverdue => {
            due.push(format!("Suspended: {}. {monthly}", suspension.why))
        }
        (Some(suspension), _) => {
            let count = watch.observed.iter().filter(|plan| plan.is_after(suspension.at)).count();
            due.push(format!(
                "Suspended by {}: {}. {} ({count} so far).",
                suspension.by,
                suspension.why,
                revalidation_advice(record)
            ));
        }
        (None, Some(validation)) if record.state.stage == Stage::Live => {
            if now >= validation.monthly_due() {
                due.push(format!("The monthly check was due on {}. {monthly}", validation.monthly_due().date_naive()));
            }
            if (validation.yearly_due() - now).num_days() < YEARLY_NOTICE_DAYS {
                due.push(format!(
                    "Revalidation is due by {}. {}.",
                    validation.yearly_due().date_naive(),
                    revalidation_advice(record)
                ));
            }
            if (now - validation.last_daily).num_hours() > 48 {
                due.push("The daily check is overdue. Start the node, or run `psqa qa daily`.".into());
            }
            if record.state.deciding().is_empty() {
                due.push(format!(
                    "It clears no plan until it passes `psqa models commission {} --by NAME`.",
                    record.id.short()
                ));
            }
            let systems: std::collections::BTreeSet<_> = watch
                .followed
                .iter()
                .filter(|plan| plan.frozen.at > validation.at)
                .map(|plan| &plan.frozen.planning_system)
                .collect();
            let new_systems = systems.into_iter().filter(|system| !watch.knows(system));
            due.extend(new_systems.map(|system| format!("Plans now come from {system}. Record the upgrade with `psqa qa event`; revalidating takes {REFERENCE_PLANS} such plans.")));
        }
        _ => {}
    }
    due
}
