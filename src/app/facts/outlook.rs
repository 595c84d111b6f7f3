//! The settings and every model's summary, as they are at one moment.

use std::sync::Arc;

use super::model::own_summary;
use crate::app::base::{App, Refusal, Result};
use crate::domain::clinic::{Clinic, Purpose};
use crate::domain::gamma::{ActionLimit, Criterion};
use crate::domain::names::MachineName;
use crate::domain::time::Moment;
use crate::learn::model::ModelId;
use crate::qa::clearance::{Attempt, Circumstances, Limits, Stage, Standing, Summary, results};
use crate::store::Records;
use crate::store::format::{MODELS, ModelRecord, PlanRecord};
use crate::system::settings::Settings;

/// The settings and every model's summary at one moment. Whoever is going to write takes it after
/// opening their change, so that it stays true.
pub struct Outlook {
    pub settings: Arc<Settings>,
    pub purpose: Purpose,
    pub models: Vec<StoredModel>,
}

pub struct StoredModel {
    pub record: ModelRecord,
    /// With what the other models' facts mean for it.
    pub summary: Summary,
}

impl Outlook {
    pub fn of(app: &App) -> Result<Self> {
        let records = app.store.all(MODELS)?;
        let mut summaries = Vec::new();
        for record in &records {
            summaries.push(own_summary(app, record)?);
        }
        let mut outlook = Self::without_models(app);
        for (record, summary) in records.into_iter().zip(&summaries) {
            let summary = summary.clone().with_other_models(&summaries);
            outlook.models.push(StoredModel { record, summary });
        }
        Ok(outlook)
    }

    pub fn without_models(app: &App) -> Self {
        Self {
            settings: app.settings(),
            purpose: app.store.installation.purpose,
            models: Vec::new(),
        }
    }

    pub fn clinic(&self) -> &Clinic {
        &self.settings.clinic
    }

    pub fn circumstances(&self, now: Moment) -> Circumstances<'_> {
        Circumstances {
            clinic: self.clinic(),
            purpose: self.purpose,
            monthly_grace_days: self.settings.monthly_grace_days,
            now,
        }
    }

    pub fn standing(&self, summary: &Summary, machine: &MachineName, now: Moment) -> Standing {
        summary.standing(machine, self.circumstances(now))
    }

    /// One for each of the model's machines.
    pub fn standings(&self, summary: &Summary, now: Moment) -> Vec<Standing> {
        summary.standings(self.circumstances(now))
    }

    pub fn summary(&self, id: ModelId) -> Option<&Summary> {
        let model = self.models.iter().find(|model| model.record.id == id)?;
        Some(&model.summary)
    }

    /// For a model that is known to be stored.
    pub fn summary_of(&self, record: &ModelRecord) -> Result<&Summary> {
        Ok(self
            .summary(record.id)
            .ok_or(Refusal::NoSuchModel(record.id))?)
    }

    /// Today's limits for a result of a plan that names this machine.
    pub fn limits(&self, name: &MachineName, criterion: &Criterion) -> Limits {
        let clinic = self.clinic();
        let action = clinic.limit_to_judge(clinic.machine_name(name), criterion);
        let mut limits = Limits {
            action,
            model: None,
        };
        for model in &self.models {
            if model.stage_on(name) == Some(Stage::Live) {
                limits = limits.strictest(Limits {
                    action: None,
                    model: model.limit_for(criterion),
                });
            }
        }
        limits
    }

    /// The highest action limit of the machine, under any criterion.
    pub fn highest_limit(&self, name: &MachineName) -> Option<ActionLimit> {
        let clinic = self.clinic();
        let criteria = clinic.criteria_for_plan(name);
        criteria
            .map(|listed| listed.action_limit)
            .max_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// A plan's results in the order of entry. Each is held to the strictest limits that have ever
    /// judged it, today's included.
    pub fn attempts(&self, records: &Records, plan: &PlanRecord) -> Result<Vec<Attempt>> {
        let mut attempts = Vec::new();
        for result in records.results_of(plan.id)? {
            let today = self.limits(&plan.name_in_plan(), &result.measurement.criterion);
            attempts.push(Attempt {
                limits: result.limits.strictest(today),
                ..result.attempt()
            });
        }
        results::mark_unrepeated_setup_errors(&mut attempts);
        Ok(attempts)
    }
}

impl StoredModel {
    /// None if the model does not know the machine.
    pub fn stage_on(&self, name: &MachineName) -> Option<Stage> {
        self.summary.machine(name).map(|machine| machine.stage)
    }

    /// The limit by which it counts failures, which may be stricter than the action limit.
    pub fn limit_for(&self, criterion: &Criterion) -> Option<ActionLimit> {
        let goals = &self.summary.terms.goals;
        let goal = goals.iter().find(|goal| goal.criterion == *criterion)?;
        Some(goal.limit)
    }
}
