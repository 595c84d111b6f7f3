//! The rules of "The commissioning report" in `docs/commissioning.md`, on evidence made by hand.

use std::collections::BTreeSet;

use chrono::NaiveDate;

use super::Outcome::{FellShort, NotCalibrated, Passed, TooFewFailures};
use super::{
    Commissioning, Judgement, MachineFindings, Outcome, Overview, Source, Testimony, Witness,
};
use crate::domain::digest::Digest;
use crate::domain::gamma::{ActionLimit, Criterion, Threshold};
use crate::domain::names::MachineName;
use crate::domain::plan::PlanId;
use crate::domain::stats::{Results, Trial};
use crate::learn::model::{Calibration, Goal, ModelId, Target};
use crate::qa::clearance::Tally;

/// A held-out plan that passed and was not flagged.
pub fn witness() -> Witness {
    Witness {
        plan: PlanId(Digest::of(b"plan")),
        source: Source::HeldOut,
        date: NaiveDate::default(),
        subgroups: Vec::new(),
        testimony: Testimony {
            all_were_measured: true,
            weight: 1.0,
            ..Testimony::default()
        },
    }
}

pub fn machine(caught: usize, missed: usize, voided_misses: usize) -> MachineFindings {
    MachineFindings {
        name: MachineName::new("Linac"),
        plans: 100,
        tally: Tally { caught, missed },
        cleared: 50,
        saving: 0.5,
        poor_record: None,
        voids: Vec::new(),
        voided_misses: vec![witness().plan; voided_misses],
        events: Vec::new(),
    }
}

/// Predicted 1 point too high, where the median would be 99%.
fn trial(plan: usize, measured: f64) -> Trial {
    Trial {
        plan,
        measured,
        predicted: measured + 1.0,
        lower: 80.0,
        median: 99.0,
        risk: None,
        flagged: false,
        weight: 1.0,
    }
}

/// Failures measure 85%, and the ten passes 97%.
fn trials(caught: usize, missed: usize, flagged_passes: usize) -> Vec<Trial> {
    let mut trials = Vec::new();
    let mut add = |count: usize, measured: f64, flagged: bool| {
        for _ in 0..count {
            let plan = trials.len();
            trials.push(Trial {
                flagged,
                ..trial(plan, measured)
            });
        }
    };
    add(caught, 85.0, true);
    add(missed, 85.0, false);
    add(flagged_passes, 97.0, true);
    add(10 - flagged_passes, 97.0, false);
    trials
}

/// With a limit of 90%.
fn target() -> Target {
    Target {
        goal: Goal {
            criterion: Criterion::defaults()[0].0,
            action_limit: ActionLimit(90.0),
            limit: ActionLimit(90.0),
        },
        calibration: Calibration {
            threshold: Some(Threshold(94.0)),
            failing_plans: 40,
            attained_sensitivity: None,
            lower_margin: 1.0,
        },
        median: 99.0,
        cross_validation: Results::of(&[trial(0, 97.0)], 90.0).unwrap(),
        test: None,
    }
}

fn judge(target: &Target, trials: Vec<Trial>) -> Judgement {
    let witnesses = vec![witness(); trials.len()];
    Judgement::of(target, trials, &witnesses, None)
}

/// With one criterion for each outcome.
fn commissioning(outcomes: &[Outcome], machines: Vec<MachineFindings>) -> Commissioning {
    let mut judgements = Vec::new();
    for (&outcome, (criterion, _)) in outcomes.iter().zip(Criterion::defaults()) {
        judgements.push(Judgement {
            criterion,
            outcome,
            ..judge(&target(), Vec::new())
        });
    }
    Commissioning {
        model: ModelId(Digest::of(b"model")),
        witnesses: Vec::new(),
        judgements,
        scenarios: Vec::new(),
        overview: Some(Overview {
            machines,
            earlier_attempts: Vec::new(),
            sample_share: 0.1,
            setup_traits: BTreeSet::new(),
            features: Vec::new(),
            twins: Vec::new(),
        }),
    }
}

#[test]
fn a_criterion_passes_with_ten_failures_and_a_sensitivity_of_90_percent() {
    let cases = [
        (0, 0, TooFewFailures),
        (9, 0, TooFewFailures),
        (0, 9, TooFewFailures),
        (10, 0, Passed),
        (9, 1, Passed),
        (8, 2, FellShort),
        (18, 2, Passed),
        (17, 2, FellShort),
    ];
    for (caught, missed, expected) in cases {
        let outcome = judge(&target(), trials(caught, missed, 0)).outcome;
        assert_eq!(outcome, expected, "{caught} caught, {missed} missed");
    }
    assert_eq!(judge(&target(), Vec::new()).outcome, TooFewFailures);
}

