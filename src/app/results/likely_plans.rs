//! The plans to offer a person for a waiting result. They are only offered: nothing is ever
//! assigned by these rules.

use std::collections::BTreeSet;

use crate::app::base::Result;
use crate::app::facts::plans_named_by;
use crate::formats::sheets::loose_patient_id;
use crate::qa::entry::likeness::{Likeness, Names, likeness};
use crate::store::Records;
use crate::store::format::{PLANS, PlanRecord, TERMS, Term, View, WaitingResult};

const MOST_OFFERED: usize = 6;
/// A mistyped patient id is looked for among so many of the newest plans.
const RECENT_PLANS: usize = 300;

pub struct LikelyPlan {
    pub record: PlanRecord,
    pub likeness: Likeness,
}

/// It serves many waiting results with one look at the newest plans.
pub struct LikelyPlans<'a> {
    records: &'a Records,
    recent: Vec<PlanRecord>,
}

impl<'a> LikelyPlans<'a> {
    pub fn new(records: &'a Records) -> Result<Self> {
        let mut recent = Vec::new();
        let all = records.entries_under(TERMS, &Term::view(View::All));
        for entry in all.rev().take(RECENT_PLANS) {
            let (_, id) = entry?;
            recent.extend(records.get(PLANS, id)?);
        }
        Ok(Self { records, recent })
    }

    /// The likeliest first, and of equally likely ones the last that was made before the result.
    pub fn of(&self, waiting: &WaitingResult) -> Result<Vec<LikelyPlan>> {
        let row = &waiting.row;
        let patient_id = loose_patient_id(&row.patient_id);
        let in_row = Names {
            plan_id: &row.psqa_id,
            uid: &row.sop_instance_uid,
            patient_id: &patient_id,
            label: &row.plan_label,
        };

        let named = plans_named_by(self.records, row)?;
        let mut passed = BTreeSet::from_iter(waiting.voided_from);
        let mut likely = Vec::new();
        for record in named.iter().chain(&self.recent) {
            let in_plan = Names {
                plan_id: &record.id.to_string(),
                uid: &record.sop_instance_uid,
                patient_id: &loose_patient_id(&record.patient_id),
                label: &record.plan_label,
            };
            if passed.insert(record.id)
                && let Some(likeness) = likeness(&in_row, &in_plan)
            {
                let record = record.clone();
                likely.push(LikelyPlan { record, likeness });
            }
        }

        let measured = waiting.day();
        likely.sort_by_key(|LikelyPlan { record, likeness }| {
            let made = record.plan_date.unwrap_or(record.received_at.date_naive());
            let distance = (measured - made).abs();
            (*likeness, record.verification, made > measured, distance)
        });
        likely.truncate(MOST_OFFERED);
        Ok(likely)
    }
}
