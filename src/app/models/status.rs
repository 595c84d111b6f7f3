//! How each model stands on each machine, and what is due, failed or drifting.

use serde::{Deserialize, Serialize};

use super::doubts::{ClearedPlan, clearances_still_in_doubt};
use super::view::ModelView;
use crate::app::admin::keep_house;
use crate::app::alerts::open_alerts;
use crate::app::base::{App, Op, Result};
use crate::app::facts::{
    ModelFacts, Outlook, StoredModel, pending_deliveries, waiting_failures, waiting_that_might_fail,
};
use crate::app::inboxes::{self, InboxStatus};
use crate::domain::clinic::Clinic;
use crate::domain::names::MachineName;
use crate::domain::time::Moment;
use crate::qa::clearance::checks::{self, Findings, RECENT, Request};
use crate::qa::clearance::plan_state::PlanState;
use crate::qa::clearance::{Charts, CheckKind, Dossier, Pair, Stage};
use crate::qa::routine::{self, Due, Progress};
use crate::store::Records;
use crate::store::format::{Alert, JOBS, WAITING};

#[derive(Serialize, Deserialize)]
pub struct QaStatus;

#[derive(Debug, Serialize, Deserialize)]
pub struct Overview {
    pub needs_a_person: bool,
    /// Those that are live or in shadow, and retired ones that have left plans to review.
    pub models: Vec<ModelStatus>,
    pub alerts: Vec<Alert>,
    pub waiting_results: usize,
    /// While a model is live. With a mistyped patient id, each could be a cleared plan's.
    pub recent_waiting_failures: usize,
    pub queued_plans: usize,
    pub pending_deliveries: usize,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inboxes: Vec<InboxStatus>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ModelStatus {
    #[serde(flatten)]
    pub model: ModelView,
    pub due: Vec<ModelDue>,
    /// Over all machines; None if its file cannot be read.
    pub progress: Option<Progress>,
    /// One for each machine on which it predicts.
    #[serde(rename = "watch")]
    pub machine_statuses: Vec<MachineStatus>,
    /// On the machines that are suspended now.
    pub cleared_since_last_good_check: Vec<ClearedPlan>,
    /// The plans in doubt that nobody has measured or signed off, however long ago that was.
    pub to_review: Vec<ClearedPlan>,
}

/// Something that a person has to do about a model.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum ModelDue {
    FileDamaged,
    /// With the metric's id.
    MetricRevised(String),
    OnMachine(MachineName, Due),
    DailyCheck,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct MachineStatus {
    pub machine: MachineName,
    pub progress: Progress,
    pub charts: Charts,
    /// What its next check would find now.
    pub next_check: Findings,
    /// The latest plans' first results beside their predictions, for a chart.
    #[serde(skip)]
    pub latest_pairs: Vec<Pair>,
}

impl Op for QaStatus {
    type Reply = Overview;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        keep_house(app, now)?;
        let records = &app.store;
        let outlook = Outlook::of(app)?;

        // Each check is tried as if a person had given a reason, to show what no reason can mend.
        let mut request = Request {
            kind: CheckKind::Monthly,
            now,
            has_reason: true,
            waiting_failures: Vec::new(),
        };
        if outlook
            .models
            .iter()
            .any(|model| model.summary.is_predicting())
        {
            request.waiting_failures = waiting_failures(records, outlook.clinic(), now)?;
        }
        let mut models = Vec::new();
        for model in &outlook.models {
            let doubted = clearances_still_in_doubt(records, &outlook, &model.summary)?;
            if model.summary.is_predicting() || doubted.iter().any(is_to_review) {
                models.push(model_status(app, &outlook, model, doubted, &mut request)?);
            }
        }
        models.sort_by_key(|status| status.model.stage != Stage::Live);

        let alerts = open_alerts(records)?;
        let mut recent_waiting_failures = 0;
        if models
            .iter()
            .any(|status| status.model.stage == Stage::Live)
        {
            recent_waiting_failures =
                count_recent_waiting_failures(records, outlook.clinic(), now)?;
        }
        let is_something_due = models.iter().any(|status| !status.due.is_empty());
        Ok(Overview {
            needs_a_person: is_something_due || !alerts.is_empty() || recent_waiting_failures > 0,
            models,
            alerts,
            waiting_results: records.count(WAITING),
            recent_waiting_failures,
            queued_plans: records.count(JOBS),
            pending_deliveries: pending_deliveries(records)?.len(),
            inboxes: inboxes::statuses(records, &outlook.settings.inboxes)?,
        })
    }
}

fn is_to_review(plan: &ClearedPlan) -> bool {
    plan.state == PlanState::ToReview
}

fn model_status(
    app: &App,
    outlook: &Outlook,
    model: &StoredModel,
    doubted: Vec<ClearedPlan>,
    request: &mut Request,
) -> Result<ModelStatus> {
    let StoredModel { record, summary } = model;
    let now = request.now;
    let mut status = ModelStatus {
        model: ModelView::of(record, summary, outlook, now),
        due: Vec::new(),
        progress: None,
        machine_statuses: Vec::new(),
        cleared_since_last_good_check: doubted
            .iter()
            .filter(|plan| plan.is_suspension_open)
            .cloned()
            .collect(),
        to_review: doubted.into_iter().filter(is_to_review).collect(),
    };
    if !app.loaded_models.is_readable(&app.store, record.id) {
        status.due.push(ModelDue::FileDamaged);
        return Ok(status);
    }
    let mut facts = ModelFacts::since_last_validation(app, record.id, &request.plans_in_doubt())?;
    if let Some(feature) = facts.model.card.outdated_feature() {
        status
            .due
            .push(ModelDue::MetricRevised(feature.id.to_string()));
    }

    let dossiers = facts.take_dossiers();
    for dossier in &dossiers {
        let standing = outlook.standing(summary, &dossier.name, now);
        if !routine::is_predicting(&standing) {
            continue;
        }
        request.kind = routine::next_check(&standing);
        let next_check = checks::judge(dossier, &standing, request);
        for due in routine::due_on_machine(dossier, &standing, &next_check, now) {
            status
                .due
                .push(ModelDue::OnMachine(dossier.name.clone(), due));
        }
        status.machine_statuses.push(MachineStatus {
            machine: dossier.name.clone(),
            progress: Progress::of(std::slice::from_ref(dossier)),
            charts: dossier.charts(),
            next_check,
            latest_pairs: latest_pairs(dossier),
        });
    }
    status.progress = Some(Progress::of(&dossiers));

    if status.model.state == "live"
        && let Some(validation) = &status.model.validation
        && routine::is_daily_check_overdue(validation.last_daily, now)
    {
        status.due.push(ModelDue::DailyCheck);
    }
    Ok(status)
}

fn latest_pairs(dossier: &Dossier) -> Vec<Pair> {
    let latest = dossier.latest_counted();
    latest.flat_map(|plan| plan.pairs.clone()).collect()
}

/// A history's old failures often have no plan any more, and are no cause for concern.
fn count_recent_waiting_failures(records: &Records, clinic: &Clinic, now: Moment) -> Result<usize> {
    let mut count = 0;
    for result in waiting_that_might_fail(records, clinic)? {
        let measured = result.row.date.unwrap_or(result.entered.at.naive_local());
        if now.naive_local() - measured <= RECENT {
            count += 1;
        }
    }
    Ok(count)
}
