//! Finding plans through an index of terms, so that the time does not grow with the number stored.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::plans::PlanSummary;
use super::{Op, Ops, Result};
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::Moment;
use crate::qa::verdict::Verdict;
use crate::store::terms::{facet, view_term, words};
use crate::store::{JOBS, PLANS, PlanRecord, TERMS};

pub use crate::store::terms::View;

pub const PAGE_PLANS: usize = 50;
/// No answer looks at more entries than this for each term.
const MOST_HITS: usize = 400;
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
        let mut hits = Hits {
            plans: Vec::new(),
            complete_from: None,
            too_broad: false,
        };
        for start in alternatives {
            // Term by term, the whole word first: each one's newest plans, and then a jump to the next.
            let (mut from, end, mut looked_at) = (start.clone(), format!("{start}\u{10FFFF}"), 0);
            while let Some((key, _)) = self.store.between(TERMS, &from, &end).next().transpose()? {
                let term = &key[..=key.rfind('/').unwrap_or(0)];
                from = format!("{term}g");
                let newest = self
                    .store
                    .between(TERMS, term, &format!("{term}{}", before.unwrap_or("g")))
                    .rev()
                    .take(most);
                let found = newest
                    .map(|entry| entry.map(|(key, plan)| (key[term.len()..].to_string(), plan)))
                    .collect::<Result<Vec<_>, _>>()?;
                hits.complete_from = hits
                    .complete_from
                    .max(found.get(most - 1).map(|last| last.0.clone()));
                looked_at += found.len().max(4);
                hits.plans.extend(found);
                if looked_at > MOST_HITS {
                    hits.too_broad = self.store.between(TERMS, &from, &end).next().is_some();
                    break;
                }
            }
        }
        hits.plans
            .retain(|(place, _)| hits.complete_from.as_ref().is_none_or(|from| place >= from));
        hits.plans.sort_by(|a, b| b.cmp(a));
        hits.plans.dedup();
        Ok(hits)
    }

    /// The plans that have this whole term, oldest first.
    pub(super) fn plans_with(&self, term: &str) -> Result<Vec<PlanRecord>> {
        let mut records = Vec::new();
        for id in self.store.all(TERMS, term)? {
            records.extend(self.store.get(PLANS, id)?);
        }
        Ok(records)
    }

    /// Oldest first.
    pub(super) fn revisions(&self, lineage: Digest) -> Result<Vec<PlanRecord>> {
        let mut records = self.plans_with(&facet("lineage", lineage.short()))?;
        records.retain(|record| record.lineage == lineage);
        Ok(records)
    }
}

impl Op for Worklist {
    type Reply = Page;

    fn run(self, ops: &Ops, _: Moment) -> Result<Self::Reply> {
        let (settings, outlook) = (ops.settings(), ops.outlook()?);
        let names = |name: &String| {
            settings
                .clinic
                .machine(name)
                .map_or(vec![facet("machine", name)], |machine| {
                    machine.names().map(|name| facet("machine", name)).collect()
                })
        };
        let mut conditions: Vec<Vec<String>> = words(&self.search)
            .map(|word| vec![format!("word:{word}")])
            .collect();
        conditions.extend(
            self.verdict
                .map(|verdict| vec![facet("verdict", verdict.as_str())]),
        );
        conditions.extend(self.machine.as_ref().map(names));
        conditions.extend(
            (conditions.is_empty() || self.view != View::All).then(|| vec![view_term(self.view)]),
        );
        // The rarest condition leads, and the others are checked on its plans.
        let most = if conditions.len() == 1 {
            PAGE_PLANS + 1
        } else {
            MOST_HITS
        };
        let all_hits = conditions
            .iter()
            .map(|alternatives| ops.hits(alternatives, self.before.as_deref(), most))
            .collect::<Result<Vec<_>>>()?;
        let rarest = all_hits
            .into_iter()
            .min_by_key(|hits| (hits.too_broad, hits.complete_from.clone(), hits.plans.len()));
        let mut page = Page {
            plans: Vec::new(),
            older: None,
            too_broad: false,
            queued: ops.store.entries(JOBS, "").count(),
        };
        let Some(Hits {
            plans,
            complete_from,
            too_broad,
        }) = rarest
        else {
            return Ok(page);
        };
        (page.older, page.too_broad) = (complete_from, too_broad);
        for (index, (place, id)) in plans.iter().enumerate() {
            let meets_all = |terms: BTreeSet<String>| {
                conditions.iter().all(|alternatives| {
                    alternatives
                        .iter()
                        .any(|start| terms.iter().any(|term| term.starts_with(start)))
                })
            };
            if let Some(record) = ops
                .store
                .get(PLANS, id)?
                .filter(|record| meets_all(record.terms()))
            {
                page.plans
                    .push(ops.summary_under(&outlook, &record, record.reports.last())?);
            }
            if page.plans.len() == PAGE_PLANS && index + 1 < plans.len() {
                page.older = Some(place.clone());
                break;
            }
        }
        Ok(page)
    }
}
