//! Loading a model's facts and its standing, and recording decisions.

use std::sync::Arc;

use super::{NODE, Ops, Result, refused};
use crate::domain::clinic::{MachineName, Purpose};
use crate::domain::gamma::{ActionLimit, Criterion};
use crate::domain::time::{Moment, Place, Stamp};
use crate::learn::model::{Model, ModelId};
use crate::qa::clearance::{
    Act, Attempt, Cause, CheckKind, Circumstances, Decision, Dossier, Followed, Limits, Stage,
    Standing, Summary, results,
};
use crate::store::{Change, DECISIONS, MODELS, ModelRecord, PlanRecord, SUMMARIES, Signature};
use crate::system::settings::Settings;

/// All that is stored about one model.
pub(super) struct Facts {
    pub id: ModelId,
    pub model: Arc<Model>,
    pub decisions: Vec<Decision>,
    followed: Vec<Followed>,
}

impl Facts {
    /// The dossiers take the plans over, so either this or [`Self::open`] is called, and once.
    pub fn dossiers(&mut self) -> Vec<Dossier<'_>> {
        Dossier::all(
            self.id,
            &self.model.card,
            &self.decisions,
            std::mem::take(&mut self.followed),
        )
    }

    /// With the summary that follows from them.
    pub fn open(&mut self) -> (Summary, Vec<Dossier<'_>>) {
        let card = &self.model.card;
        let dossiers = Dossier::all(
            self.id,
            card,
            &self.decisions,
            std::mem::take(&mut self.followed),
        );
        (
            Summary::of(self.id, card, &self.decisions, &dossiers),
            dossiers,
        )
    }
}

/// The settings and every model's summary, as they are at one moment.
pub(super) struct Outlook {
    pub settings: Arc<Settings>,
    pub purpose: Purpose,
    pub models: Vec<(ModelRecord, Summary)>,
}

impl Outlook {
    pub fn circumstances(&self, now: Moment) -> Circumstances<'_> {
        let Settings {
            clinic,
            monthly_grace_days,
            ..
        } = &*self.settings;
        Circumstances {
            clinic,
            purpose: self.purpose,
            monthly_grace_days: *monthly_grace_days,
            now,
        }
    }

    pub fn standings(&self, summary: &Summary, now: Moment) -> Vec<Standing> {
        summary.standings(self.circumstances(now))
    }

    pub fn summary(&self, model: ModelId) -> Option<&Summary> {
        self.models
            .iter()
            .find(|(record, _)| record.id == model)
            .map(|(_, summary)| summary)
    }

    /// For a model that was stored when this outlook was made.
    pub fn summary_of(&self, record: &ModelRecord) -> Result<&Summary> {
        self.summary(record.id)
            .ok_or_else(|| refused(format!("there is no model {}", record.id.short())))
    }

    /// Today's limits for a result of a plan that names this machine.
    pub fn limits(&self, name: &MachineName, criterion: &Criterion) -> Limits {
        let clinic = &self.settings.clinic;
        let mut limits = Limits {
            action: clinic.limit_to_judge(clinic.machine_name(name.as_str()), criterion),
            model: None,
        };
        for (_, summary) in &self.models {
            if summary
                .machine(name)
                .is_some_and(|machine| machine.stage == Stage::Live)
            {
                let goal = summary
                    .terms
                    .goals
                    .iter()
                    .find(|goal| goal.criterion == *criterion);
                limits = limits.strictest(Limits {
                    action: None,
                    model: goal.map(|goal| goal.limit),
                });
            }
        }
        limits
    }

    pub fn highest_limit(&self, name: &MachineName) -> Option<ActionLimit> {
        let clinic = &self.settings.clinic;
        let limits = clinic
            .criteria_for(clinic.machine_name(name.as_str()))
            .map(|listed| listed.action_limit);
        limits.max_by(|a, b| a.0.total_cmp(&b.0))
    }
}

