//! A predictor with its thresholds, lower bounds and familiarity, all from out-of-fold predictions.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::Tick;
use super::splits::{self, FOLDS};
use super::tuning::{self, Folds};
use crate::domain::gamma::Threshold;
use crate::domain::stats::{self, Trial};
use crate::learn::model::{
    Baseline, Calibration, Design, Familiarity, Goal, HeadStart, Kind, Model, OtherSites,
    Predictor, Recipe, Row, Samples, Spread, from_root, to_root,
};

/// It takes 9 failures to promise 90% sensitivity.
pub const FEWEST_FAILURES: usize = 9;
const LOWER_BOUND_COVERAGE: f64 = 0.95;
/// It takes 19 residuals to promise that coverage.
const FEWEST_ROWS: usize = 19;

pub struct Calibrated {
    pub designs: Vec<Design>,
    pub predictor: Predictor,
    pub familiarity: Familiarity,
    pub calibrations: Vec<Calibration>,
    pub medians: Vec<f64>,
    /// For each target.
    pub out_of_fold: Vec<Vec<Trial>>,
}

/// For each row, a value for each target.
struct Outputs {
    roots: Vec<Vec<f64>>,
    risks: Option<Vec<Vec<f64>>>,
}

pub fn ticks(recipe: &Recipe) -> usize {
    FOLDS * if recipe.kind == Kind::Auto { 3 } else { 1 } + 1
}

pub fn check_enough(samples: &Samples, target: usize) -> Result<(), String> {
    let rows = samples.measured(target).count();
    let patients = samples
        .measured(target)
        .map(|(row, _)| row.group)
        .collect::<BTreeSet<_>>()
        .len();
    if rows < FEWEST_ROWS || patients < 2 * FOLDS {
        return Err(format!(
            "{rows} measurements of {patients} patients to train on, where it takes {FEWEST_ROWS} of {}",
            2 * FOLDS
        ));
    }
    if samples.width() == 0 {
        Err("there is no feature to learn from".into())
    } else {
        Ok(())
    }
}

impl Calibrated {
    pub fn fit(
        samples: &Samples,
        recipe: &Recipe,
        others: Option<&OtherSites>,
        tick: Tick,
    ) -> Self {
        let (folds, seed) = (splits::folds(samples, recipe.seed), recipe.seed);
        let (designs, outputs, predictor) = if let Some(OtherSites { method, sites }) = others {
            let start = HeadStart::learn(
                *method,
                &sites.iter().map(Vec::as_slice).collect::<Vec<_>>(),
                samples,
                Design::NETWORKS,
                seed,
            );
            let design = Design::Shared {
                method: *method,
                sites: sites.len(),
                rows: sites.iter().map(Vec::len).sum(),
            };
            let outputs = out_of_fold(
                &folds,
                |training| start.fit(training, Design::NETWORKS_FOR_FOLDS, seed),
                tick,
            );
            (
                vec![design],
                outputs,
                start.fit(samples, Design::NETWORKS, seed),
            )
        } else {
            let candidates = tuning::candidates(samples, &folds, recipe, tick);
            let each = candidates
                .iter()
                .map(|design| {
                    out_of_fold(
                        &folds,
                        |training| Predictor::fit(&[design.for_folds()], training, seed),
                        tick,
                    )
                })
                .collect();
            let (designs, outputs) = choose(candidates, each, &folds);
            let predictor = Predictor::fit(&designs, samples, seed);
            (designs, outputs, predictor)
        };
        let held_out = Samples::new(
            folds
                .iter()
                .flat_map(|(_, held_out)| held_out.rows.iter().copied()),
            samples.limits,
        );
        let targets = || 0..samples.limits.len();
        let mut fitted = Self {
            predictor,
            designs,
            familiarity: Familiarity::fit(samples, &folds),
            calibrations: targets()
                .map(|target| calibrate(&held_out, &outputs.roots, target, recipe.sensitivity))
                .collect(),
            medians: targets()
                .map(|target| stats::median(samples.measured(target).map(|(_, gpr)| gpr)))
                .collect(),
            out_of_fold: Vec::new(),
        };
        fitted.out_of_fold = fitted.judge(&held_out, &outputs);
        tick();
        fitted
    }

