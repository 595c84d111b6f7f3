//! Finding plans and the audit log's entries by their terms, a page at a time. Neither takes longer
//! as the store grows.

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;

use super::error::Result;
use super::format::indexes::AUDIT_TERMS;
use super::format::terms::Condition;
use super::format::{AUDIT, AuditEntry, PLANS, PlanRecord, TERMS, Table, Term, TermPattern, View};
use super::records::Records;
use crate::domain::digest::Digest;
use crate::domain::names::MachineName;
use crate::domain::plan::PlanId;
use crate::domain::time::{Days, Place};

/// No search reads more records than this for one page.
const MOST_HITS: usize = 400;
/// Of the words that start as a typed one does, no more than this many are looked up.
const MOST_WORDS: usize = 100;
/// No list to choose from is longer than this.
const MOST_CHOICES: usize = 200;
/// Sorts after every place, since those are spelled in hexadecimal.
const AFTER_ALL_PLACES: &str = "g";

/// By term and by the record's order, which is a place.
type Index<V> = Table<(Term, String), V>;

/// A record that an index of terms leads to.
pub trait Indexed: Sized {
    /// What the index holds for each term.
    type Entry: DeserializeOwned;
    const INDEX: Index<Self::Entry>;

    fn load(records: &Records, order: &str, entry: Self::Entry) -> Result<Option<Self>>;
    fn all_terms(&self) -> BTreeSet<Term>;
}

impl Indexed for PlanRecord {
    type Entry = PlanId;
    const INDEX: Index<PlanId> = TERMS;

    fn load(records: &Records, _: &str, id: PlanId) -> Result<Option<Self>> {
        records.get(PLANS, id)
    }

    fn all_terms(&self) -> BTreeSet<Term> {
        self.terms()
    }
}

impl Indexed for AuditEntry {
    type Entry = ();
    const INDEX: Index<()> = AUDIT_TERMS;

    fn load(records: &Records, order: &str, (): ()) -> Result<Option<Self>> {
        records.get(AUDIT, Place::of_key(order))
    }

    fn all_terms(&self) -> BTreeSet<Term> {
        self.terms()
    }
}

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

/// The plans that were received or imported on these days, oldest first.
pub fn plans_received_in(records: &Records, days: Days) -> Result<Vec<PlanRecord>> {
    let condition = Condition::of_days(days).unwrap_or(Condition::is(Term::view(View::All)));
    let mut plans = page(records, &[condition], None, usize::MAX)?.records;
    plans.reverse();
    Ok(plans)
}

/// How many plans have this term, but no more than `most`.
pub fn count_plans_with(records: &Records, term: &Term, most: usize) -> usize {
    records.entries_under(TERMS, term).take(most).count()
}

/// One for each machine name that plans give, whether or not the settings have it.
pub fn newest_plan_of_each_machine(records: &Records) -> Result<Vec<PlanRecord>> {
    newest_of_each(records, &Term::machine(&MachineName::default()))
}

/// The newest record of each term that starts so, in the order of the terms.
pub fn newest_of_each<T: Indexed>(records: &Records, start: &Term) -> Result<Vec<T>> {
    let mut newest = Vec::new();
    for term in terms_starting_with(records, T::INDEX, start, MOST_CHOICES)? {
        newest.extend(newest_with(records, &term).next().transpose()?);
    }
    Ok(newest)
}

/// The records that have this term, newest first. Each is read only when it is reached.
pub fn newest_with<'a, T: Indexed>(
    records: &'a Records,
    term: &Term,
) -> impl Iterator<Item = Result<T>> + use<'a, T> {
    let entries = records.entries_under(T::INDEX, term).rev();
    entries.filter_map(|entry| match entry {
        Ok(((_, order), entry)) => T::load(records, &order, entry).transpose(),
        Err(error) => Some(Err(error)),
    })
}

pub struct Page<T> {
    /// Newest first.
    pub records: Vec<T>,
    /// Where the next page starts, if there may be one.
    pub older: Option<String>,
    /// A word starts so many others that some records were not looked at.
    pub too_broad: bool,
}

/// The newest `size` records that meet all conditions, of which there must be at least one.
/// `before` is [`Page::older`] of the page before.
pub fn page<T: Indexed>(
    records: &Records,
    conditions: &[Condition],
    before: Option<&str>,
    size: usize,
) -> Result<Page<T>> {
    // With one condition every hit is shown. With several, the rarest gives the candidates, and the
    // others are checked on those.
    let most = if conditions.len() == 1 {
        size
    } else {
        MOST_HITS
    };
    let mut all_hits = Vec::new();
    for condition in conditions {
        let mut hits = Hits::new(before, most);
        for pattern in &condition.0 {
            hits.add(records, T::INDEX, pattern)?;
        }
        all_hits.push(hits);
    }
    let rarest = all_hits.into_iter().min_by_key(Hits::commonness);
    let mut hits = rarest.unwrap_or_else(|| Hits::new(before, most));

    let mut page = Page {
        records: Vec::new(),
        older: hits.complete_from(),
        too_broad: hits.too_broad,
    };
    while let Some((order, entry)) = hits.by_order.pop_last() {
        if let Some(record) = T::load(records, &order, entry)? {
            let terms = record.all_terms();
            if conditions.iter().all(|each| each.is_met_by(&terms)) {
                page.records.push(record);
            }
        }
        if page.records.len() == size && !hits.by_order.is_empty() {
            page.older = Some(order);
            break;
        }
    }
    Ok(page)
}

