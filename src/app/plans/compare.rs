//! Any two stored plans, side by side.

use serde::{Deserialize, Serialize};

use super::summary::PlanSummary;
use crate::app::base::{App, Op, Result, find_plan};
use crate::app::complexity::rank_of;
use crate::app::facts::{Outlook, assessment_in, stored_plan};
use crate::domain::time::Moment;
use crate::metrics::{self, GroupMetrics};
use crate::qa::complexity::{Complexity, LowestRate, MainMetrics};
use crate::qa::verdict::KeyFigures;
use crate::store::Records;

/// By the starts of their ids.
#[derive(Serialize, Deserialize)]
pub struct ComparePlans(pub [String; 2]);

/// One plan as it stands today, whether it was reported or only imported.
#[derive(Serialize, Deserialize)]
pub struct ProfilePlan(pub String);

#[derive(Debug, Serialize, Deserialize)]
pub struct PlanProfile {
    /// Its rank is among the plans that are stored now, so that two plans are ranked among the
    /// same others.
    #[serde(flatten)]
    pub summary: PlanSummary,
    /// Empty if the plan was declined.
    pub metrics: Vec<GroupMetrics>,
    /// The lowest under each criterion.
    pub measured_rates: Vec<LowestRate>,
}

impl PlanProfile {
    pub fn complexity(&self) -> Option<&Complexity> {
        self.summary.finding.complexity.as_ref()
    }

    pub fn key_figures(&self) -> KeyFigures {
        let predictions = &self.summary.finding.predictions;
        KeyFigures::new(predictions, self.complexity(), &self.metrics)
    }

    pub fn main_metrics(&self) -> MainMetrics {
        MainMetrics::of_only_group(&self.metrics)
    }

    fn of(records: &Records, outlook: &Outlook, start_of_id: &str) -> Result<Self> {
        let record = find_plan(records, start_of_id.trim())?;
        let report = record.reports.last();
        let metrics = match report {
            Some(report) => assessment_in(records, report)?.metrics,
            None => stored_plan(records, &record)?
                .and_then(|plan| {
                    metrics::of_plan(&plan, |beam| outlook.clinic().profile_for(beam)).ok()
                })
                .unwrap_or_default(),
        };
        let mut summary = PlanSummary::of(records, outlook, &record, report)?;
        summary.finding.complexity = rank_of(records, outlook, &record, None)?;
        Ok(Self {
            summary,
            metrics,
            measured_rates: record.lowest_rates,
        })
    }
}

impl Op for ComparePlans {
    type Reply = [PlanProfile; 2];

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        let Self([first, second]) = self;
        let outlook = Outlook::of(app)?;
        Ok([
            PlanProfile::of(&app.store, &outlook, &first)?,
            PlanProfile::of(&app.store, &outlook, &second)?,
        ])
    }
}

impl Op for ProfilePlan {
    type Reply = PlanProfile;

    fn run(self, app: &App, _: Moment) -> Result<Self::Reply> {
        PlanProfile::of(&app.store, &Outlook::of(app)?, &self.0)
    }
}
