//! What other thresholds would give: more measurements saved, for more failures missed.

use crate::domain::stats::{self, PlanTrial};
use crate::formats::report::article::{Block, Table};
use crate::formats::report::numbers::percent;
use crate::learn::model::Target;
use crate::qa::commissioning::Judgement;

/// The plans that a threshold would clear, if it were the only rule.
pub struct Cleared {
    /// Their weighted share of all plans.
    pub share: f64,
    /// How many of them failed.
    pub failures: usize,
}

pub fn cleared_by(plans: &[PlanTrial], threshold: f64) -> Cleared {
    let cleared = || plans.iter().filter(|plan| plan.score > threshold);
    let cleared_weight: f64 = cleared().map(|plan| plan.weight).sum();
    let total_weight: f64 = plans.iter().map(|plan| plan.weight).sum();
    Cleared {
        // An empty sum is -0, and adding zero keeps that sign out of the report.
        share: cleared_weight / total_weight + 0.0,
        failures: cleared().filter(|plan| plan.failed).count(),
    }
}

/// A column for the model's threshold, and for five in even steps from the limit towards 100%.
pub fn table(target: &Target, judgement: &Judgement, plans: &[PlanTrial]) -> Block {
    let model_threshold = target.calibration.threshold.map(|threshold| threshold.0);
    let steps =
        (0..5).map(|step| judgement.limit + (100.0 - judgement.limit) * f64::from(step) / 5.0);

    let mut header = vec!["Threshold, were it the only rule".to_string()];
    let mut saved = vec!["Measurements saved".to_string()];
    let mut missed = vec!["Failing plans missed".to_string()];
    for threshold in stats::sorted(steps.chain(model_threshold)) {
        let mark = if Some(threshold) == model_threshold {
            " (the model's)"
        } else {
            ""
        };
        let cleared = cleared_by(plans, threshold);
        header.push(format!("{threshold:.1}%{mark}"));
        saved.push(percent(cleared.share));
        missed.push(cleared.failures.to_string());
    }
    Block::Table(Table::of_text(header, [saved, missed]))
}