#[test]
fn a_miss_counts_by_its_weight() {
    // The one miss was found in a 10% sample, so the sensitivity is 19 / (19 + 10).
    let mut trials = trials(19, 1, 0);
    trials[19].weight = 10.0;
    let judgement = judge(&target(), trials);
    assert_eq!(judgement.outcome, FellShort);
    assert!(judgement.account.contains("65.52%"));
}

#[test]
fn a_criterion_needs_a_threshold_and_an_error_below_the_medians() {
    let mut without_threshold = target();
    without_threshold.calibration.threshold = None;
    let judgement = judge(&without_threshold, trials(10, 0, 0));
    assert_eq!(judgement.outcome, NotCalibrated);

    let mut as_the_median = trials(10, 0, 0);
    for trial in &mut as_the_median {
        trial.predicted = trial.median;
    }
    assert_eq!(judge(&target(), as_the_median).outcome, FellShort);
}

#[test]
fn a_specificity_under_50_percent_passes_with_a_warning() {
    for (flagged_passes, warns) in [(5, false), (6, true)] {
        let judgement = judge(&target(), trials(10, 0, flagged_passes));
        assert_eq!(judgement.outcome, Passed);
        assert_eq!(judgement.account.contains("Warning"), warns);
    }
}

#[test]
fn results_are_also_shown_apart_by_source_and_subgroup() {
    let mut witnesses = vec![witness(); 3];
    witnesses[0].source = Source::Shadow;
    witnesses[0].subgroups = vec!["B".into(), "A".into()];
    witnesses[1].subgroups = vec!["B".into()];
    let trials = (0..3).map(|plan| trial(plan, 97.0)).collect();
    let judgement = Judgement::of(&target(), trials, &witnesses, None);

    let by_source: Vec<_> = judgement
        .by_source
        .iter()
        .map(|(source, results)| (*source, results.plans))
        .collect();
    assert_eq!(by_source, [(Source::HeldOut, 2), (Source::Shadow, 1)]);
    let by_subgroup: Vec<_> = judgement
        .by_subgroup
        .iter()
        .map(|(name, results)| (name.as_str(), results.plans))
        .collect();
    assert_eq!(by_subgroup, [("A", 1), ("B", 2)]);
}

#[test]
fn a_model_passes_with_a_deciding_criterion_if_none_fell_short() {
    let cases: [(&[Outcome], usize); 5] = [
        (&[Passed], 1),
        (&[Passed, Passed], 2),
        (&[Passed, TooFewFailures, NotCalibrated], 1),
        (&[TooFewFailures, NotCalibrated], 0),
        (&[Passed, FellShort], 0),
    ];
    for (outcomes, deciding) in cases {
        let commissioning = commissioning(outcomes, Vec::new());
        assert_eq!(commissioning.deciding().len(), deciding, "{outcomes:?}");
        assert_eq!(commissioning.has_passed(), deciding > 0, "{outcomes:?}");
    }
}

#[test]
fn a_model_fails_with_two_or_more_misses_that_make_over_a_tenth_of_the_failures() {
    // Each machine is given as its caught, missed and voided failures.
    let cases = [
        (vec![machine(0, 1, 0)], Passed),
        (vec![machine(18, 2, 0)], Passed),
        (vec![machine(17, 2, 0)], FellShort),
        (vec![machine(8, 1, 0), machine(9, 1, 0)], FellShort),
        (vec![machine(9, 1, 1)], Passed),
        (vec![machine(18, 0, 2)], Passed),
        (vec![machine(17, 0, 2)], FellShort),
        (vec![machine(8, 0, 1), machine(9, 0, 1)], FellShort),
    ];
    for (machines, expected) in cases {
        let commissioning = commissioning(&[Passed], machines);
        let has_passed = commissioning.has_passed();
        let machines = commissioning.machines();
        assert_eq!(has_passed, expected == Passed, "{machines:?}");
    }
}

#[test]
fn a_machines_record_takes_the_historys_failures_from_times_when_all_plans_were_measured() {
    let mut failure = witness();
    failure.testimony.fails_a_limit = true;
    let mut sampled = failure.clone();
    sampled.testimony.all_were_measured = false;
    let mut in_shadow = failure.clone();
    in_shadow.source = Source::Shadow;

    for (witness, expected) in [(failure, 1), (sampled, 0), (in_shadow, 0), (witness(), 0)] {
        let mut commissioning = commissioning(&[], Vec::new());
        commissioning.witnesses.push(witness);
        assert_eq!(commissioning.past_failures().len(), expected);
    }
}
