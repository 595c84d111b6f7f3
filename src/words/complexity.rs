//! Two plans side by side, in words and rounded figures.

use std::cmp::Ordering;

use crate::app::plans::compare::PlanProfile;
use crate::domain::time::to_the_minute;
use crate::formats::report::complexity::changes::{FigurePair, rate_pairs, side_by_side};
use crate::formats::report::readable_name;
use crate::metrics::{MetricValues, catalogue};
use crate::qa::verdict::Verdict;

/// Which of the two is the simpler, if they are ranked among the same kind of plans.
pub fn comparison_headline(plans: &[PlanProfile; 2]) -> &'static str {
    let [Some(first), Some(second)] = plans.each_ref().map(PlanProfile::complexity) else {
        return "These plans do not both have a rank";
    };
    let [first_plan, second_plan] = plans;
    let is_same_group = first.technique == second.technique
        && first.treatment_site == second.treatment_site
        && first_plan.summary.machine == second_plan.summary.machine;
    match second.rank.total_cmp(&first.rank) {
        _ if !is_same_group => "These plans differ in technique, site or machine",
        Ordering::Less => "The second plan ranks as simpler",
        Ordering::Equal => "The two plans rank alike",
        Ordering::Greater => "The second plan ranks as more complex",
    }
}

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
            plan.summary
                .treatment_site
                .as_ref()
                .map(ToString::to_string)
        }),
        pair("Verdict", plans, |plan| {
            let verdict = plan.summary.finding.verdict;
            Some(verdict.map_or("None: imported", Verdict::in_words).into())
        }),
        pair("State", plans, |plan| {
            let state = plan.summary.state.in_words();
            let remark = if plan.summary.superseded {
                "; superseded"
            } else {
                ""
            };
            Some(format!("{state}{remark}"))
        }),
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

fn pair(
    label: &str,
    plans: &[PlanProfile; 2],
    text_of: impl Fn(&PlanProfile) -> Option<String>,
) -> Option<FigurePair> {
    FigurePair::of(label, plans.each_ref().map(text_of))
}
