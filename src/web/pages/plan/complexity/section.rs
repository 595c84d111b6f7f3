//! On a plan's page: its rank, what a replan changed, help to re-optimise, its pictures, its metrics
//! and its revisions.

use maud::{Markup, html};

use super::{compare, revisions, usual_range};
use crate::app::facts::assessed_revisions;
use crate::app::plans::compare::ProfilePlan;
use crate::app::plans::{PlanDetails, Status};
use crate::formats::report::complexity::help::{self, Help};
use crate::formats::report::complexity::rank::{self, RankPart};
use crate::formats::report::complexity::{beam_pictures, changes};
use crate::formats::report::html::blocks;
use crate::formats::report::{Document, plan_report};
use crate::web::parts::plan_link;
use crate::web::problem::Problem;
use crate::web::visit::Visit;

/// For a plan's page, with its own headings.
pub fn section(
    visit: &Visit,
    details: &PlanDetails,
    report: Option<&Document>,
) -> Result<Markup, Problem> {
    let record = &details.record;
    if details.summary.status == Status::Queued {
        return Ok(html! {
            h2 #metrics { (rank::HEADING) }
            p { "It shows here once the plan is assessed." }
        });
    }
    let pictures = compare::pictures(visit, record)?;
    let revisions = assessed_revisions(visit.store(), record)?;
    Ok(html! {
        h2 #metrics { (rank::HEADING) }
        @if let Some(site) = &details.summary.treatment_site {
            p { "Treatment site: " strong { (site) } }
        }
        (rank(visit, details, report)?)
        (what_changed(visit, details, report)?)
        (how_to_simplify(details, report)?)
        @if let Some(pictures) = pictures {
            h3 { (beam_pictures::HEADING) }
            (pictures)
        }
        (metrics(visit, details, report)?)
        p { a.button href=(compare::path(record.id, None)) { "Compare with another plan" } }

        @if revisions.len() > 1 {
            h2 #revisions { "Revisions" }
            (revisions::side_by_side(&revisions, record.id))
        }
    })
}

/// The report's rank. A plan that was imported, or came before there were enough, gets today's.
fn rank(
    visit: &Visit,
    details: &PlanDetails,
    report: Option<&Document>,
) -> Result<Markup, Problem> {
    if let Some(report) = report
        && report.rank.sentence.is_some()
    {
        return Ok(blocks(&report.rank.blocks())?);
    }
    let today = visit.run(ProfilePlan(details.record.id.to_string()))?;
    let part = RankPart::of(&today.main_metrics(), today.complexity());
    Ok(html! {
        (blocks(&part.blocks())?)
        @if today.metrics.is_empty() {
            p { "This plan has no metrics, so it has no rank." }
        } @else if today.metrics.len() > 1 {
            p { "This plan has several fraction groups, so it has no rank." }
        } @else if report.is_some() && part.sentence.is_some() {
            p.small { "This is its rank today. Its report was made without one." }
        }
    })
}

fn what_changed(
    visit: &Visit,
    details: &PlanDetails,
    report: Option<&Document>,
) -> Result<Markup, Problem> {
    let Some(replan) = report.and_then(|report| report.changes.as_ref()) else {
        return Ok(html! {});
    };
    Ok(html! {
        h3 { (changes::HEADING) }
        p {
            "It replaces " (plan_link(visit, replan.replaced)) ". "
            a href=(compare::path(replan.replaced, Some(details.record.id))) {
                "See both side by side"
            }
        }
        div.comparison { (blocks(replan.table().as_slice())?) }
    })
}

/// A plan that has failed its measurement gets the help too, whatever its report said.
fn how_to_simplify(details: &PlanDetails, report: Option<&Document>) -> Result<Markup, Problem> {
    let advice = if details.summary.measurement_failed {
        details.assessment.as_ref().and_then(Help::new)
    } else {
        report.and_then(|report| report.help.clone())
    };
    Ok(html! {
        @if let Some(advice) = advice.filter(|_| !details.summary.superseded) {
            h3 { (help::HEADING) }
            (blocks(&advice.blocks())?)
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
    Ok(html! {})
}
