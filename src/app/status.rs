//! How each model stands on each machine, and what is due, failed or drifting.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::standing::Outlook;
use super::{Op, Ops, Result, advice};
use crate::domain::clinic::MachineName;
use crate::domain::plan::{PlanId, PlanningSystem};
use crate::domain::stats::Triage;
use crate::domain::time::Moment;
use crate::formats::report::check;
use crate::qa::clearance::checks::{self, Findings, Outcome, Shortfall, VALIDATION_PLANS};
use crate::qa::clearance::plan_state::PlanState;
use crate::qa::clearance::{
    self, Approval, Charts, CheckKind, Dossier, Hold, Observed, Stage, Standing, Summary, WayBack,
};
use crate::store::{Alert, CLEARANCES, JOBS, ModelRecord, PLANS, WAITING};

const YEARLY_NOTICE_DAYS: i64 = 30;
const DAILY_OVERDUE_HOURS: i64 = 48;

/// A model and its standing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelView {
    /// Over all machines: it is `live` if it is so on any.
    pub state: String,
    pub deciding_criteria: Vec<String>,
    #[serde(flatten)]
    pub record: ModelRecord,
    pub stage: Stage,
    /// The latest, passed or not.
    pub commissioning: Option<Approval>,
    pub machines: Vec<MachineView>,
    /// Over all machines: the earliest dates, and every reference plan.
    pub validation: Option<ValidationView>,
    /// The oldest, of any machine.
    pub suspension: Option<SuspensionView>,
    pub added_systems: BTreeSet<PlanningSystem>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct MachineView {
    pub state: String,
    pub may_clear: bool,
    #[serde(flatten)]
    pub standing: Standing,
    pub ways_back: Vec<WayBack>,
    /// The same in words.
    pub advice: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ValidationView {
    pub at: Moment,
    pub reference_set: Vec<PlanId>,
    pub last_daily: Moment,
    pub last_monthly: Moment,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SuspensionView {
    pub machine: MachineName,
    pub at: Moment,
    pub by: String,
    pub why: String,
}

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
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ModelStatus {
    #[serde(flatten)]
    pub model: ModelView,
    /// What a person has to do.
    pub due: Vec<String>,
    /// Over all machines; None if its file cannot be read.
    pub progress: Option<Progress>,
    pub watch: Vec<MachineWatch>,
    /// On the machines that are suspended now.
    pub cleared_since_last_good_check: Vec<ClearedPlan>,
    /// The plans in doubt that nobody has measured or signed off, however long ago that was.
    pub to_review: Vec<ClearedPlan>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct MachineWatch {
    pub machine: MachineName,
    pub progress: Progress,
    pub charts: Charts,
    /// What its next check would find now.
    pub next_check: Findings,
}

/// Since the latest validation, but for the misses, which nothing erases.
#[derive(Debug, Serialize, Deserialize)]
pub struct Progress {
    pub predicted: usize,
    pub measured: usize,
    pub measurements_saved: usize,
    /// At the model's own limits.
    pub triage: Triage,
    pub action_limit: clearance::Tally,
    pub outside_tolerance: usize,
    pub missed: Vec<PlanId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ClearedPlan {
    pub id: PlanId,
    pub patient_id: String,
    pub plan_label: String,
    pub machine: MachineName,
    pub cleared_at: Moment,
    pub measured: bool,
    pub state: PlanState,
    /// The machine is still suspended for the cause that put it in doubt.
    pub is_suspension_open: bool,
}

impl ModelView {
    pub(super) fn of(
        record: &ModelRecord,
        summary: &Summary,
        outlook: &Outlook,
        now: Moment,
    ) -> Self {
        let standings = outlook.standings(summary, now);
        let has = |word: &str| standings.iter().any(|standing| standing.word() == word);
        let state = match summary.stage() {
            _ if has("live") => "live",
            _ if has("suspended") => "suspended",
            Stage::Trained if !summary.deciding().is_empty() => "commissioned",
            Stage::Trained => "trained",
            Stage::Shadow | Stage::Live => "shadow",
            Stage::Retired => "retired",
        };
        let view = |standing: &Standing| MachineView {
            state: standing.word().into(),
            may_clear: standing.may_clear(),
            ways_back: standing.ways_back(),
            advice: advice::ways_back(record.id, standing),
            standing: standing.clone(),
        };
        Self {
            state: state.into(),
            deciding_criteria: summary
                .deciding()
                .iter()
                .map(|criterion| criterion.name())
                .collect(),
            record: record.clone(),
            stage: summary.stage(),
            commissioning: summary.commissioning.clone(),
            machines: standings.iter().map(view).collect(),
            validation: ValidationView::of(record, &standings),
            suspension: SuspensionView::oldest(&standings),
            added_systems: standings
                .iter()
                .flat_map(|standing| standing.added_systems.iter().cloned())
                .collect(),
        }
    }
}

impl ValidationView {
    fn of(record: &ModelRecord, standings: &[Standing]) -> Option<Self> {
        let validations = || {
            standings
                .iter()
                .filter_map(|standing| standing.validation.as_ref())
        };
        let latest = validations()
            .map(|validation| validation.stamp)
            .chain(record.last_daily)
            .max_by_key(|stamp| stamp.place);
        Some(Self {
            at: validations().map(|validation| validation.stamp.at).min()?,
            reference_set: validations()
                .flat_map(|validation| validation.reference_set.iter().copied())
                .collect(),
            last_daily: latest?.at,
            last_monthly: validations()
                .map(|validation| validation.last_check.at)
                .min()?,
        })
    }
}

impl SuspensionView {
    fn oldest(standings: &[Standing]) -> Option<Self> {
        let suspended = standings.iter().filter(|standing| standing.is_suspended());
        let first_holds =
            suspended.filter_map(|standing| Some((standing, standing.holds.first()?)));
        let (standing, hold) = first_holds.min_by_key(|(_, hold)| hold.since.place)?;
        let (by, why) = hold
            .recorded
            .clone()
            .unwrap_or((super::NODE.into(), hold.cause.to_string()));
        Some(Self {
            machine: standing.machine.clone(),
            at: hold.since.at,
            by,
            why,
        })
    }
}

impl Op for QaStatus {
    type Reply = Overview;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        ops.keep_house(now)?;
        let (outlook, mut models) = (ops.outlook()?, Vec::new());
        for (record, summary) in &outlook.models {
            let is_to_review = |plan: &ClearedPlan| plan.state == PlanState::ToReview;
            let in_doubt = ops.plans_in_doubt(&outlook, summary)?;
            if summary.is_predicting() || in_doubt.iter().any(is_to_review) {
                models.push(ops.model_status(&outlook, record, summary, in_doubt, now)?);
            }
        }
        models.sort_by_key(|status| status.model.stage != Stage::Live);
        let alerts = ops.open_alerts()?;
        let is_clearing = models
            .iter()
            .any(|status| status.model.stage == Stage::Live);
        let recent_waiting_failures = if is_clearing {
            ops.count_recent_waiting_failures(now)?
        } else {
            0
        };
        Ok(Overview {
            recent_waiting_failures,
            needs_a_person: !alerts.is_empty()
                || recent_waiting_failures > 0
                || models.iter().any(|model| !model.due.is_empty()),
            models,
            alerts,
            waiting_results: ops.store.entries(WAITING, "").count(),
            queued_plans: ops.store.entries(JOBS, "").count(),
            pending_deliveries: ops.pending_deliveries()?.len(),
        })
    }
}

impl Ops {
    /// Those that the model cleared between a last good check and the end of the suspension that followed. Oldest first.
    pub(super) fn plans_in_doubt(
        &self,
        outlook: &Outlook,
        summary: &Summary,
    ) -> Result<Vec<ClearedPlan>> {
        let mut plans = Vec::new();
        if summary
            .machines
            .iter()
            .all(|machine| machine.holds.is_empty())
        {
            return Ok(Vec::new());
        }
        for entry in self
            .store
            .entries(CLEARANCES, format!("{}/", summary.model))
        {
            let (key, clearance) = entry?;
            let place = clearance.stamp.place;
            if summary.doubt(&clearance.machine, place).is_some()
                && let Some(plan) = self
                    .store
                    .get(PLANS, key.rsplit('/').next().unwrap_or_default())?
            {
                let mut open_holds = summary
                    .machine(&clearance.machine)
                    .into_iter()
                    .flat_map(|machine| machine.open_holds());
                let cleared = ClearedPlan {
                    id: plan.id,
                    state: self.state_of(outlook, &plan)?,
                    is_suspension_open: open_holds.any(|hold| hold.casts_doubt_on(place)),
                    patient_id: plan.patient_id,
                    plan_label: plan.plan_label,
                    machine: clearance.machine.clone(),
                    cleared_at: clearance.stamp.at,
                    measured: plan.measured,
                };
                plans.push((place, cleared));
            }
        }
        plans.sort_by_key(|(place, _)| *place);
        Ok(plans.into_iter().map(|(_, plan)| plan).collect())
    }

    fn model_status(
        &self,
        outlook: &Outlook,
        record: &ModelRecord,
        summary: &Summary,
        in_doubt: Vec<ClearedPlan>,
        now: Moment,
    ) -> Result<ModelStatus> {
        let mut status = ModelStatus {
            model: ModelView::of(record, summary, outlook, now),
            due: Vec::new(),
            progress: None,
            watch: Vec::new(),
            cleared_since_last_good_check: in_doubt
                .iter()
                .filter(|plan| plan.is_suspension_open)
                .cloned()
                .collect(),
            to_review: in_doubt
                .into_iter()
                .filter(|plan| plan.state == PlanState::ToReview)
                .collect(),
        };
        if self.model(record.id).is_err() {
            status.due.push(
                "Its file is missing or damaged. Import it again, or restore a backup.".into(),
            );
            return Ok(status);
        }
        let mut facts = self.facts(record.id)?;
        if let Some(feature) = facts.model.card.outdated_feature() {
            status.due.push(format!(
                "It predicts no plan: the metric {} has been revised. Train again.",
                feature.id
            ));
        }
        let dossiers = facts.dossiers();
        let mut request = self.request(CheckKind::Monthly, true, now)?;
        for dossier in &dossiers {
            let standing = summary.standing(&dossier.name, outlook.circumstances(now));
            if !matches!(standing.stage, Stage::Live | Stage::Shadow) {
                continue;
            }
            request.kind = next_check(&standing);
            let findings = checks::judge(dossier, &standing, &request);
            let due = due_on_machine(record, dossier, &standing, &findings, now);
            status.due.extend(
                due.into_iter()
                    .map(|text| format!("{}: {text}", dossier.name)),
            );
            let progress = progress(&[dossier]);
            status.watch.push(MachineWatch {
                machine: dossier.name.clone(),
                progress,
                charts: dossier.charts(),
                next_check: findings,
            });
        }
        let last_daily = status
            .model
            .validation
            .as_ref()
            .map(|validation| validation.last_daily);
        if status.model.state == "live"
            && last_daily.is_some_and(|at| (now - at).num_hours() > DAILY_OVERDUE_HOURS)
        {
            status
                .due
                .push("The daily check is overdue. Start the node, or run `psqa qa daily`.".into());
        }
        status.progress = Some(progress(&dossiers.iter().collect::<Vec<_>>()));
        Ok(status)
    }
}

fn next_check(standing: &Standing) -> CheckKind {
    if standing.ways_back().contains(&WayBack::Revalidate) {
        CheckKind::Revalidation
    } else if standing.validation.is_some() {
        CheckKind::Monthly
    } else {
        CheckKind::EndToEnd
    }
}

fn progress(dossiers: &[&Dossier]) -> Progress {
    let (mut predicted, mut measurements_saved, mut outside_tolerance) = (0, 0, 0);
    let (mut observed, mut missed, mut action_limit) = (
        Vec::<&Observed>::new(),
        Vec::new(),
        clearance::Tally::default(),
    );
    for dossier in dossiers {
        let (since, known) = (dossier.validated_from(), dossier.known_systems());
        for plan in dossier
            .plans
            .iter()
            .filter(|plan| plan.frozen.stamp.place > since)
        {
            predicted += usize::from(known.contains(&plan.frozen.planning_system));
            measurements_saved += usize::from(
                plan.frozen.selection.cleared && !plan.frozen.flagged && !plan.is_measured(),
            );
        }
        for plan in dossier.observed.iter().filter(|plan| plan.counts()) {
            if plan.is_missed() {
                missed.push(plan.frozen.plan);
            }
            if plan.entered.place > since && known.contains(&plan.frozen.planning_system) {
                observed.push(plan);
                outside_tolerance += usize::from(plan.is_outside_tolerance(dossier.card));
                if plan.action_failure.is_some() {
                    action_limit.add(plan.frozen.flagged);
                }
            }
        }
    }
    let triage = dossiers.first().map_or(Triage::of(&[]), |dossier| {
        clearance::triage(dossier.card, &observed)
    });
    Progress {
        predicted,
        measured: observed.len(),
        measurements_saved,
        triage,
        action_limit,
        outside_tolerance,
        missed,
    }
}

fn due_on_machine(
    record: &ModelRecord,
    dossier: &Dossier,
    standing: &Standing,
    next_check: &Findings,
    now: Moment,
) -> Vec<String> {
    let way_back = |way| advice::way_back(way, record.id, standing);
    if standing.is_suspended() || (standing.stage == Stage::Live && !standing.may_clear()) {
        let causes: Vec<String> = standing.holds.iter().map(Hold::in_full).collect();
        let state = if standing.is_suspended() {
            "Suspended"
        } else {
            "It clears no plan"
        };
        let count = if next_check.kind == CheckKind::Revalidation {
            format!(" It has {} so far.", next_check.plans.len())
        } else {
            String::new()
        };
        return vec![format!(
            "{state}: {}. {}{count}",
            causes.join("; "),
            advice::ways_back(record.id, standing)
        )];
    }
    let Some(validation) = standing
        .validation
        .as_ref()
        .filter(|_| standing.stage == Stage::Live)
    else {
        return Vec::new();
    };
    let mut due = Vec::new();
    if let Some(kind) = standing.reopened {
        let way = if kind == CheckKind::Monthly {
            WayBack::MonthlyCheck
        } else {
            WayBack::Revalidate
        };
        due.push(format!(
            "A result that its last {kind} rested on is void, so that is open again. {}",
            way_back(way)
        ));
    } else if now >= validation.monthly_due() {
        due.push(format!(
            "The monthly check was due on {}. {}",
            validation.monthly_due().date_naive(),
            way_back(WayBack::MonthlyCheck)
        ));
    }
    if next_check.outcome() == Outcome::Failed
        && next_check.shortfalls.contains(&Shortfall::TooManyMisses)
    {
        due.push(format!(
            "Its monthly check would fail: {}. Run `psqa qa monthly` now.",
            check::shortfalls(next_check)
                .last()
                .cloned()
                .unwrap_or_default()
        ));
    }
    if next_check
        .shortfalls
        .iter()
        .any(|shortfall| matches!(shortfall, Shortfall::WaitingFailures(_)))
    {
        due.push(
            "A waiting result may be a failure of a cleared plan. See `psqa measurements waiting`."
                .into(),
        );
    }
    if (validation.yearly_due() - now).num_days() < YEARLY_NOTICE_DAYS {
        due.push(format!(
            "Revalidation is due by {}. {}",
            validation.yearly_due().date_naive(),
            way_back(WayBack::Revalidate)
        ));
    }
    let since_validation = dossier
        .plans
        .iter()
        .filter(|plan| plan.frozen.stamp.place > validation.stamp.place);
    let systems: BTreeSet<PlanningSystem> = since_validation
        .map(|plan| plan.frozen.planning_system.clone())
        .collect();
    for system in systems.difference(&dossier.known_systems()) {
        due.push(format!(
            "Plans now come from {system}. Record the upgrade with `psqa qa event`; revalidating takes {VALIDATION_PLANS} such plans."
        ));
    }
    due
}
