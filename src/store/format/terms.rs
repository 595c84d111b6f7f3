//! The terms by which plans and the audit log's entries are found: the words of their names, and
//! facets such as their machine or their day.

use std::collections::BTreeSet;
use std::fmt;

use chrono::{Datelike, NaiveDate};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::keys::{Key, wrapped_keys};
use super::search_words;
use crate::domain::digest::Digest;
use crate::domain::names::MachineName;
use crate::domain::time::Days;
use crate::qa::verdict::Verdict;

const MAX_WORD_CHARS: usize = 40;
/// A plan's term has as many digits of its id as people are shown.
const ID_DIGITS: usize = 12;
/// Fewer digits would often be the start of some plan's id by chance.
const FEWEST_ID_DIGITS: usize = 6;
/// The same for a number, which is more likely to be a patient's id.
const FEWEST_ID_DIGITS_IN_NUMBER: usize = 9;

/// The lists of the worklist.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum View {
    /// Received plans that are not low risk, and are not measured, signed off or superseded.
    ToMeasure,
    /// Plans with a result under its action limit.
    Failed,
    /// Plans that were cleared by a model that may have been wrong by then.
    ToReview,
    #[default]
    Received,
    Imported,
    All,
}

impl View {
    /// The name that a query and JSON give it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::ToMeasure => "to_measure",
            Self::Failed => "failed",
            Self::ToReview => "to_review",
            Self::Received => "received",
            Self::Imported => "imported",
            Self::All => "all",
        }
    }
}

/// As in `word:smith` or `machine:truebeam1`. It is in lower case, and holds no slash.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term(String);

wrapped_keys!(Term);

impl Term {
    /// Raise it whenever stored records would get other terms, or there is a new index. The indexes are then made anew when
    /// the store is opened.
    pub const REVISION: u32 = 2;

    /// For one of [`search_words`].
    pub(super) fn word(word: &str) -> Self {
        let start: String = word.chars().take(MAX_WORD_CHARS).collect();
        Self(format!("word:{start}"))
    }

    pub(super) fn id(digits: &str) -> Self {
        Self::facet("id", digits.get(..ID_DIGITS).unwrap_or(digits))
    }

    fn facet(name: &str, value: &str) -> Self {
        Self(format!("{name}:{}", value.to_lowercase().replace('/', " ")))
    }

    pub fn view(view: View) -> Self {
        Self::facet("view", view.as_str())
    }

    /// Of a received plan that has failed, and is neither replaced nor signed off.
    pub fn open_failure() -> Self {
        Self::facet("failure", "open")
    }

    /// With a term for its month too, a long period takes few look-ups.
    pub(super) fn day_and_month(day: NaiveDate) -> [Self; 2] {
        [Self::day(day), Self::month(day)]
    }

    fn day(day: NaiveDate) -> Self {
        Self::facet("day", &day.to_string())
    }

    fn month(day: NaiveDate) -> Self {
        Self::facet("month", &day.format("%Y-%m").to_string())
    }

    pub fn person(name: &str) -> Self {
        Self::facet("by", &name.nfc().collect::<String>())
    }

    pub fn action(action: &str) -> Self {
        Self::facet("action", action)
    }

    pub fn subject(id: Digest) -> Self {
        Self::facet("subject", &id.short())
    }

    pub fn verdict(verdict: Verdict) -> Self {
        Self::facet("verdict", verdict.as_str())
    }

    pub fn machine(name_in_plan: &MachineName) -> Self {
        Self::facet("machine", name_in_plan.as_str())
    }

    pub fn lineage(lineage: Digest) -> Self {
        Self::facet("lineage", &lineage.short())
    }

    pub fn likeness(likeness: Digest) -> Self {
        Self::facet("likeness", &likeness.to_string())
    }

    pub fn patient(patient_key: Digest) -> Self {
        Self::facet("patient", &patient_key.short())
    }

    pub fn label(label_key: Digest) -> Self {
        Self::facet("label", &label_key.short())
    }