/// The newest entries of the whole audit log.
pub fn audit_page(
    records: &Records,
    before: Option<&str>,
    size: usize,
) -> Result<Page<AuditEntry>> {
    let mut entries = records
        .between(AUDIT, "", before.unwrap_or(AFTER_ALL_PLACES))
        .rev();
    let newest: Vec<(Place, AuditEntry)> = entries.by_ref().take(size).collect::<Result<_>>()?;
    let last = newest.last().filter(|_| entries.next().is_some());
    Ok(Page {
        older: last.map(|(place, _)| place.to_string()),
        records: newest.into_iter().map(|(_, entry)| entry).collect(),
        too_broad: false,
    })
}

/// The newest entries of an index that meet one condition.
struct Hits<'a, V> {
    before: &'a str,
    most: usize,
    by_order: BTreeMap<String, V>,
    /// There are older ones than the `most` that are kept.
    is_cut: bool,
    too_broad: bool,
}

impl<'a, V: DeserializeOwned> Hits<'a, V> {
    fn new(before: Option<&'a str>, most: usize) -> Self {
        Self {
            before: before.unwrap_or(AFTER_ALL_PLACES),
            most,
            by_order: BTreeMap::new(),
            is_cut: false,
            too_broad: false,
        }
    }

    fn add(&mut self, records: &Records, index: Index<V>, pattern: &TermPattern) -> Result<()> {
        let terms = match pattern {
            TermPattern::Whole(term) => vec![term.clone()],
            TermPattern::Between(first, last) => terms_down_from(records, index, last, first)?,
            TermPattern::StartingWith(start) => {
                let mut words = terms_starting_with(records, index, start, MOST_WORDS + 1)?;
                self.too_broad |= words.len() > MOST_WORDS;
                words.truncate(MOST_WORDS);
                words
            }
        };
        for term in terms {
            self.add_term(records, index, &term)?;
            // Too broad a search cannot be complete. It stops early, so that the others do not
            // crowd out the whole word, which comes first.
            if self.too_broad && self.by_order.len() >= self.most {
                break;
            }
        }
        Ok(())
    }

    fn add_term(&mut self, records: &Records, index: Index<V>, term: &Term) -> Result<()> {
        let end = format!("{term}/{}", self.before);
        for entry in records.between(index, &format!("{term}/"), &end).rev() {
            let ((_, order), value) = entry?;
            self.by_order.insert(order.clone(), value);
            if self.by_order.len() > self.most {
                self.is_cut = true;
                let dropped = self.by_order.pop_first();
                // The term's other entries are older still.
                if dropped.is_some_and(|(oldest, _)| oldest == order) {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Unless all were kept: the order before which some are missing.
    fn complete_from(&self) -> Option<String> {
        self.by_order.keys().next().filter(|_| self.is_cut).cloned()
    }

    /// It is least for the hits that reach furthest back.
    fn commonness(&self) -> (bool, Option<String>, usize) {
        (self.too_broad, self.complete_from(), self.by_order.len())
    }
}

/// In their order, and so the whole word first. It jumps over each term's entries.
fn terms_starting_with<V: DeserializeOwned>(
    records: &Records,
    index: Index<V>,
    start: &Term,
    most: usize,
) -> Result<Vec<Term>> {
    let mut terms = Vec::new();
    let mut from = start.to_string();
    let end = format!("{start}\u{10FFFF}");
    while terms.len() < most
        && let Some(entry) = records.between(index, &from, &end).next()
    {
        let ((term, _), _) = entry?;
        from = format!("{term}/{AFTER_ALL_PLACES}");
        terms.push(term);
    }
    Ok(terms)
}

/// The terms from `last` down to `first` that any record has.
fn terms_down_from<V: DeserializeOwned>(
    records: &Records,
    index: Index<V>,
    last: &Term,
    first: &Term,
) -> Result<Vec<Term>> {
    let mut terms = Vec::new();
    let from = first.to_string();
    let mut end = format!("{last}/{AFTER_ALL_PLACES}");
    while from < end
        && let Some(entry) = records.between(index, &from, &end).next_back()
    {
        let ((term, _), _) = entry?;
        end = term.to_string();
        terms.push(term);
    }
    Ok(terms)
}
