//! Reading the index of terms, and the audit log, a page at a time. Neither takes longer as the
//! store grows.

use super::error::Result;
use super::format::{AUDIT, AuditEntry, PLANS, PlanRecord, TERMS, Term, TermPattern};
use super::records::Records;
use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;
use crate::domain::time::Place;

/// No search looks at more entries than this for each pattern.
pub const MOST_HITS: usize = 400;
/// Looking up a term costs as much as reading this many of its entries.
const COST_OF_A_TERM: usize = 4;
/// Sorts after every place, since those are spelled in hexadecimal.
const AFTER_ALL_PLACES: &str = "g";

/// The plans that have this term, oldest first.
pub fn plans_with(records: &Records, term: &Term) -> Result<Vec<PlanRecord>> {
    let mut plans = Vec::new();
    for id in records.all_under(TERMS, term)? {
        plans.extend(records.get(PLANS, id)?);
    }
    Ok(plans)
}

/// All revisions of a plan, oldest first.
pub fn revisions(records: &Records, lineage: Digest) -> Result<Vec<PlanRecord>> {
    let mut plans = plans_with(records, &Term::lineage(lineage))?;
    // The term holds only the start of the lineage.
    plans.retain(|plan| plan.lineage == lineage);
    Ok(plans)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    /// The plan's [`PlanRecord::order`].
    pub order: String,
    pub plan: PlanId,
}

#[derive(Default)]
pub struct Hits {
    /// Newest first.
    pub plans: Vec<Hit>,
    /// Unless all were found: the order before which some are missing.
    pub complete_from: Option<String>,
    /// A pattern matches so many terms that some were not looked at.
    pub too_broad: bool,
}

/// The newest plans that match any of the patterns and arrived before `before`, and at most `most`
/// for each term.
pub fn newest_hits(
    records: &Records,
    patterns: &[TermPattern],
    before: Option<&str>,
    most: usize,
) -> Result<Hits> {
    let mut hits = Hits::default();
    for pattern in patterns {
        add_hits(
            &mut hits,
            records,
            pattern,
            before.unwrap_or(AFTER_ALL_PLACES),
            most,
        )?;
    }
    if let Some(complete_from) = &hits.complete_from {
        hits.plans.retain(|hit| hit.order >= *complete_from);
    }
    hits.plans.sort_by(|a, b| b.cmp(a));
    hits.plans.dedup();
    Ok(hits)
}

/// Goes term by term, the whole word first: it takes a term's newest plans, then jumps to the next.
fn add_hits(
    hits: &mut Hits,
    records: &Records,
    pattern: &TermPattern,
    before: &str,
    most: usize,
) -> Result<()> {
    let mut from = pattern.start_of_key();
    let end = format!("{from}\u{10FFFF}");
    let mut cost = 0;
    while let Some(entry) = records.between(TERMS, &from, &end).next() {
        let ((term, _), _) = entry?;
        from = format!("{term}/{AFTER_ALL_PLACES}");

        let mut found = Vec::new();
        let of_term = records.between(TERMS, &format!("{term}/"), &format!("{term}/{before}"));
        for entry in of_term.rev().take(most) {
            let ((_, order), plan) = entry?;
            found.push(Hit { order, plan });
        }
        if let Some(oldest) = found.get(most - 1) {
            hits.complete_from = hits.complete_from.take().max(Some(oldest.order.clone()));
        }
        cost += found.len().max(COST_OF_A_TERM);
        hits.plans.extend(found);

        if cost > MOST_HITS {
            hits.too_broad = records.between(TERMS, &from, &end).next().is_some();
            break;
        }
    }
    Ok(())
}

/// The newest entries of the audit log that stand before `before`, newest first.
pub fn newest_audit_entries(
    records: &Records,
    before: Option<&str>,
    most: usize,
) -> Result<Vec<(Place, AuditEntry)>> {
    let entries = records.between(AUDIT, "", before.unwrap_or(AFTER_ALL_PLACES));
    entries.rev().take(most).collect()
}
