//! A person assigns a waiting result to its plan, or discards it.

use chrono::NaiveDateTime;
use serde::{Deserialize, Serialize};

use super::entering::{Entered, Entering, Source};
use super::waiting_list;
use crate::app::base::{
    App, Missing, News, Noun, Op, OpError, Refusal, Result, audit, by_prefix, find_plan, sign,
};
use crate::app::facts::known_plan;
use crate::domain::gamma::{Normalisation, Tolerance};
use crate::domain::names::DeviceName;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::formats::sheets::{Entry, Field, KnownPlan, Matcher, Row, loose_patient_id};
use crate::store::format::{Settled, WAITING};

/// Names a waiting result's plan, and supplies what its row lacks.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct AssignWaiting {
    pub id: String,
    pub plan: String,
    pub beam: Option<String>,
    pub date: Option<NaiveDateTime>,
    pub device: Option<DeviceName>,
    pub tolerance: Option<Tolerance>,
    pub normalisation: Option<Normalisation>,
    pub dose_threshold: Option<f64>,
    pub gpr: Option<f64>,
    pub by: String,
}

impl Op for AssignWaiting {
    type Reply = Vec<News>;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let settings = app.settings();
        let mut entering = Entering::start(app, sign(&self.by, "", now)?, Source::Waiting)?;
        let waiting = by_prefix(&app.store, WAITING, Noun::WaitingResult, &self.id)?;
        let plan = find_plan(&app.store, &self.plan)?;
        if waiting.voided_from == Some(plan.id) {
            return Err(Refusal::VoidedUnderThisPlan.into());
        }
        let entry = self.mend(&waiting.row, plan.id)?;

        // The person's word counts, even against the plan's date.
        let only_plan = KnownPlan {
            date: None,
            ..known_plan(plan.clone())
        };
        let matcher = Matcher::new(vec![only_plan], &settings.clinic, now.date_naive());
        let mut news = vec![match entering.enter(&matcher, &entry, Some(&waiting))? {
            Entered::New(record) => News::ResultStored {
                result: record.id,
                plan: record.measurement.plan,
            },
            Entered::AlreadyStored => News::WaitingWasStoredAlready,
            Entered::Void(void) => return Err(Refusal::StoredAndVoid(void).into()),
            Entered::Problem(problem) => return Err(Refusal::StillWaiting(problem).into()),
        }];

        let in_row = waiting.row.patient_id;
        if !in_row.is_empty() && loose_patient_id(&in_row) != loose_patient_id(&plan.patient_id) {
            news.push(News::AssignedToOtherPatient {
                in_row,
                in_plan: plan.patient_id,
            });
        }
        let mut detail = waiting.id.short();
        if let Some(in_row) = waiting.row.gpr
            && in_row != entry.gpr
        {
            news.push(News::AssignedWithOtherRate {
                in_row,
                stored: entry.gpr,
            });
            detail += &format!(", with {}% in the place of {in_row}%", entry.gpr);
        }
        audit(
            &mut entering.change,
            &entering.signature,
            "assigned waiting result",
            plan.id,
            detail,
        )?;
        news.extend(entering.commit()?);
        Ok(news)
    }
}

impl AssignWaiting {
    /// The row as an entry for the plan. Nothing that could not be read is guessed.
    fn mend(&self, row: &Row, plan: PlanId) -> Result<Entry> {
        let lacks = |missing: Missing| -> OpError {
            let problem = row.problem.as_ref().map(|problem| problem.message.clone());
            Refusal::RowLacks { missing, problem }.into()
        };
        if (row.unread.contains_key(&Field::Normalisation) && self.normalisation.is_none())
            || (row.unread.contains_key(&Field::DoseThreshold) && self.dose_threshold.is_none())
        {
            return Err(lacks(Missing::Analysis));
        }
        if row.unread.contains_key(&Field::Beam) && self.beam.is_none() {
            return Err(lacks(Missing::Beam));
        }
        let date = self.date.or(row.date).ok_or_else(|| lacks(Missing::Date))?;
        let device = self.device.clone().unwrap_or(row.device.clone());
        if device.is_empty() {
            return Err(lacks(Missing::Device));
        }
        let tolerance = self
            .tolerance
            .or(row.tolerance)
            .ok_or_else(|| lacks(Missing::Criterion))?;
        let gpr = self
            .gpr
            .or(row.trusted_rate())
            .ok_or_else(|| lacks(Missing::Rate))?;
        Ok(Entry {
            psqa_id: plan.to_string(),
            sop_instance_uid: String::new(),
            patient_id: String::new(),
            plan_label: String::new(),
            beam: self.beam.clone().unwrap_or(row.beam.clone()),
            date,
            device,
            tolerance,
            normalisation: self.normalisation.or(row.normalisation),
            dose_threshold: self.dose_threshold.or(row.dose_threshold),
            gpr,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct DiscardWaiting {
    pub ids: Vec<String>,
    pub by: String,
    pub why: String,
}

impl Op for DiscardWaiting {
    type Reply = Vec<News>;

    fn run(self, app: &App, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, &self.why, now)?;
        let mut change = app.store.change();
        let mut news = Vec::new();
        for id in &self.ids {
            let waiting = by_prefix(&app.store, WAITING, Noun::WaitingResult, id)?;
            let gpr = waiting.row.gpr;
            let detail = match gpr {
                Some(gpr) => format!("{} ({gpr}%)", waiting.id.short()),
                None => format!("{} (no rate)", waiting.id.short()),
            };
            audit(
                &mut change,
                &signature,
                "discarded waiting result",
                "",
                detail,
            )?;
            news.push(News::WaitingDiscarded {
                waiting: waiting.id,
                gpr,
            });
            let settled = Settled::Discarded(signature.clone());
            news.extend(waiting_list::settle(&mut change, &waiting, settled)?);
        }
        app.commit(change)?;
        Ok(news)
    }
}
