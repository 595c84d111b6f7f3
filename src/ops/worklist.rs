//! Finding plans through an index of terms, so that the time does not grow with the number stored.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Op, Ops, Result, plans::PlanSummary};
use crate::{
    assess::Verdict,
    digest::Digest,
    plan::PlanId,
    store::{Change, JOBS, PLANS, PlanRecord, TERMS},
    time::Moment,
};

pub const PAGE_PLANS: usize = 50;
/// No answer looks at more entries than this for each term.
const MOST_HITS: usize = 400;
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

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .take(MOST_WORDS)
        .map(|word| word.to_lowercase().chars().take(MAX_WORD_CHARS).collect())
}

/// A facet's term ends in the separator, so that it matches only whole.
fn facet(name: &str, value: impl std::fmt::Display) -> String {
    format!("{name}:{}/", value.to_string().to_lowercase().replace('/', " "))
}

fn view_term(view: View) -> String {
    facet("view", format!("{view:?}"))
}

impl PlanRecord {
    /// A sign-off holds only for the report that it was given on.
    pub fn is_signed_off(&self) -> bool {
        self.review
            .as_ref()
            .zip(self.reports.last())
            .is_some_and(|(review, report)| !review.orders_measurement && review.signature.at >= report.issue.at)
    }

    pub fn awaits_measurement(&self) -> bool {
        let asked_for = self.reports.last().is_some_and(|report| report.verdict != Verdict::LowRisk);
        asked_for && !(self.measured || self.superseded || self.verification || self.is_signed_off())
    }

    fn terms(&self) -> BTreeSet<String> {
        let texts = [&self.patient_id, self.patient_id.trim_start_matches('0'), &self.patient_name, &self.plan_label];
        let mut terms: BTreeSet<String> =
            texts.into_iter().flat_map(words).map(|word| format!("word:{word}/")).collect();
        let views = [
            Some(View::All),
            Some(if self.reports.is_empty() { View::Imported } else { View::Received }),
            self.awaits_measurement().then_some(View::ToMeasure),
        ];
        terms.extend(views.into_iter().flatten().map(view_term));
        terms.extend(self.reports.last().map(|report| facet("verdict", report.verdict.as_str())));
        terms.extend(self.machine.iter().map(|name| facet("machine", name)));
        terms.insert(facet("lineage", self.lineage.short()));
        terms.extend(self.likeness.map(|likeness| facet("likeness", likeness)));
        terms
    }

    fn index_keys(&self) -> BTreeSet<String> {
        self.terms().into_iter().map(|term| term + &self.order).collect()
    }
}

