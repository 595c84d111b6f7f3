//! Ways to split rows. A patient's rows always stay together.

use std::collections::{BTreeMap, BTreeSet};

use rand::seq::SliceRandom;

use crate::domain::random;
use crate::learn::model::{Row, Samples};

pub const FOLDS: usize = 5;

pub fn count_plans(rows: &[&Row]) -> usize {
    rows.iter()
        .map(|row| row.plan)
        .collect::<BTreeSet<_>>()
        .len()
}

fn groups<'a>(samples: &Samples<'a>) -> Vec<Vec<&'a Row>> {
    let mut groups = BTreeMap::<usize, Vec<&Row>>::new();
    samples
        .rows
        .iter()
        .for_each(|row| groups.entry(row.group).or_default().push(row));
    groups.into_values().collect()
}

/// The rows for which `held_out` is false, and those for which it is true.
pub fn partition<'a>(
    samples: &Samples<'a>,
    held_out: impl Fn(&Row) -> bool,
) -> (Samples<'a>, Samples<'a>) {
    let (held, kept): (Vec<&Row>, Vec<&Row>) = samples.rows.iter().partition(|row| held_out(row));
    (
        Samples::new(kept, samples.limits),
        Samples::new(held, samples.limits),
    )
}

/// The older rows, and the newest `share`. A patient goes by their latest plan, so the older side holds no future.
pub fn newest<'a, T: Ord>(
    samples: &Samples<'a>,
    share: f64,
    date: impl Fn(&Row) -> T,
) -> (Samples<'a>, Samples<'a>) {
    let mut groups = groups(samples);
    groups.sort_by_cached_key(|rows| rows.iter().map(|row| date(row)).max());
    let mut wanted = (share * count_plans(&samples.rows) as f64).round() as usize;
    let mut held_out = BTreeSet::new();
    while let Some(rows) = groups.pop().filter(|_| wanted > 0) {
        held_out.insert(rows[0].group);
        wanted = wanted.saturating_sub(count_plans(&rows));
    }
    partition(samples, |row| held_out.contains(&row.group))
}

/// Each group's fold, stratified on how close its worst rate comes to the limit.
pub fn assign_folds(samples: &Samples, seed: u64) -> BTreeMap<usize, usize> {
    let mut random = random::stream(seed, "folds", 0);
    let margin = |rows: &Vec<&Row>| {
        let rates = rows
            .iter()
            .flat_map(|row| row.rates.iter().zip(samples.limits));
        rates
            .filter_map(|(rate, limit)| Some((*rate)? - limit.0))
            .fold(f64::MAX, f64::min)
    };
    let mut groups: Vec<(f64, usize)> = groups(samples)
        .iter()
        .map(|rows| (margin(rows), rows[0].group))
        .collect();
    groups.shuffle(&mut random);
    groups.sort_by(|a, b| a.0.total_cmp(&b.0));
    groups
        .chunks_mut(FOLDS)
        .for_each(|stratum| stratum.shuffle(&mut random));
    groups
        .into_iter()
        .enumerate()
        .map(|(rank, (_, group))| (group, rank % FOLDS))
        .collect()
}

/// Five stratified 80/20 splits, in which every row is held out once.
pub fn folds<'a>(samples: &Samples<'a>, seed: u64) -> Vec<(Samples<'a>, Samples<'a>)> {
    let assigned = assign_folds(samples, seed);
    (0..FOLDS)
        .map(|fold| partition(samples, |row| assigned[&row.group] == fold))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::gamma::ActionLimit;

    fn rows(group_of: impl Fn(usize) -> usize) -> Vec<Row> {
        let row = |plan| Row {
            features: vec![],
            rates: vec![Some(if plan < 10 { 80.0 } else { 99.0 })],
            weight: 1.0,
            plan,
            group: group_of(plan),
        };
        (0..50).map(row).collect()
    }

    #[test]
    fn a_returning_patient_goes_whole_to_the_newer_side() {
        let rows = rows(|plan| if plan == 49 { 0 } else { plan });
        let (_, test) = newest(&Samples::new(&rows, &[]), 0.1, |row| row.plan);
        assert_eq!(
            test.rows.iter().map(|row| row.plan).collect::<Vec<_>>(),
            [0, 46, 47, 48, 49]
        );
    }

    #[test]
    fn each_fold_gets_its_share_of_failures_and_whole_patients() {
        let rows = rows(|plan| plan / 2);
        for (training, held_out) in folds(&Samples::new(&rows, &[ActionLimit(90.0)]), 3) {
            assert_eq!(
                (
                    held_out.rows.len(),
                    held_out
                        .rows
                        .iter()
                        .filter(|row| held_out.has_failed(row))
                        .count()
                ),
                (10, 2)
            );
            assert!(
                held_out
                    .rows
                    .iter()
                    .all(|held| training.rows.iter().all(|row| row.group != held.group))
            );
        }
    }
}
