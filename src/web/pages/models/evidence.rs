//! A check's plans: those that are still to measure, and those that count.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::charts;
use crate::app::models::{CheckPreview, MachinePreview};
use crate::domain::gamma::{Criterion, Subject};
use crate::formats::report::article::Block;
use crate::formats::report::html::blocks;
use crate::learn::model::Level;
use crate::qa::clearance::checks::{
    END_TO_END_POINTS, Findings, MONTHLY_PLANS, MONTHLY_POINTS, ToMeasure, plans_needed,
};
use crate::qa::clearance::{CheckKind, Deviation};
use crate::qa::routine::is_predicting;
use crate::web::parts::{Tone, badge, plan_link, table};
use crate::web::problem::Problem;
use crate::web::visit::Visit;
use crate::words::count;

/// Nothing once the check has all its plans.
pub fn still_to_measure(visit: &Visit, preview: &CheckPreview, machine: &MachinePreview) -> Markup {
    let findings = &machine.findings;
    let new_lacking = plans_needed(findings.kind).saturating_sub(findings.plans.len());
    let reference_lacking = match findings.kind {
        CheckKind::Monthly => MONTHLY_PLANS.saturating_sub(findings.remeasured),
        CheckKind::EndToEnd | CheckKind::Revalidation => 0,
    };
    if new_lacking + reference_lacking == 0 {
        return html! {};
    }

    let record = &preview.model.record;
    let criteria: Vec<String> = preview.criteria.iter().map(Criterion::name).collect();
    let offered = &machine.new_plans_to_measure;
    let to_send = new_lacking.saturating_sub(offered.len());
    html! {
        h2 { "Still to measure" }
        p {
            "Measure " @if record.level == Level::Beam { "every beam" } @else { "the whole plan" }
            " on " (record.scope.device) " at " (criteria.join(" or "))
            ". Enter the result on the plan's page, or upload it."
        }
        @if reference_lacking > 0 {
            h3 { "Any " (reference_lacking) " of these reference plans, again" }
            (plan_list(visit, "reference-plans", &machine.reference_plans_to_measure))
        }
        @if new_lacking > 0 {
            h3 { (count(new_lacking, "more new plan", "more new plans")) }
            (plan_list(visit, "to-measure", offered))
            @if to_send > 0 {
                p {
                    @if !is_predicting(&machine.standing) { "Put the model in shadow first. " }
                    "Send " (count(to_send, "more plan", "more plans")) " of " (findings.machine)
                    " from the planning system. A plan counts only if the model has predicted it \
                     before it is measured."
                }
            }
        }
    }
}

fn plan_list(visit: &Visit, id: &str, plans: &[ToMeasure]) -> Markup {
    html! {
        @if !plans.is_empty() {
            ul.plans id=(id) {
                @for to_measure in plans {
                    li {
                        (plan_link(visit, to_measure.plan))
                        @if to_measure.is_partly_measured { " " (badge(Tone::Attention, "Lacks a result")) }
                    }
                }
            }
        }
    }
}

/// What measured rates are set against.
struct Comparison<'a> {
    title: &'a str,
    expected: &'a str,
    rates: &'a [Deviation],
    /// A difference of more percentage points than this is marked.
    allowed_points: f64,
}

/// Nothing while no plan counts.
pub fn done_so_far(visit: &Visit, findings: &Findings) -> Result<Markup, Problem> {
    let mut comparisons = vec![
        Comparison {
            title: "Reference plans measured again",
            expected: "Last time",
            rates: &findings.repeats,
            allowed_points: MONTHLY_POINTS,
        },
        Comparison {
            title: "New plans that count",
            expected: "Predicted",
            rates: &findings.predictions,
            allowed_points: END_TO_END_POINTS,
        },
    ];
    comparisons.retain(|comparison| !comparison.rates.is_empty());
    Ok(html! {
        @for comparison in &comparisons {
            h2 { (comparison.title) }
            div.beside { (comparison.chart()?) (comparison.table(visit)) }
        }
    })
}

impl Comparison<'_> {
    fn chart(&self) -> Result<Markup, Problem> {
        let allowed = self.allowed_points;
        let point = |rate: &Deviation| (rate.expected, rate.measured);
        let points: Vec<(f64, f64)> = self.rates.iter().map(point).collect();
        let is_off = |at: &(f64, f64)| {
            let mut rates = self.rates.iter();
            rates.any(|rate| point(rate) == *at && rate.exceeds(allowed))
        };
        let caption = format!("Crosses are more than {allowed} points from the dashes.");
        let plot = charts::measured_against(self.expected, &caption, &points, is_off);
        Ok(blocks(&[Block::Plots(vec![plot])])?)
    }

    /// One row for each plan, with the result that is furthest off. The furthest come first.
    fn table(&self, visit: &Visit) -> Markup {
        let distance = |rate: &Deviation| (rate.measured - rate.expected).abs();
        let mut rates = self.rates.to_vec();
        rates.sort_by(|a, b| distance(b).total_cmp(&distance(a)));
        let mut plans = BTreeSet::new();
        rates.retain(|rate| plans.insert(rate.plan));

        let rows = html! {
            @for rate in &rates {
                @let difference = format!("{:+.1}", rate.measured - rate.expected);
                tr {
                    td { (plan_link(visit, rate.plan)) }
                    td {
                        (rate.criterion.name())
                        @if rate.subject != Subject::Plan { ", " (rate.subject) }
                    }
                    td { (format!("{:.1}%", rate.expected)) }
                    td { (rate.measured) "%" }
                    td {
                        @if rate.exceeds(self.allowed_points) {
                            (badge(Tone::Attention, &difference))
                        } @else {
                            (difference)
                        }
                    }
                }
            }
        };
        let header = [
            "Plan",
            "Furthest off at",
            self.expected,
            "Measured",
            "Difference",
        ];
        table(&header, rows)
    }
}
