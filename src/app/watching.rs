//! What follows from a model's new facts: its summary, its alerts, and the reports that have not gone out.

use std::collections::BTreeSet;

use super::standing::{Outlook, by_node};
use super::{Ops, Result, advice, alerts, audit};
use crate::domain::digest::Digest;
use crate::domain::time::{Moment, Place};
use crate::learn::model::ModelId;
use crate::qa::clearance::{Cause, Dossier, Hold, Observed, Stage, Standing, Summary};
use crate::store::{ALERTS, Alert, Change, MISSED_FAILURE, MODELS, SUMMARIES};

const MODEL_SUSPENDED: &str = "model_suspended";

impl Ops {
    /// Brings up to date all that time, changed settings or a crash have left behind. Gives the news in words.
    pub(super) fn catch_up(&self, now: Moment) -> Result<Vec<String>> {
        let mut news = self.follow_up(now)?;
        self.heed_settings(now)?;
        let mut change = self.store.change();
        self.note_lapses(&mut change, &self.outlook()?, now)?;
        self.commit(change)?;
        news.extend(self.review_models(now)?);
        Ok(news)
    }

    /// Works out again each summary that a new fact has removed. Gives the news in words.
    pub(super) fn review_models(&self, now: Moment) -> Result<Vec<String>> {
        let (mut news, mut reviewed, mut concerns_others) = (Vec::new(), BTreeSet::new(), false);
        for record in self.store.all(MODELS, "")? {
            // A model that cannot be read clears nothing, and the daily check reports it.
            if self.store.get(SUMMARIES, record.id)?.is_none() && self.model(record.id).is_ok() {
                news.extend(self.review_model(record.id, now)?);
                reviewed.insert(record.id);
                concerns_others |= self
                    .store
                    .get(SUMMARIES, record.id)?
                    .is_some_and(|new| new.has_been_validated());
            }
        }
        if concerns_others {
            for (record, summary) in self.outlook()?.models {
                if summary.stage() == Stage::Live
                    && !reviewed.contains(&record.id)
                    && self.model(record.id).is_ok()
                {
                    news.extend(self.review_model(record.id, now)?);
                }
            }
        }
        let replaced = if reviewed.is_empty() {
            0
        } else {
            self.replace_undelivered_clearances(now)?
        };
        if replaced > 0 {
            news.push(format!(
                "{replaced} low-risk reports that had not gone out are replaced."
            ));
        }
        Ok(news)
    }

    pub(super) fn review_model(&self, model: ModelId, now: Moment) -> Result<Vec<String>> {
        let mut change = self.store.change();
        let mut facts = self.facts(model)?;
        let (summary, dossiers) = facts.open();
        if self.store.get(SUMMARIES, model)?.as_ref() != Some(&summary) {
            change.put(SUMMARIES, model, &summary)?;
        }
        let mut others = self.store.all(MODELS, "")?;
        others.retain(|other| other.id != model);
        let others = others
            .iter()
            .map(|other| self.own_summary(other))
            .collect::<Result<Vec<_>>>()?;
        let summary = summary.with_other_models(&others);
        let outlook = Outlook {
            settings: self.settings(),
            purpose: self.store.installation.purpose,
            models: Vec::new(),
        };
        let mut review = Review {
            change: &mut change,
            model,
            now,
            causes: BTreeSet::new(),
            news: Vec::new(),
        };
        for (dossier, standing) in dossiers.iter().zip(outlook.standings(&summary, now)) {
            review.alert_on_misses(dossier, &standing)?;
            review.alert_on_holds(&summary, &standing)?;
            review.alert_on_unfamiliar_plans(dossier, &standing)?;
        }
        review.end_alerts_without_cause(self.store.all(ALERTS, "")?)?;
        let news = review.news;
        self.commit(change)?;
        Ok(news)
    }
}

/// Makes one model's alerts agree with its facts.
struct Review<'a, 'b> {
    change: &'a mut Change<'b>,
    model: ModelId,
    now: Moment,
    /// The ids of the alerts that the facts give a cause for, raised or not.
    causes: BTreeSet<Digest>,
    news: Vec<String>,
}

fn is_predicting(standing: &Standing) -> bool {
    matches!(standing.stage, Stage::Shadow | Stage::Live)
}

