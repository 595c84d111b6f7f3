//! The index of terms by which plans are found. It is kept in the same change as each plan's record.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Change, PLANS, PlanRecord, Result, TERMS};
use crate::domain::digest::Digest;

const MAX_WORD_CHARS: usize = 40;
const MOST_WORDS: usize = 8;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum View {
    /// Received plans that are not low risk, and are not measured, signed off or superseded.
    ToMeasure,
    #[default]
    Received,
    Imported,
    All,
}

pub fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .take(MOST_WORDS)
        .map(|word| word.to_lowercase().chars().take(MAX_WORD_CHARS).collect())
}

/// A facet's term ends in the separator, so that it matches only whole.
pub fn facet(name: &str, value: impl std::fmt::Display) -> String {
    format!(
        "{name}:{}/",
        value.to_string().to_lowercase().replace('/', " ")
    )
}

pub fn view_term(view: View) -> String {
    facet("view", format!("{view:?}"))
}

pub fn patient_term(key: Digest) -> String {
    facet("patient", key.short())
}

pub fn label_term(key: Digest) -> String {
    facet("label", key.short())
}

pub fn uid_term(uid: &str) -> String {
    facet("uid", Digest::of(uid.as_bytes()).short())
}

impl PlanRecord {
    pub fn terms(&self) -> BTreeSet<String> {
        let texts = [
            &self.patient_id,
            self.patient_id.trim_start_matches('0'),
            &self.patient_name,
            &self.plan_label,
        ];
        let mut terms: BTreeSet<String> = texts
            .into_iter()
            .flat_map(words)
            .map(|word| format!("word:{word}/"))
            .collect();
        let views = [
            Some(View::All),
            Some(if self.reports.is_empty() {
                View::Imported
            } else {
                View::Received
            }),
            self.awaits_measurement.then_some(View::ToMeasure),
        ];
        terms.extend(views.into_iter().flatten().map(view_term));
        terms.extend(
            self.reports
                .last()
                .map(|report| facet("verdict", report.verdict.as_str())),
        );
        terms.extend(self.machine.iter().map(|name| facet("machine", name)));
        terms.insert(facet("lineage", self.lineage.short()));
        terms.extend(self.likeness.map(|likeness| facet("likeness", likeness)));
        terms.extend(self.patient_key().map(patient_term));
        terms.extend(self.label_key().map(label_term));
        terms.insert(uid_term(&self.sop_instance_uid));
        terms
    }

    pub(super) fn index_keys(&self) -> BTreeSet<String> {
        self.terms()
            .into_iter()
            .map(|term| term + &self.order)
            .collect()
    }
}

/// The one way to write a plan's record, so that the index never falls behind.
pub fn put_plan(change: &mut Change, record: &PlanRecord) -> Result<()> {
    let (old, new) = (
        change
            .get(PLANS, record.id)?
            .map(|old| old.index_keys())
            .unwrap_or_default(),
        record.index_keys(),
    );
    old.difference(&new)
        .for_each(|key| change.remove(TERMS, key));
    new.difference(&old)
        .try_for_each(|key| change.put(TERMS, key, &record.id))?;
    change.put(PLANS, record.id, record)
}
