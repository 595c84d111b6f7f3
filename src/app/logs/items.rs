//! What is said of each field of the logs that were checked.

use serde::{Deserialize, Serialize};

use crate::app::base::News;
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::formats::trajectory::LogError;
use crate::qa::logs::{Delivery, Errors, Joined, Outcome, Part, Unchecked};

/// Scripts read it as JSON, so its fields keep their names.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CheckedField {
    pub file: String,
    /// A hash of the file.
    pub log: Digest,
    /// Its place among the log's fields, from 0.
    pub field: usize,
    pub is_readable: bool,
    /// Only for a stored plan.
    pub plan: Option<PlanId>,
    pub beam_number: Option<i32>,
    pub beam_name: Option<String>,
    pub result: Outcome,
    pub reasons: Vec<String>,
    /// As given.
    pub mu: Option<f64>,
    /// These two are of actual against expected, while MU rises.
    pub max_leaf_error_mm: Option<f64>,
    pub rms_leaf_error_mm: Option<f64>,
    pub gamma_percent: Option<f64>,
    pub time_s: Option<f64>,
    pub against_plan: Option<Errors>,
    pub against_expected: Option<Errors>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    pub fields: Vec<CheckedField>,
    /// The interrupted beams that these logs have completed.
    joined: Vec<Delivery>,
    pub news: Vec<News>,
}

impl CheckedField {
    /// For a file that has no field to check.
    pub fn passed_over(file: &str, log: Digest, why: &Unchecked) -> Self {
        Self {
            file: file.into(),
            log,
            field: 0,
            is_readable: !matches!(why, Unchecked::Unreadable(_)),
            plan: None,
            beam_number: None,
            beam_name: None,
            result: Outcome::NotChecked,
            reasons: vec![why.to_string()],
            mu: (*why == Unchecked::Imaging).then_some(0.0),
            max_leaf_error_mm: None,
            rms_leaf_error_mm: None,
            gamma_percent: None,
            time_s: None,
            against_plan: None,
            against_expected: None,
        }
    }

    pub(super) fn unreadable(file: &str, log: Digest, error: &LogError) -> Self {
        Self::passed_over(file, log, &Unchecked::Unreadable(error.to_string()))
    }

    /// As the part stands by itself, so a part of a beam is not checked.
    pub(super) fn of(file: &str, beam_name: &str, beam_number: Option<i32>, part: &Part) -> Self {
        let check = &part.check;
        let mut reasons = reasons_of(part);
        let mut result = check.outcome();
        if let Some(shortfall) = part.shortfall() {
            reasons.push(shortfall.to_string());
            result = result.max(Outcome::NotChecked);
        }
        Self {
            file: file.into(),
            log: part.log,
            field: part.field,
            is_readable: true,
            plan: None,
            beam_number,
            beam_name: Some(beam_name.into()),
            result,
            reasons,
            mu: Some(check.mu),
            max_leaf_error_mm: Some(check.against_expected.leaf_mm.largest),
            rms_leaf_error_mm: Some(check.against_expected.leaf_mm.rms),
            gamma_percent: check.gamma_percent,
            time_s: Some(check.time_s),
            against_plan: check.against_plan.clone(),
            against_expected: Some(check.against_expected.clone()),
        }
    }
}

fn reasons_of(part: &Part) -> Vec<String> {
    let deviations = part.check.deviations.iter().map(ToString::to_string);
    let unchecked = part.check.unchecked.iter().map(ToString::to_string);
    deviations.chain(unchecked).collect()
}

impl Findings {
    pub fn of(field: CheckedField) -> Self {
        Self {
            fields: vec![field],
            ..Self::default()
        }
    }

    /// Adds a field, given what became of it in its beam's history.
    pub(super) fn add(&mut self, mut field: CheckedField, joined: Joined) {
        if let Joined::Known(Outcome::AsPlanned) = joined {
            field.result = Outcome::AsPlanned;
            field.reasons.clear();
        }
        self.fields.push(field);
        if let Joined::Whole(delivery) = joined
            && delivery.parts.len() > 1
        {
            self.settle(delivery);
        }
    }

    /// Adds the findings on later logs, which may complete a beam of these.
    pub fn extend(&mut self, later: Self) {
        self.fields.extend(later.fields);
        self.news.extend(later.news);
        for delivery in later.joined {
            self.settle(delivery);
        }
    }

    /// Each part of a whole beam gets the outcome of them all.
    fn settle(&mut self, delivery: Delivery) {
        let is_part = |field: &CheckedField| {
            let mut parts = delivery.parts.iter();
            parts.any(|part| part.log == field.log && part.field == field.field)
        };
        for field in self.fields.iter_mut().filter(|field| is_part(field)) {
            field.result = delivery.outcome();
            field.reasons = delivery.parts.iter().flat_map(reasons_of).collect();
            field.reasons.dedup();
        }
        self.joined.push(delivery);
    }

    /// Whether a field deviates, or a file cannot be read.
    pub fn has_failure(&self) -> bool {
        let mut fields = self.fields.iter();
        fields.any(|field| field.result == Outcome::Deviates || !field.is_readable)
    }
}
