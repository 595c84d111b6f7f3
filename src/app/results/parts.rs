//! A large sheet is imported in parts, each in a change of its own. That bounds the memory, and
//! lets plans be assessed in between.
//!
//! The attempts of one day at one plan stay in one part, since their order in the sheet counts. The
//! days go from the earliest on, so an import that is cut off has never stored a repeat without
//! the attempt before it. Importing the sheet again adds the rest.

use std::collections::HashSet;

use super::earlier::{EarlierRow, FindEarlierRows, mendable_by};
use super::entering::{Added, Entered, REPEATS_NAMED};
use super::sheets::{ImportSheet, PartOfSheet};
use crate::app::base::News;
use crate::domain::digest::Digest;
use crate::formats::sheets::{Row, Sheet};

/// A sheet of up to this many rows is one part.
const MOST_ROWS: usize = 1000;
/// A part of this size ends with its day.
const ENOUGH_ROWS: usize = 450;

/// A table or a QA report that has been read, and has no [`Sheet::stops`].
#[derive(Clone, Copy)]
pub struct NamedSheet<'a> {
    pub name: &'a str,
    /// Of the file's bytes.
    pub hash: Digest,
    pub sheet: &'a Sheet,
}

pub struct Part {
    /// The indices in the sheet of the request's rows.
    pub rows: Vec<usize>,
    pub request: ImportSheet,
}

impl<'a> NamedSheet<'a> {
    /// For a table. Each part is made only when it is reached, and there is at least one. `run` is
    /// called if there are several, so that not each has to go through all waiting results.
    pub fn parts<E>(
        self,
        dry_run: bool,
        by: &'a str,
        run: impl FnOnce(FindEarlierRows) -> Result<Vec<EarlierRow>, E>,
    ) -> Result<impl Iterator<Item = Part>, E> {
        let Self { name, hash, sheet } = self;
        let parts = split(&sheet.rows);
        let mut earlier = None;
        if parts.len() > 1 {
            earlier = Some(run(FindEarlierRows::missing_from(&sheet.rows))?);
        }
        Ok(parts.into_iter().enumerate().map(move |(number, rows)| {
            let of_part = rows.iter().map(|&index| &sheet.rows[index]);
            let part_of = earlier.as_ref().map(|earlier| PartOfSheet {
                is_first: number == 0,
                mendable: mendable_by(of_part.clone(), earlier),
            });
            let mut request = ImportSheet::for_table(hash, part_of, dry_run, by.into());
            request.add_rows(sheet, of_part, name.into());
            Part { rows, request }
        }))
    }
}

/// Each part's indices are in the sheet's order.
fn split(rows: &[Row]) -> Vec<Vec<usize>> {
    let mut order: Vec<usize> = (0..rows.len()).collect();
    if rows.len() <= MOST_ROWS {
        return vec![order];
    }
    order.sort_by_key(|&index| rows[index].day());

    let mut parts = Vec::new();
    let mut part = Vec::new();
    for of_day in order.chunk_by_mut(|&a, &b| rows[a].day() == rows[b].day()) {
        of_day.sort_by_cached_key(|&index| rows[index].plan_key());
        let by_plan = of_day.chunk_by(|&a, &b| rows[a].plan_key() == rows[b].plan_key());
        for of_plan in by_plan.flat_map(|of_plan| of_plan.chunks(MOST_ROWS)) {
            if part.len() + of_plan.len() > MOST_ROWS {
                parts.push(std::mem::take(&mut part));
            }
            part.extend(of_plan);
        }
        if part.len() >= ENOUGH_ROWS {
            parts.push(std::mem::take(&mut part));
        }
    }
    if !part.is_empty() {
        parts.push(part);
    }
    for part in &mut parts {
        part.sort_unstable();
    }
    parts
}

/// The news of several requests, as if they had been one.
#[derive(Default)]
pub struct JointNews {
    new_results: usize,
    failing: usize,
    outside_tolerance: usize,
    mended: usize,
    named_repeats: usize,
    more_repeats: usize,
    untested_kinds: HashSet<String>,
    others: Vec<News>,
}

impl JointNews {
    /// Gives the outcomes back.
    pub fn take_from(&mut self, added: Added) -> Vec<Entered> {
        let is_new = |outcome: &&Entered| matches!(outcome, Entered::New(_));
        self.new_results += added.outcomes.iter().filter(is_new).count();
        for news in added.news {
            self.add(news);
        }
        added.outcomes
    }

    fn add(&mut self, news: News) {
        match &news {
            News::UnderActionLimit { count, .. } => self.failing += count,
            News::UnderToleranceLimit { count, .. } => self.outside_tolerance += count,
            News::WaitingMendedInSheet(count) => self.mended += count,
            News::MoreRepeats(count) => self.more_repeats += count,
            News::RepeatOfTheSameDay { .. } if self.named_repeats == REPEATS_NAMED => {
                self.more_repeats += 1;
            }
            News::RepeatOfTheSameDay { .. } => {
                self.named_repeats += 1;
                self.others.push(news);
            }
            News::TestsNoModel { level, device, .. } => {
                let kind = format!("{level} {}", device.key());
                if self.untested_kinds.insert(kind) {
                    self.others.push(news);
                }
            }
            _ => self.others.push(news),
        }
    }

    pub fn finish(self) -> Vec<News> {
        let of = self.new_results;
        let mut news = Vec::new();
        if let count @ 1.. = self.failing {
            news.push(News::UnderActionLimit { count, of });
        }
        if let count @ 1.. = self.outside_tolerance {
            news.push(News::UnderToleranceLimit { count, of });
        }
        if self.mended > 0 {
            news.push(News::WaitingMendedInSheet(self.mended));
        }

        let is_repeat = |news: &News| matches!(news, News::RepeatOfTheSameDay { .. });
        let mut others = self.others;
        if let Some(last_named) = others.iter().rposition(is_repeat)
            && self.more_repeats > 0
        {
            others.insert(last_named + 1, News::MoreRepeats(self.more_repeats));
        }
        news.extend(others);
        news
    }
}

#[cfg(test)]
mod tests {
    use chrono::NaiveDate;

    use super::{Row, split};

    fn row(patient: usize, day: u32) -> Row {
        Row {
            patient_id: format!("P{patient}"),
            date: NaiveDate::from_yo_opt(2024, day).and_then(|day| day.and_hms_opt(0, 0, 0)),
            ..Row::default()
        }
    }

    #[test]
    fn a_small_sheet_is_one_part_in_its_own_order() {
        assert_eq!(split(&[row(1, 9), row(2, 3)]), [[0, 1]]);
        assert_eq!(split(&[]).len(), 1);
    }

    #[test]
    fn the_earliest_days_go_first_and_are_not_cut() {
        // Newest first, with 100 rows on each of 12 days. Five days are the first to reach 450.
        let rows: Vec<Row> = (0..1200).map(|it| row(it, 12 - it as u32 / 100)).collect();
        let expected = [700..1200, 200..700, 0..200].map(Vec::from_iter);
        assert_eq!(split(&rows), expected);
    }

    #[test]
    fn a_day_too_large_for_one_part_keeps_each_plans_attempts_together() {
        // Each of 700 plans has three attempts, which lie far apart in the sheet.
        let rows: Vec<Row> = (0..2100).map(|it| row(it % 700, 1)).collect();
        let parts = split(&rows);
        assert_eq!(Vec::from_iter(parts.iter().map(Vec::len)), [999, 999, 102]);
        for part in parts {
            assert!(part.is_sorted());
            assert!(part.iter().all(|it| part.contains(&((it + 700) % 2100))));
        }
    }
}