/// The one way to write a plan's record, so that the index never falls behind.
pub(super) fn put_plan(change: &mut Change, record: &PlanRecord) -> Result<()> {
    let (old, new) =
        (change.get(PLANS, record.id)?.map(|old| old.index_keys()).unwrap_or_default(), record.index_keys());
    old.difference(&new).for_each(|key| change.remove(TERMS, key));
    new.difference(&old).try_for_each(|key| change.put(TERMS, key, &record.id))?;
    Ok(change.put(PLANS, record.id, record)?)
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Worklist {
    pub view: View,
    /// The starts of words in a patient's id or name, or in a plan's label.
    pub search: String,
    pub verdict: Option<Verdict>,
    pub machine: Option<String>,
    /// [`Page::older`] of the page before.
    pub before: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Page {
    /// Newest first.
    pub plans: Vec<PlanSummary>,
    pub older: Option<String>,
    /// The search's words start so many others that some plans were not looked at.
    pub too_broad: bool,
    pub queued: usize,
}

/// Plans, each with its place in the order of arrival, newest first.
struct Hits {
    plans: Vec<(String, PlanId)>,
    /// Unless all were found: the place before which some are missing.
    complete_from: Option<String>,
    too_broad: bool,
}

impl Ops {
    /// The plans that have any of these terms, each of which is whole or a word's start.
    fn hits(&self, alternatives: &[String], before: Option<&str>, most: usize) -> Result<Hits> {
        let mut hits = Hits { plans: Vec::new(), complete_from: None, too_broad: false };
        for start in alternatives {
            // Term by term, the whole word first: each one's newest plans, and then a jump to the next.
            let (mut from, end, mut looked_at) = (start.clone(), format!("{start}\u{10FFFF}"), 0);
            while let Some((key, _)) = self.store.between(TERMS, &from, &end).next().transpose()? {
                let term = &key[..=key.rfind('/').unwrap_or(0)];
                from = format!("{term}g");
                let newest =
                    self.store.between(TERMS, term, &format!("{term}{}", before.unwrap_or("g"))).rev().take(most);
                let found = newest
                    .map(|entry| entry.map(|(key, plan)| (key[term.len()..].to_string(), plan)))
                    .collect::<Result<Vec<_>, _>>()?;
                hits.complete_from = hits.complete_from.max(found.get(most - 1).map(|last| last.0.clone()));
                looked_at += found.len().max(4);
                hits.plans.extend(found);
                if looked_at > MOST_HITS {
                    hits.too_broad = self.store.between(TERMS, &from, &end).next().is_some();
                    break;
                }
            }
        }
        hits.plans.retain(|(place, _)| hits.complete_from.as_ref().is_none_or(|from| place >= from));
        hits.plans.sort_by(|a, b| b.cmp(a));
        hits.plans.dedup();
        Ok(hits)
    }

    /// The plan, its other revisions, and the patient's copies of it.
    pub(super) fn with_relatives(&self, record: &PlanRecord) -> Result<Vec<PlanId>> {
        let copies = record.likeness.map(|likeness| self.store.all(TERMS, facet("likeness", likeness))).transpose()?;
        let revisions = self.revisions(record.lineage)?.into_iter().map(|revision| revision.id);
        Ok(revisions.chain(copies.unwrap_or_default()).collect())
    }

    /// Oldest first.
    pub(super) fn revisions(&self, lineage: Digest) -> Result<Vec<PlanRecord>> {
        let ids = self.store.all(TERMS, facet("lineage", lineage.short()))?;
        let records = ids.into_iter().map(|id| self.store.get(PLANS, id)).collect::<Result<Vec<_>, _>>()?;
        Ok(records.into_iter().flatten().filter(|record| record.lineage == lineage).collect())
    }
}

impl Op for Worklist {
    type Reply = Page;

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        let settings = ops.settings();
        let names = |name: &String| {
            settings.clinic.machine(name).map_or(vec![facet("machine", name)], |machine| {
                machine.names().map(|name| facet("machine", name)).collect()
            })
        };
        let mut conditions: Vec<Vec<String>> = words(&self.search).map(|word| vec![format!("word:{word}")]).collect();
        conditions.extend(self.verdict.map(|verdict| vec![facet("verdict", verdict.as_str())]));
        conditions.extend(self.machine.as_ref().map(names));
        conditions.extend((conditions.is_empty() || self.view != View::All).then(|| vec![view_term(self.view)]));
        // The rarest condition leads, and the others are checked on its plans.
        let most = if conditions.len() == 1 { PAGE_PLANS + 1 } else { MOST_HITS };
        let all_hits = conditions
            .iter()
            .map(|alternatives| ops.hits(alternatives, self.before.as_deref(), most))
            .collect::<Result<Vec<_>>>()?;
        let rarest =
            all_hits.into_iter().min_by_key(|hits| (hits.too_broad, hits.complete_from.clone(), hits.plans.len()));
        let mut page =
            Page { plans: Vec::new(), older: None, too_broad: false, queued: ops.store.entries(JOBS, "").count() };
        let Some(Hits { plans, complete_from, too_broad }) = rarest else { return Ok(page) };
        (page.older, page.too_broad) = (complete_from, too_broad);
        for (index, (place, id)) in plans.iter().enumerate() {
            let meets_all = |terms: BTreeSet<String>| {
                conditions.iter().all(|alternatives| {
                    alternatives.iter().any(|start| terms.iter().any(|term| term.starts_with(start)))
                })
            };
            if let Some(record) = ops.store.get(PLANS, id)?.filter(|record| meets_all(record.terms())) {
                page.plans.push(ops.summary(&record, record.reports.last())?);
            }
            if page.plans.len() == PAGE_PLANS && index + 1 < plans.len() {
                page.older = Some(place.clone());
                break;
            }
        }
        Ok(page)
    }
}
