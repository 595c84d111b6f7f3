//! Makes one model's alerts agree with its facts: raises the new ones, and ends those whose cause
//! has been voided.

use std::collections::BTreeSet;

use crate::app::alerts::{catalogue, raise};
use crate::app::base::{News, Result, audit, by_node};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::learn::model::ModelId;
use crate::qa::clearance::{Dossier, Standing, Summary};
use crate::qa::routine::is_predicting;
use crate::store::Change;
use crate::store::format::ALERTS;
use crate::store::format::indexes::MODEL_ALERTS;

pub struct ModelAlerts<'a, 'b> {
    change: &'a mut Change<'b>,
    model: ModelId,
    now: Moment,
    /// The ids of the alerts that the facts give a cause for, whether they are raised or not.
    with_cause: BTreeSet<Digest>,
    news: Vec<News>,
}

impl<'a, 'b> ModelAlerts<'a, 'b> {
    pub fn new(change: &'a mut Change<'b>, model: ModelId, now: Moment) -> Self {
        Self {
            change,
            model,
            now,
            with_cause: BTreeSet::new(),
            news: Vec::new(),
        }
    }

    pub fn raise_on_misses(&mut self, dossier: &Dossier, standing: &Standing) -> Result<()> {
        for plan in dossier.observed.iter().filter(|plan| plan.is_missed()) {
            let Some(failure) = plan.failure else {
                continue;
            };
            let alert = catalogue::missed_failure(self.model, plan, failure.result, self.now);
            self.with_cause.insert(alert.id);
            // A retired model's miss still matters if it let the plan go unmeasured.
            if is_predicting(standing) || plan.frozen.selection.left_to_chance {
                self.news.extend(raise(self.change, alert)?);
            }
        }
        Ok(())
    }

    pub fn raise_on_holds(&mut self, summary: &Summary, standing: &Standing) -> Result<()> {
        let Some(machine) = summary.machine(&standing.machine) else {
            return Ok(());
        };
        for hold in &machine.holds {
            let alert = catalogue::model_suspended(self.model, standing, hold, self.now);
            self.with_cause.insert(alert.id);
            if hold.ended.is_some() || !is_predicting(standing) || !standing.is_suspended() {
                continue;
            }
            let Some(news) = raise(self.change, alert)? else {
                continue;
            };
            self.news.push(news);
            // What a person decided is in the audit log already, under their own name.
            if hold.recorded.is_none() {
                let detail = format!("on {}: {}", standing.machine, hold.cause);
                audit(
                    self.change,
                    &by_node("", self.now),
                    "suspended",
                    self.model,
                    detail,
                )?;
            }
        }
        Ok(())
    }

    pub fn raise_on_unfamiliar_plans(
        &mut self,
        dossier: &Dossier,
        standing: &Standing,
    ) -> Result<()> {
        if is_predicting(standing)
            && let Some(point) = dossier.charts().unfamiliar_plans.alarm()
        {
            let alert =
                catalogue::unfamiliar_plans(self.model, &dossier.name, point.plan, self.now);
            self.news.extend(raise(self.change, alert)?);
        }
        Ok(())
    }

    /// Gives all the news. Acknowledged alerts are removed too, so that taking the void back raises
    /// them anew; the audit log keeps them.
    pub fn end_those_without_cause(mut self) -> Result<Vec<News>> {
        let records = self.change.committed();
        for entry in records.entries_under(MODEL_ALERTS, &self.model) {
            let ((_, id), ()) = entry?;
            if !self.with_cause.contains(&id)
                && let Some(alert) = records.get(ALERTS, id)?
            {
                self.change.remove_alert(&alert);
                audit(
                    self.change,
                    &by_node("", self.now),
                    "alert ended",
                    self.model,
                    &alert.text,
                )?;
                self.news.push(News::AlertEnded(Box::new(alert)));
            }
        }
        Ok(self.news)
    }
}
