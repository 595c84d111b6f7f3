//! Ways to split rows. A patient's rows always stay together.

use std::collections::{BTreeMap, BTreeSet};

use rand::seq::SliceRandom;

use crate::domain::gamma::ActionLimit;
use crate::domain::random;
use crate::learn::model::{Fold, Row, Samples};

pub const FOLDS: usize = 5;

/// The beams of a plan count once.
pub fn count_plans(rows: &[&Row]) -> usize {
    rows.iter()
        .map(|row| row.plan)
        .collect::<BTreeSet<_>>()
        .len()
}

/// The rows of each patient, in the order of [`Row::group`].
pub(super) fn by_patient<'a>(rows: impl IntoIterator<Item = &'a Row>) -> Vec<Vec<&'a Row>> {
    let mut groups = BTreeMap::<usize, Vec<&Row>>::new();
    for row in rows {
        groups.entry(row.group).or_default().push(row);
    }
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

/// The older rows, and the rows of the newest `share` of the plans.
///
/// A patient counts by the date of their latest plan, so that no plan on the older side is later
/// than the split.
pub fn newest<'a, T: Ord>(
    samples: &Samples<'a>,
    share: f64,
    date: impl Fn(&Row) -> T,
) -> (Samples<'a>, Samples<'a>) {
    let mut patients = by_patient(samples.rows.iter().copied());
    patients.sort_by_cached_key(|rows| rows.iter().map(|row| date(row)).max());

    let mut plans_wanted = (share * count_plans(&samples.rows) as f64).round() as usize;
    let mut held_out = BTreeSet::new();
    for rows in patients.iter().rev() {
        if plans_wanted == 0 {
            break;
        }
        held_out.insert(rows[0].group);
        plans_wanted = plans_wanted.saturating_sub(count_plans(rows));
    }
    partition(samples, |row| held_out.contains(&row.group))
}

/// The fold of each [`Row::group`].
///
/// Patients are ranked by how close their worst rate comes to the limit, and dealt out to the
/// folds in that order. So each fold gets its share of the failures.
pub fn assign_folds(samples: &Samples, seed: u64) -> BTreeMap<usize, usize> {
    struct Patient {
        group: usize,
        margin: f64,
    }

    let mut patients: Vec<Patient> = by_patient(samples.rows.iter().copied())
        .iter()
        .map(|rows| Patient {
            group: rows[0].group,
            margin: smallest_margin(rows, samples.limits),
        })
        .collect();

    // The first shuffle breaks ties. The second decides which of five neighbours goes where.
    let mut random = random::stream(seed, "folds", 0);
    patients.shuffle(&mut random);
    patients.sort_by(|a, b| a.margin.total_cmp(&b.margin));
    for stratum in patients.chunks_mut(FOLDS) {
        stratum.shuffle(&mut random);
    }

    patients
        .iter()
        .enumerate()
        .map(|(rank, patient)| (patient.group, rank % FOLDS))
        .collect()
}

/// How far the worst of these rows' rates lies above its limit.
fn smallest_margin(rows: &[&Row], limits: &[ActionLimit]) -> f64 {
    let mut smallest = f64::MAX;
    for row in rows {
        for (rate, limit) in row.rates.iter().zip(limits) {
            if let Some(gpr) = rate {
                smallest = smallest.min(gpr - limit.0);
            }
        }
    }
    smallest
}

/// Five stratified 80/20 splits, in which every row is held out once.
pub fn folds<'a>(samples: &Samples<'a>, seed: u64) -> Vec<Fold<'a>> {
    let fold_of_group = assign_folds(samples, seed);
    let mut folds = Vec::new();
    for fold in 0..FOLDS {
        let (training, held_out) = partition(samples, |row| fold_of_group[&row.group] == fold);
        folds.push(Fold { training, held_out });
    }
    folds
}

/// Every row once, fold by fold.
pub(super) fn held_out_rows<'a>(folds: &[Fold<'a>]) -> Vec<&'a Row> {
    folds
        .iter()
        .flat_map(|fold| &fold.held_out.rows)
        .copied()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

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
        let samples = Samples::new(&rows, &[ActionLimit(90.0)]);
        for Fold { training, held_out } in folds(&samples, 3) {
            let failures = held_out.rows.iter().filter(|row| held_out.has_failed(row));
            assert_eq!(held_out.rows.len(), 10);
            assert_eq!(failures.count(), 2);
            for held in &held_out.rows {
                assert!(training.rows.iter().all(|row| row.group != held.group));
            }
        }
    }
}
