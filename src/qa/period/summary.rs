//! A period, machine by machine. It names plans by their ids, and no patient.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::charts::ControlChart;
use super::failures::FailedPlan;
use super::figures::Figures;
use crate::domain::names::MachineName;
use crate::domain::time::Moment;
use crate::domain::treatment_site::TreatmentSite;
use crate::domain::voids::VoidedResult;
use crate::learn::model::ModelId;
use crate::qa::clearance::{Cause, Decision};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Period {
    pub first_day: NaiveDate,
    pub last_day: NaiveDate,
    /// What became of each plan is told as of then.
    pub made_at: Moment,
    pub simulated: bool,
    pub figures: Figures,
    pub machines: Vec<MachinePeriod>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct MachinePeriod {
    /// As the settings name it, or else as plans do. Empty for the plans that name none.
    pub name: MachineName,
    pub figures: Figures,
    /// None stands for the plans whose treatment site is unknown.
    pub by_site: Vec<(Option<TreatmentSite>, Figures)>,
    pub failures: Vec<FailedPlan>,
    /// Oldest first.
    pub happenings: Vec<Happening>,
    pub voids: Vec<VoidedResult>,
    pub charts: Vec<ControlChart>,
    /// They were received in the period and erased since, so nothing above counts them.
    pub erased_plans: usize,
    /// Those of them that had failed.
    pub erased_failures: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Happening {
    pub at: Moment,
    pub what: Happened,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Happened {
    /// A check, an event, or a step in a model's life.
    Decided(Box<Decision>),
    /// Results stopped the model, and nobody had to decide that.
    Stopped { model: ModelId, cause: Cause },
}

impl MachinePeriod {
    pub fn figures_of(&mut self, site: &Option<TreatmentSite>) -> &mut Figures {
        let known = self.by_site.iter().position(|(known, _)| known == site);
        let index = known.unwrap_or_else(|| {
            self.by_site.push((site.clone(), Figures::default()));
            self.by_site.len() - 1
        });
        &mut self.by_site[index].1
    }

    /// Whether nothing at all is on record for it in the period.
    pub fn is_idle(&self) -> bool {
        self.figures == Figures::default()
            && self.happenings.is_empty()
            && self.voids.is_empty()
            && self.charts.is_empty()
    }
}
