//! The plots of how well a model does at one criterion.

use super::misses::is_missed_failure;
use super::trade_off::cleared_by;
use crate::domain::stats::{self, CurvePoint, Curves, PlanTrial, Triage};
use crate::formats::report::numbers::fixed;
use crate::formats::report::plot::{Mark, Plot};
use crate::learn::model::Target;
use crate::qa::commissioning::Judgement;

/// The scatter plot, and three curves if there are both passing and failing plans.
pub fn all(target: &Target, judgement: &Judgement, plans: &[PlanTrial]) -> Vec<Plot> {
    let mut plots = vec![predicted_against_measured(target, judgement)];
    if let Some(Curves(curve)) = stats::curves(plans) {
        let triage = Triage::of(plans);
        plots.push(roc(&curve, &triage));
        plots.push(precision_and_recall(&curve, &triage));
        plots.push(work_against_misses(&curve, &triage, plans));
    }
    plots
}

fn predicted_against_measured(target: &Target, judgement: &Judgement) -> Plot {
    let limit = judgement.limit;
    let mut lowest = limit;
    let mut missed = Vec::new();
    let mut others = Vec::new();
    for trial in &judgement.trials {
        lowest = lowest.min(trial.measured.min(trial.predicted));
        let point = (trial.measured, trial.predicted);
        if is_missed_failure(trial, limit) {
            missed.push(point);
        } else {
            others.push(point);
        }
    }
    let threshold_line = match target.calibration.threshold {
        Some(threshold) => vec![(lowest, threshold.0), (100.0, threshold.0)],
        None => Vec::new(),
    };

    let caption = "Predicted against measured. Dashed: equality, the limit and the threshold. \
                   Crosses are missed failures.";
    Plot::new(caption, "Measured (%)", "Predicted (%)")
        .with(Mark::Guide, [(lowest, lowest), (100.0, 100.0)])
        .with(Mark::Guide, [(limit, lowest), (limit, 100.0)])
        .with(Mark::Guide, threshold_line)
        .with(Mark::Dots, others)
        .with(Mark::Crosses, missed)
}

fn roc(curve: &[CurvePoint], triage: &Triage) -> Plot {
    let position =
        |specificity: f64, sensitivity: f64| (100.0 * (1.0 - specificity), 100.0 * sensitivity);
    let mut line = vec![(0.0, 0.0)];
    for point in curve {
        line.push(position(point.specificity, point.sensitivity));
    }
    let as_it_decides = match (triage.specificity, triage.sensitivity) {
        (Some(specificity), Some(sensitivity)) => Some(position(specificity, sensitivity)),
        _ => None,
    };

    let caption = format!(
        "ROC curve, AUC {}. The cross is the model as it decides.",
        fixed(triage.auc, 3)
    );
    Plot::new(caption, "Passing plans flagged (%)", "Sensitivity (%)")
        .with(Mark::Guide, [(0.0, 0.0), (100.0, 100.0)])
        .with(Mark::Line, line)
        .with(Mark::Crosses, as_it_decides)
}

fn precision_and_recall(curve: &[CurvePoint], triage: &Triage) -> Plot {
    // The last point flags every plan, so its precision is what chance gives.
    let by_chance = curve.last().map_or(0.0, |point| 100.0 * point.precision);
    let line = curve
        .iter()
        .map(|point| (100.0 * point.sensitivity, 100.0 * point.precision));

    let caption = format!(
        "Precision and recall, average precision {}. Dashed: chance.",
        fixed(triage.average_precision, 3)
    );
    Plot::new(caption, "Recall (%)", "Precision (%)")
        .with(Mark::Guide, [(0.0, by_chance), (100.0, by_chance)])
        .with(Mark::Line, line)
}

fn work_against_misses(curve: &[CurvePoint], triage: &Triage, plans: &[PlanTrial]) -> Plot {
    let line = curve.iter().map(|point| {
        let cleared = cleared_by(plans, point.threshold);
        (100.0 * cleared.share, cleared.failures as f64)
    });
    let missed = triage.failures - triage.caught;

    let caption =
        "Work saved against misses, for each threshold. The cross is the model as it decides.";
    Plot::new(caption, "Measurements saved (%)", "Failing plans missed")
        .with(Mark::Line, line)
        .with(Mark::Crosses, [(100.0 * triage.work_saved, missed as f64)])
}