    pub fn of_model(model: &Model) -> Self {
        Self {
            designs: model.card.designs.clone(),
            predictor: model.predictor.clone(),
            familiarity: model.familiarity.clone(),
            calibrations: model
                .card
                .targets
                .iter()
                .map(|target| target.calibration)
                .collect(),
            medians: model
                .card
                .targets
                .iter()
                .map(|target| target.median)
                .collect(),
            out_of_fold: Vec::new(),
        }
    }

    /// For each target, the rows that have a rate for it, in their order.
    pub fn trials(&self, samples: &Samples) -> Vec<Vec<Trial>> {
        let features = samples.features();
        self.judge(
            samples,
            &Outputs {
                roots: self.predictor.roots(&features),
                risks: self.predictor.classifier_risks(&features),
            },
        )
    }

    /// As the node decides: one flagged prediction, or one unfamiliar beam, flags the whole plan.
    pub fn flagged_plans(&self, samples: &Samples, goals: &[Goal]) -> BTreeSet<usize> {
        let mut flagged = BTreeSet::new();
        for (row, roots) in samples
            .rows
            .iter()
            .zip(self.predictor.roots(&samples.features()))
        {
            let mut targets = goals.iter().zip(&self.calibrations).zip(roots);
            if targets.any(|((goal, calibration), root)| goal.flags(calibration, root))
                || self.familiarity.check(&row.features).is_some()
            {
                flagged.insert(row.plan);
            }
        }
        flagged
    }

    pub fn baseline(&self, training: &Samples) -> Baseline {
        const FEWEST_FOR_OWN_SPREAD: usize = 15;
        let mut plans = BTreeMap::<usize, (bool, Vec<f64>)>::new();
        for ((trials, calibration), &limit) in self
            .out_of_fold
            .iter()
            .zip(&self.calibrations)
            .zip(training.limits)
        {
            for trial in trials {
                let (flagged, residuals) = plans.entry(trial.plan).or_default();
                *flagged |= calibration.flags(trial.predicted, limit);
                residuals.push(to_root(trial.measured) - to_root(trial.predicted));
            }
        }
        let spread = |flagged: bool| {
            let own_side =
                plans.values().filter(|plan| plan.0 == flagged).count() >= FEWEST_FOR_OWN_SPREAD;
            let residuals: Vec<f64> = plans
                .values()
                .filter(|plan| plan.0 == flagged || !own_side)
                .map(|plan| stats::mean(&plan.1))
                .collect();
            // Rates are reported to a tenth of a point, so no spread is truly 0.
            Spread {
                mean: stats::mean(&residuals),
                sd: stats::sd(&residuals).max(0.05),
            }
        };
        let unfamiliar = training
            .rows
            .iter()
            .filter(|row| self.familiarity.check(&row.features).is_some())
            .count();
        Baseline {
            flagged: spread(true),
            cleared: spread(false),
            unfamiliar_share: unfamiliar as f64 / training.rows.len() as f64,
        }
    }

    /// A plan is flagged for a target by that target's own threshold; without one, nothing clears it.
    fn judge(&self, samples: &Samples, outputs: &Outputs) -> Vec<Vec<Trial>> {
        let unfamiliar: Vec<bool> = samples
            .rows
            .iter()
            .map(|row| self.familiarity.check(&row.features).is_some())
            .collect();
        let trial = |target: usize, index: usize, row: &Row| {
            let (calibration, root) = (&self.calibrations[target], outputs.roots[index][target]);
            Some(Trial {
                plan: row.plan,
                measured: row.rates[target]?,
                predicted: from_root(root),
                lower: calibration.lower_bound(root),
                median: self.medians[target],
                risk: outputs.risks.as_ref().map(|risks| risks[index][target]),
                flagged: unfamiliar[index]
                    || calibration.threshold.is_none()
                    || calibration.flags(from_root(root), samples.limits[target]),
                weight: row.weight,
            })
        };
        let of_target = |target| {
            samples
                .rows
                .iter()
                .enumerate()
                .filter_map(|(index, row)| trial(target, index, row))
                .collect()
        };
        (0..samples.limits.len()).map(of_target).collect()
    }
}

/// In the order of the folds' held-out rows.
fn out_of_fold(folds: &Folds, fit: impl Fn(&Samples) -> Predictor + Sync, tick: Tick) -> Outputs {
    let predict = |(training, held_out): &(Samples, Samples)| {
        let predictor = fit(training);
        tick();
        (
            predictor.roots(&held_out.features()),
            predictor.classifier_risks(&held_out.features()),
        )
    };
    let (roots, risks): (Vec<_>, Vec<_>) = folds.par_iter().map(predict).unzip();
    Outputs {
        roots: roots.concat(),
        risks: risks
            .into_iter()
            .collect::<Option<Vec<_>>>()
            .map(|risks| risks.concat()),
    }
}