impl Review<'_, '_> {
    /// Gives whether it is new.
    fn raise(&mut self, id: Digest, kind: &str, text: String) -> Result<bool> {
        let alert = Alert {
            id,
            at: self.now,
            kind: kind.into(),
            text,
            acknowledged: None,
            model: Some(self.model),
        };
        let raised = alerts::raise_once(self.change, alert)?;
        self.news.extend(raised.clone());
        Ok(raised.is_some())
    }

    fn alert_on_misses(&mut self, dossier: &Dossier, standing: &Standing) -> Result<()> {
        for plan in &dossier.observed {
            let Some(failure) = plan.failure.filter(|_| plan.is_missed()) else {
                continue;
            };
            let id = Alert::id_of_miss(self.model, plan.frozen.plan, failure.result);
            self.causes.insert(id);
            if is_predicting(standing) || plan.frozen.selection.left_to_chance {
                self.raise(id, MISSED_FAILURE, describe_miss(self.model, plan))?;
            }
        }
        Ok(())
    }

    fn alert_on_holds(&mut self, summary: &Summary, standing: &Standing) -> Result<()> {
        for hold in summary
            .machine(&standing.machine)
            .iter()
            .flat_map(|machine| &machine.holds)
        {
            let id = self.id_of_hold(standing, hold);
            self.causes.insert(id);
            if hold.ended.is_some() || !is_predicting(standing) || !standing.is_suspended() {
                continue;
            }
            let next = advice::way_back(hold.cause.way_back(), self.model, standing);
            let text = format!(
                "Model {} is suspended on {}: {}. {next}",
                self.model.short(),
                standing.machine,
                hold.cause
            );
            // What a person decided is in the audit log under their own name.
            if self.raise(id, MODEL_SUSPENDED, text)? && hold.recorded.is_none() {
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

    fn id_of_hold(&self, standing: &Standing, hold: &Hold) -> Digest {
        // A poor record's date moves with each commissioning, and it is still the same cause.
        let since = if matches!(hold.cause, Cause::PoorRecord(_)) {
            Place::default()
        } else {
            hold.since.place
        };
        let machine = standing.machine.as_str().to_lowercase();
        Alert::id_of(MODEL_SUSPENDED, format!("{} {machine} {since}", self.model))
    }

    fn alert_on_unfamiliar_plans(&mut self, dossier: &Dossier, standing: &Standing) -> Result<()> {
        let id = self.model.short();
        if let Some(point) = dossier
            .charts()
            .unfamiliar_plans
            .alarm()
            .filter(|_| is_predicting(standing))
        {
            let text = format!(
                "More plans on {} are unfamiliar to model {id} than before. They are all measured; consider training on the newer plans.",
                dossier.name
            );
            self.news.extend(alerts::raise(
                self.change,
                "unfamiliar_plans",
                format!("{id} {}", point.plan),
                text,
                self.now,
            )?);
        }
        Ok(())
    }

    /// Acknowledged ones go too, so that taking the void back raises them anew. The audit log keeps them.
    fn end_alerts_without_cause(&mut self, stored: Vec<Alert>) -> Result<()> {
        for alert in stored {
            if alert.model == Some(self.model) && !self.causes.contains(&alert.id) {
                self.change.remove(ALERTS, alert.id);
                audit(
                    self.change,
                    &by_node("", self.now),
                    "alert ended",
                    self.model,
                    &alert.text,
                )?;
                let what = if alert.kind == MISSED_FAILURE {
                    "a missed failure"
                } else {
                    "a suspension"
                };
                self.news.push(format!(
                    "Alert {}, of {what}, has ended: its cause no longer stands.",
                    alert.id.short()
                ));
            }
        }
        Ok(())
    }
}

fn describe_miss(model: ModelId, plan: &Observed) -> String {
    let what = match plan.action_failure {
        Some(_) => "failed its measurement",
        None => "measured under the model's stricter limit, though above the action limit",
    };
    format!(
        "Model {} missed a failure on {}: it did not flag plan {}, which then {what}.",
        model.short(),
        plan.frozen.name_in_plan,
        plan.frozen.plan.short()
    )
}
