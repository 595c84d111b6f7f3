//! A model and its standing, as listings and the API show them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::app::base::NODE;
use crate::app::facts::Outlook;
use crate::domain::names::MachineName;
use crate::domain::plan::{PlanId, PlanningSystem};
use crate::domain::time::Moment;
use crate::qa::clearance::{Approval, Stage, Standing, Summary, Validation, WayBack};
use crate::store::format::ModelRecord;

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

impl ModelView {
    pub(super) fn of(
        record: &ModelRecord,
        summary: &Summary,
        outlook: &Outlook,
        now: Moment,
    ) -> Self {
        let standings = outlook.standings(summary, now);
        let added_systems = standings
            .iter()
            .flat_map(|standing| &standing.added_systems);
        Self {
            state: overall_state(summary, &standings).into(),
            deciding_criteria: summary
                .deciding()
                .iter()
                .map(|criterion| criterion.name())
                .collect(),
            record: record.clone(),
            stage: summary.stage(),
            commissioning: summary.commissioning.clone(),
            machines: standings.iter().map(MachineView::of).collect(),
            validation: ValidationView::of(record, &standings),
            suspension: SuspensionView::oldest(&standings),
            added_systems: added_systems.cloned().collect(),
        }
    }
}

fn overall_state(summary: &Summary, standings: &[Standing]) -> &'static str {
    for word in ["live", "suspended"] {
        if standings.iter().any(|standing| standing.word() == word) {
            return word;
        }
    }
    match summary.stage() {
        Stage::Trained if summary.deciding().is_empty() => "trained",
        Stage::Trained => "commissioned",
        Stage::Shadow | Stage::Live => "shadow",
        Stage::Retired => "retired",
    }
}

impl MachineView {
    fn of(standing: &Standing) -> Self {
        Self {
            state: standing.word().into(),
            may_clear: standing.may_clear(),
            standing: standing.clone(),
            ways_back: standing.ways_back(),
        }
    }
}

impl ValidationView {
    /// None if no machine has been validated.
    fn of(record: &ModelRecord, standings: &[Standing]) -> Option<Self> {
        let validations: Vec<&Validation> = standings
            .iter()
            .filter_map(|standing| standing.validation.as_ref())
            .collect();
        // A validation counts as that day's daily check.
        let stamps = validations.iter().map(|validation| validation.stamp);
        let last_daily = stamps
            .chain(record.last_daily)
            .max_by_key(|stamp| stamp.place)?;
        Some(Self {
            at: validations
                .iter()
                .map(|validation| validation.stamp.at)
                .min()?,
            reference_set: validations
                .iter()
                .flat_map(|validation| validation.reference_set.clone())
                .collect(),
            last_daily: last_daily.at,
            last_monthly: validations
                .iter()
                .map(|validation| validation.last_check.at)
                .min()?,
        })
    }
}

impl SuspensionView {
    fn oldest(standings: &[Standing]) -> Option<Self> {
        let mut first_holds = Vec::new();
        for standing in standings.iter().filter(|standing| standing.is_suspended()) {
            if let Some(hold) = standing.holds.first() {
                first_holds.push((&standing.machine, hold));
            }
        }
        let (machine, hold) = first_holds
            .into_iter()
            .min_by_key(|(_, hold)| hold.since.place)?;
        let (by, why) = match &hold.recorded {
            Some(by_a_person) => by_a_person.clone(),
            None => (NODE.into(), hold.cause.to_string()),
        };
        Some(Self {
            machine: machine.clone(),
            at: hold.since.at,
            by,
            why,
        })
    }
}
