//! Results that wait: matching them when their plans come, and assigning or discarding them by hand.

use chrono::NaiveDateTime;
use serde::{Deserialize, Serialize};

use super::entering::{Entered, Entering, Source};
use super::reporting::Arrival;
use super::standing::by_node;
use super::{IfNoStore, Op, Ops, Result, audit, refused, sign, waiting_list};
use crate::domain::gamma::Tolerance;
use crate::domain::plan::Reading;
use crate::domain::time::Moment;
use crate::formats::sheets::{
    Entry, Field, KnownPlan, Matcher, ProblemKind, Row, loose_patient_id,
};
use crate::store::terms::put_plan;
use crate::store::{PLANS, PlanRecord, Settled, WAITING, WaitingResult};

#[derive(Serialize, Deserialize)]
pub struct ListWaiting;

impl Op for ListWaiting {
    /// In the order of entry.
    type Reply = Vec<WaitingResult>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        let mut waiting = ops.store.all(WAITING, "")?;
        waiting.sort_by_key(|result| result.entered.place);
        Ok(waiting)
    }
}

/// Tries every waiting result again. It follows a whole import of plans, since half of one could hide a second match.
#[derive(Serialize, Deserialize)]
pub struct MatchWaiting;

impl Op for MatchWaiting {
    type Reply = Vec<String>;

    fn if_no_store(&self) -> IfNoStore {
        IfNoStore::AsIfEmpty
    }

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        ops.try_again(&ListWaiting.run(ops, now)?, now)
    }
}

impl Ops {
    /// Before a plan is assessed, so that it is never cleared with its own failure waiting.
    pub(super) fn match_waiting_before_assessing(
        &self,
        reading: &Reading,
        arrival: &Arrival,
        now: Moment,
    ) -> Result<()> {
        let record = PlanRecord::new(reading, arrival);
        let waiting = self.waiting_for(&record)?;
        if waiting.is_empty() {
            return Ok(());
        }
        let mut change = self.store.change();
        if change.get(PLANS, record.id)?.is_none() {
            put_plan(
                &mut change,
                &PlanRecord {
                    order: self.store.next_key()?,
                    ..record
                },
            )?;
        }
        self.commit(change)?;
        self.try_again(&waiting, now).map(drop)
    }

    fn try_again(&self, waiting: &[WaitingResult], now: Moment) -> Result<Vec<String>> {
        if waiting.is_empty() {
            return Ok(Vec::new());
        }
        let settings = self.settings();
        let mut entering = Entering::start(self, by_node("", now), Source::Waiting)?;
        let matcher = self.matcher([""], &settings.clinic, now)?;
        let mut matched = 0;
        for id in waiting.iter().map(|result| result.id) {
            let Some(result) = entering
                .change
                .get(WAITING, id)?
                .filter(|result| result.voided_from.is_none())
            else {
                continue;
            };
            let Ok(entry) = result.row.entry() else {
                continue;
            };
            match entering.enter(&matcher, &entry, Some(&result))? {
                Entered::Problem(problem) if problem != result.problem => {
                    let result = WaitingResult {
                        problem,
                        awaits: self.awaited_by(&result.row, &matcher)?,
                        ..result
                    };
                    entering.remarks.extend(waiting_list::put(
                        &mut entering.change,
                        &result,
                        &matcher,
                        now,
                    )?);
                }
                Entered::Problem(_) => {}
                _ => matched += 1,
            }
        }
        let summary = format!(
            "{matched} waiting results have found their plans, and {} still wait.",
            waiting.len() - matched
        );
        Ok([vec![summary], entering.finish(false)?].concat())
    }
}

/// A person names a waiting result's plan, and supplies what its row lacks.
#[derive(Default, Serialize, Deserialize)]
pub struct AssignWaiting {
    pub id: String,
    pub plan: String,
    pub beam: Option<String>,
    pub date: Option<NaiveDateTime>,
    pub device: Option<String>,
    pub tolerance: Option<Tolerance>,
    pub gpr: Option<f64>,
    pub by: String,
}

