//! The failing measurements that the model did not flag.

use crate::domain::stats::Trial;
use crate::formats::report::article::Block;
use crate::qa::commissioning::{Commissioning, Judgement};

pub fn is_missed_failure(trial: &Trial, limit: f64) -> bool {
    trial.measured < limit && !trial.flagged
}

/// A row for each missed failure, or a sentence to say that there is none.
pub fn table(commissioning: &Commissioning, judgement: &Judgement) -> Block {
    let mut rows = Vec::new();
    for trial in &judgement.trials {
        if is_missed_failure(trial, judgement.limit) {
            let witness = &commissioning.witnesses[trial.plan];
            rows.push([
                witness.plan.short(),
                witness.date.to_string(),
                witness.source.in_words().into(),
                format!("{}%", trial.measured),
                format!("{:.2}%", trial.predicted),
                format!("{:.2}%", trial.lower),
            ]);
        }
    }
    if rows.is_empty() {
        return Block::Paragraph("No failure was missed.".into());
    }

    let header = [
        "Missed failure (plan id)",
        "Measured on",
        "Evidence",
        "Measured",
        "Predicted",
        "Lower bound",
    ];
    Block::table(header, rows)
}