    pub fn uid(sop_instance_uid: &str) -> Self {
        Self::facet("uid", &Digest::of(sop_instance_uid.as_bytes()).short())
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What a search asks of one term.
pub enum TermPattern {
    Whole(Term),
    /// A person may type only the start of a word.
    StartingWith(Term),
    /// Of terms of one length, such as days. Both ends are included.
    Between(Term, Term),
}

impl TermPattern {
    fn matches(&self, term: &Term) -> bool {
        match self {
            Self::Whole(whole) => term == whole,
            Self::StartingWith(start) => term.0.starts_with(&start.0),
            Self::Between(first, last) => first <= term && term <= last,
        }
    }
}

/// A record meets it if one of its terms matches any of the patterns.
pub struct Condition(pub(in crate::store) Vec<TermPattern>);

impl Condition {
    pub fn is(term: Term) -> Self {
        Self::any_of([term])
    }

    pub fn any_of(terms: impl IntoIterator<Item = Term>) -> Self {
        Self(terms.into_iter().map(TermPattern::Whole).collect())
    }

    /// One for each word: the start of a word in a patient's id or name or a plan's label, or else
    /// the start of the plan's id.
    pub fn of_search(search: &str) -> Vec<Self> {
        let mut conditions = Vec::new();
        for spellings in search_words::typed(search) {
            let mut patterns = Vec::new();
            for word in &spellings {
                patterns.push(TermPattern::StartingWith(Term::word(word)));
                if may_be_an_id(word) {
                    patterns.push(TermPattern::StartingWith(Term::id(word)));
                }
                // People miscount the zeros that a number starts with.
                if word.starts_with('0') && is_number(word) {
                    patterns.push(TermPattern::Whole(Term::word(word.trim_start_matches('0'))));
                }
            }
            conditions.push(Self(patterns));
        }
        conditions
    }

    /// None if the days are all days.
    pub fn of_days(days: Days) -> Option<Self> {
        if days.from.is_none() && days.to.is_none() {
            return None;
        }
        // Only years of four digits sort as their terms do.
        let earliest = NaiveDate::from_ymd_opt(1, 1, 1)?;
        let latest = NaiveDate::from_ymd_opt(9999, 12, 31)?;
        let first = days.from.unwrap_or(earliest).clamp(earliest, latest);
        let last = days.to.unwrap_or(latest).clamp(earliest, latest);

        let single_days = |from, to| TermPattern::Between(Term::day(from), Term::day(to));
        let end_of_first_month = first.with_day(first.num_days_in_month().into())?;
        let start_of_last_month = last.with_day(1)?;
        if start_of_last_month <= end_of_first_month {
            return Some(Self(vec![single_days(first, last)]));
        }
        // The newest first, since a search can then skip most of the older ones' entries.
        Some(Self(vec![
            single_days(start_of_last_month, last),
            TermPattern::Between(
                Term::month(end_of_first_month.succ_opt()?),
                Term::month(start_of_last_month.pred_opt()?),
            ),
            single_days(first, end_of_first_month),
        ]))
    }

    pub fn is_met_by(&self, terms: &BTreeSet<Term>) -> bool {
        let is_matched = |pattern: &TermPattern| terms.iter().any(|term| pattern.matches(term));
        self.0.iter().any(is_matched)
    }
}

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

fn may_be_an_id(word: &str) -> bool {
    let fewest_digits = if is_number(word) {
        FEWEST_ID_DIGITS_IN_NUMBER
    } else {
        FEWEST_ID_DIGITS
    };
    word.len() >= fewest_digits && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_matches_just_its_own_days() {
        let start: NaiveDate = "2023-11-25".parse().unwrap();
        let calendar: Vec<NaiveDate> = start.iter_days().take(130).collect();
        let mut ends = vec![None];
        ends.extend([0, 5, 6, 20, 36, 37, 96, 97].map(|index| Some(calendar[index])));

        for &from in &ends {
            for &to in &ends {
                let Some(condition) = Condition::of_days(Days { from, to }) else {
                    assert_eq!((from, to), (None, None));
                    continue;
                };
                for &day in &calendar {
                    let is_inside =
                        from.is_none_or(|from| from <= day) && to.is_none_or(|to| day <= to);
                    let terms = Term::day_and_month(day).into();
                    assert_eq!(
                        condition.is_met_by(&terms),
                        is_inside,
                        "{from:?} {to:?} {day}"
                    );
                }
            }
        }
    }
}