impl Op for AssignWaiting {
    type Reply = Vec<String>;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let settings = ops.settings();
        let mut entering = Entering::start(ops, sign(&self.by, "", now)?, Source::Waiting)?;
        let waiting = ops.by_prefix(WAITING, "waiting result", &self.id)?;
        let plan = ops.plan(&self.plan)?;
        if waiting.voided_from == Some(plan.id) {
            return Err(refused(
                "it was voided under this very plan; `psqa measurements restore` takes that back",
            ));
        }
        let (plan_id, patient) = (plan.id, plan.patient_id.clone());
        let entry = Entry {
            psqa_id: plan_id.to_string(),
            ..self.mend(&waiting.row)?
        };
        // The person's word counts, even against the plan's date.
        let matcher = Matcher::new(
            vec![KnownPlan {
                date: None,
                ..plan.for_matching()
            }],
            &settings.clinic,
            now.date_naive(),
        );
        let mut said = vec![match entering.enter(&matcher, &entry, Some(&waiting))? {
            Entered::New(record) => {
                format!(
                    "Measurement {} of plan {} is stored.",
                    record.id.short(),
                    record.measurement.plan.short()
                )
            }
            Entered::AlreadyStored => {
                "That plan has this result already, so it waits no more.".into()
            }
            Entered::Void(advice) => {
                return Err(refused(format!(
                    "that plan has this result, and it is void: {advice}"
                )));
            }
            Entered::Problem(problem) => {
                return Err(refused(format!("it goes on waiting: {problem}")));
            }
        }];
        let row_patient = &waiting.row.patient_id;
        if !row_patient.is_empty() && loose_patient_id(row_patient) != loose_patient_id(&patient) {
            said.push(format!(
                "Note: its row names the patient {row_patient}, and that plan is of {patient}."
            ));
        }
        let mut detail = waiting.id.short();
        if let Some(rate) = waiting.row.gpr.filter(|&rate| rate != entry.gpr) {
            said.push(format!(
                "Note: its row says {rate}%, and it is stored as {}%.",
                entry.gpr
            ));
            detail += &format!(", with {}% in the place of {rate}%", entry.gpr);
        }
        audit(
            &mut entering.change,
            &entering.signature,
            "assigned waiting result",
            plan_id,
            detail,
        )?;
        said.extend(entering.finish(false)?);
        Ok(said)
    }
}

impl AssignWaiting {
    /// The row as an entry that names no plan. Nothing that could not be read is guessed.
    fn mend(&self, row: &Row) -> Result<Entry> {
        let problem = row.problem.as_ref();
        let is_rate_in_doubt = problem.is_some_and(|problem| {
            matches!(
                problem.kind,
                ProblemKind::NotGamma | ProblemKind::StruckOut | ProblemKind::Suspect
            )
        });
        let lacks = |option: &str| {
            refused(format!(
                "{}. Give the right value with {option}",
                problem.map_or("its row lacks a value", |problem| &problem.message)
            ))
        };
        if row
            .unread
            .keys()
            .any(|field| matches!(field, Field::Normalisation | Field::DoseThreshold))
        {
            return Err(lacks("`measurements add`, and discard this one"));
        } else if row.unread.contains_key(&Field::Beam) && self.beam.is_none() {
            return Err(lacks("--beam"));
        }
        Ok(Entry {
            psqa_id: String::new(),
            sop_instance_uid: String::new(),
            patient_id: String::new(),
            plan_label: String::new(),
            beam: self.beam.clone().unwrap_or(row.beam.clone()),
            date: self.date.or(row.date).ok_or_else(|| lacks("--date"))?,
            device: self
                .device
                .clone()
                .or(Some(row.device.clone()))
                .filter(|name| !name.is_empty())
                .ok_or_else(|| lacks("--device"))?,
            tolerance: self
                .tolerance
                .or(row.tolerance)
                .ok_or_else(|| lacks("--criterion"))?,
            normalisation: row.normalisation,
            dose_threshold: row.dose_threshold,
            gpr: self
                .gpr
                .or(row.gpr.filter(|_| !is_rate_in_doubt))
                .ok_or_else(|| lacks("--gpr"))?,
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
    type Reply = Vec<String>;

    fn run(self, ops: &Ops, now: Moment) -> Result<Self::Reply> {
        let signature = sign(&self.by, &self.why, now)?;
        let (mut change, mut said) = (ops.store.change(), Vec::new());
        for id in &self.ids {
            let waiting = ops.by_prefix(WAITING, "waiting result", id)?;
            let rate = waiting
                .row
                .gpr
                .map_or("no rate".into(), |gpr| format!("{gpr}%"));
            let what = format!("{} ({rate})", waiting.id.short());
            audit(
                &mut change,
                &signature,
                "discarded waiting result",
                "",
                &what,
            )?;
            said.push(format!("The waiting result {what} is discarded."));
            said.extend(waiting_list::settle(
                &mut change,
                &waiting,
                Settled::Discarded(signature.clone()),
            )?);
        }
        ops.commit(change)?;
        Ok(said)
    }
}