impl Ops {
    /// Refused if the model's file cannot be read.
    pub(super) fn facts(&self, id: ModelId) -> Result<Facts> {
        let model = self.model(id)?;
        Ok(Facts {
            id,
            followed: self.store.followed(id, &model.card)?,
            decisions: self.store.decisions()?,
            model,
        })
    }

    pub(super) fn outlook(&self) -> Result<Outlook> {
        let records = self.store.all(MODELS, "")?;
        let summaries = records
            .iter()
            .map(|record| self.own_summary(record))
            .collect::<Result<Vec<_>>>()?;
        let heeding = summaries
            .iter()
            .map(|summary| summary.clone().with_other_models(&summaries));
        let models = records.into_iter().zip(heeding).collect();
        Ok(Outlook {
            settings: self.settings(),
            purpose: self.store.installation.purpose,
            models,
        })
    }

    /// From the model's own facts alone.
    pub(super) fn own_summary(&self, record: &ModelRecord) -> Result<Summary> {
        match self.store.get(SUMMARIES, record.id)? {
            Some(summary) => Ok(summary),
            None if self.model(record.id).is_ok() => Ok(self.facts(record.id)?.open().0),
            None => {
                let since = Stamp {
                    place: Place::END,
                    at: record.added_at,
                };
                Ok(Summary::without_card(
                    record.id,
                    &record.scope,
                    &self.store.decisions()?,
                    since,
                ))
            }
        }
    }

    /// A plan's results in the order of entry, each held to the strictest limits that have judged it or do today.
    pub(super) fn attempts(&self, outlook: &Outlook, plan: &PlanRecord) -> Result<Vec<Attempt>> {
        let mut attempts = Vec::new();
        for record in self.store.results_of(plan.id)? {
            let today = outlook.limits(&plan.name_in_plan(), &record.measurement.criterion);
            attempts.push(Attempt {
                limits: record.limits.strictest(today),
                ..record.attempt()
            });
        }
        results::mark_unrepeated_setup_errors(&mut attempts);
        Ok(attempts)
    }

    /// `model` is None for an event. After the commit, [`Ops::review_models`] draws the consequences.
    pub(super) fn decide(
        &self,
        change: &mut Change,
        model: Option<ModelId>,
        signature: &Signature,
        act: Act,
    ) -> Result<()> {
        let place = self.store.next_place()?;
        change.put(
            DECISIONS,
            place,
            &Decision {
                place,
                signature: signature.clone(),
                model,
                act,
            },
        )?;
        for record in self.store.all(MODELS, "")? {
            if model.is_none_or(|model| model == record.id) {
                change.remove(SUMMARIES, record.id);
            }
        }
        Ok(())
    }

    /// Records each overdue check that has not been recorded yet.
    pub(super) fn note_lapses(
        &self,
        change: &mut Change,
        outlook: &Outlook,
        now: Moment,
    ) -> Result<()> {
        for (record, summary) in &outlook.models {
            for standing in outlook.standings(summary, now) {
                let Some(validation) = standing
                    .validation
                    .filter(|_| standing.stage == Stage::Live)
                else {
                    continue;
                };
                for hold in standing.holds.iter().filter(|hold| !hold.is_dated()) {
                    let (due, after) = match hold.cause {
                        Cause::MonthlyOverdue => (CheckKind::Monthly, validation.last_check.place),
                        Cause::YearlyOverdue => (CheckKind::Revalidation, validation.stamp.place),
                        _ => continue,
                    };
                    let act = Act::Lapsed {
                        machine: standing.machine.clone(),
                        due,
                        after,
                    };
                    self.decide(change, Some(record.id), &by_node("", now), act)?;
                }
            }
        }
        Ok(())
    }
}

pub(super) fn by_node(why: impl Into<String>, now: Moment) -> Signature {
    Signature {
        by: NODE.into(),
        at: now,
        why: why.into(),
    }
}