/// The mean of all candidates, unless one alone beats it by more than a standard error: a smaller lead is mostly luck.
fn choose(
    mut candidates: Vec<Design>,
    mut each: Vec<Outputs>,
    folds: &Folds,
) -> (Vec<Design>, Outputs) {
    let mean = Predictor::mean(each.iter().map(|outputs| outputs.roots.clone()).collect());
    let mean_losses = tuning::row_losses(folds, &mean);
    let sure_lead = |outputs: &Outputs| {
        let leads: Vec<f64> = tuning::row_losses(folds, &outputs.roots)
            .iter()
            .zip(&mean_losses)
            .map(|(own, mean)| mean - own)
            .collect();
        stats::mean(&leads) - stats::sd(&leads) / (leads.len() as f64).sqrt()
    };
    match each
        .iter()
        .map(sure_lead)
        .enumerate()
        .filter(|(_, lead)| *lead > 0.0)
        .max_by(|a, b| a.1.total_cmp(&b.1))
    {
        Some((winner, _)) => (
            vec![candidates.swap_remove(winner)],
            each.swap_remove(winner),
        ),
        None => (
            candidates,
            Outputs {
                roots: mean,
                risks: each.into_iter().find_map(|outputs| outputs.risks),
            },
        ),
    }
}

/// Every model overestimates low rates, so the threshold comes from where failing plans were predicted, not from the limit.
fn calibrate(
    samples: &Samples,
    roots: &[Vec<f64>],
    target: usize,
    sensitivity: f64,
) -> Calibration {
    let mut plans = BTreeMap::new();
    let mut residuals = Vec::new();
    for (row, roots) in samples.rows.iter().zip(roots) {
        let (lowest, failed, _) = plans
            .entry(row.plan)
            .or_insert((f64::MAX, false, row.weight));
        *lowest = lowest.min(from_root(roots[target]));
        if let Some(gpr) = row.rates[target] {
            *failed |= samples.limits[target].is_failed_by(gpr);
            residuals.push((to_root(gpr) - roots[target], row.weight));
        }
    }
    let failing: Vec<(f64, f64)> = plans
        .into_values()
        .filter(|plan| plan.1)
        .map(|(lowest, _, weight)| (lowest, weight))
        .collect();
    let failing_plans = failing.len();
    let found = stats::conformal_quantile(failing, sensitivity)
        .filter(|_| failing_plans >= FEWEST_FAILURES);
    Calibration {
        threshold: found.map(|(gpr, _)| Threshold(gpr)),
        failing_plans,
        attained_sensitivity: found.map(|(_, attained)| attained),
        lower_margin: stats::conformal_quantile(residuals, LOWER_BOUND_COVERAGE)
            .map_or(10.0, |(margin, _)| margin),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::gamma::ActionLimit;

    /// Plan p has two beams; the first fails, and the second has the lower prediction, 100 - (p + 1)² / 16.
    fn calibration(plans: usize, sensitivity: f64) -> Calibration {
        let row = |index: usize| Row {
            features: vec![],
            rates: vec![Some(if index.is_multiple_of(2) { 84.0 } else { 99.0 })],
            weight: 1.0,
            plan: index / 2,
            group: 0,
        };
        let rows: Vec<Row> = (0..2 * plans).map(row).collect();
        let roots: Vec<Vec<f64>> = (0..2 * plans)
            .map(|index| vec![(index % 2 * (index / 2 + 1)) as f64 / 4.0])
            .collect();
        calibrate(
            &Samples::new(&rows, &[ActionLimit(90.0)]),
            &roots,
            0,
            sensitivity,
        )
    }

    #[test]
    fn the_threshold_is_the_kth_failing_plans_lowest_beam() {
        let calibration = calibration(19, 0.9);
        assert_eq!(
            (calibration.threshold, calibration.attained_sensitivity),
            (Some(Threshold(99.75)), Some(0.9))
        );
        assert_eq!(calibration.lower_bound(0.0), 84.0);
    }

    #[test]
    fn eight_failures_give_no_threshold() {
        assert_eq!(
            (
                calibration(8, 0.9).threshold,
                calibration(9, 0.95).attained_sensitivity
            ),
            (None, Some(0.9))
        );
    }
}
