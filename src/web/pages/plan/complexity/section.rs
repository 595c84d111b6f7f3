//! A plan's metrics and revisions.

use super::{revisions, usual_range};
use crate::app::facts::assessed_revisions;
use crate::app::plans::PlanDetails;
use crate::formats::report::html::blocks;
use crate::formats::report::{Document, plan_report};
use crate::web::problem::Problem;
use crate::web::visit::Visit;
use maud::{Markup, html};

/// For a plan's page, with its own headings.
pub fn section(
    visit: &Visit,
    details: &PlanDetails,
    report: Option<&Document>,
) -> Result<Markup, Problem> {
    let revisions = assessed_revisions(visit.store(), &details.record)?;
    Ok(html! {
        h2 #metrics { "Metrics" }
        (metrics(visit, details, report)?)

        @if revisions.len() > 1 {
            h2 #revisions { "Revisions" }
            (revisions::side_by_side(&revisions, details.record.id))
        }
    })
}

fn metrics(
    visit: &Visit,
    details: &PlanDetails,
    report: Option<&Document>,
) -> Result<Markup, Problem> {
    if let Some(assessment) = &details.assessment
        && let Some(report) = report
        && !assessment.metrics.is_empty()
    {
        return Ok(html! {
            (usual_range::section(visit, assessment)?)
            details {
                summary { "All metrics, for the plan and each beam" }
                (blocks(&plan_report::metric_tables(report))?)
            }
        });
    }
    Ok(html! { p { "This plan has no stored metrics." } })
}
