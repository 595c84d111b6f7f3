//! Two plans side by side, in tables.

use super::plans::state;
use crate::app::plans::compare::PlanProfile;
use crate::domain::time::to_the_minute;
use crate::formats::report::article::{Block, Cell, Table};
use crate::formats::report::complexity::changes::{FigurePair, rate_pairs, side_by_side};
use crate::formats::report::readable_name;
use crate::metrics::{MetricValues, catalogue};
use crate::qa::verdict::Verdict;

/// Whose plans they are.
pub fn names(plans: &[PlanProfile; 2]) -> Vec<FigurePair> {
    let patient = |plan: &PlanProfile| {
        let summary = &plan.summary;
        let name = readable_name(&summary.patient_name);
        Some(format!("{} {name}", summary.patient_id).trim().into())
    };
    let pairs = [
        pair("Plan", plans, |plan| Some(plan.summary.plan_label.clone())),
        pair("Patient", plans, patient),
    ];
    pairs.into_iter().flatten().collect()
}

/// What became of each, and their main figures.
pub fn overview(plans: &[PlanProfile; 2]) -> Vec<FigurePair> {
    let facts = [
        pair("Received", plans, |plan| {
            Some(to_the_minute(plan.summary.received_at))
        }),
        pair("Machine", plans, |plan| {
            plan.summary.machine.as_ref().map(ToString::to_string)
        }),
        pair("Treatment site", plans, |plan| {
            plan.treatment_site.as_ref().map(ToString::to_string)
        }),
        pair("Verdict", plans, |plan| {
            let verdict = plan.summary.finding.verdict;
            Some(verdict.map_or("None: imported", Verdict::in_words).into())
        }),
        pair("State", plans, |plan| Some(state(&plan.summary))),
        pair("Beams", plans, |plan| {
            let beams = plan.metrics.iter().flat_map(|group| &group.beams).count();
            (beams > 0).then(|| beams.to_string())
        }),
    ];
    let mut figures: Vec<FigurePair> = facts.into_iter().flatten().collect();
    let measured = plans.each_ref().map(|plan| plan.measured_rates.as_slice());
    figures.extend(rate_pairs("Lowest measured", measured));
    let key_figures = plans.each_ref().map(PlanProfile::key_figures);
    figures.extend(side_by_side(key_figures.each_ref()));
    figures
}

/// Every metric that either plan has.
pub fn all_metrics(plans: &[PlanProfile; 2]) -> Vec<FigurePair> {
    let mut figures = Vec::new();
    for metric in catalogue::all() {
        let values = metric_values(plans, metric.id);
        figures.extend(FigurePair::of_metric(metric.label, metric.id, values));
    }
    figures
}

/// A plan with several fraction groups has no one value.
pub fn metric_values(plans: &[PlanProfile; 2], id: &str) -> [Option<f64>; 2] {
    plans.each_ref().map(|plan| only_values(plan)?.get(id))
}

fn only_values(plan: &PlanProfile) -> Option<&MetricValues> {
    match plan.metrics.as_slice() {
        [group] => Some(&group.plan),
        _ => None,
    }
}

/// `titles` head the plans' columns.
pub fn table(titles: [String; 2], figures: Vec<FigurePair>) -> Block {
    let [first, second] = titles;
    let row = |figure: FigurePair| {
        let [first, second] = figure.values;
        [figure.label, first, second, figure.change]
            .map(Cell::from)
            .into()
    };
    Block::Table(Table {
        header: vec![String::new(), first, second, "Change".into()],
        rows: figures.into_iter().map(row).collect(),
    })
}

fn pair(
    label: &str,
    plans: &[PlanProfile; 2],
    text_of: impl Fn(&PlanProfile) -> Option<String>,
) -> Option<FigurePair> {
    FigurePair::of(label, plans.each_ref().map(text_of))
}
