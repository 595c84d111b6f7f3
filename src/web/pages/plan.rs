//! One plan: its verdict, its beams, its metrics, its revisions and its deliveries.

use axum::http::header;
use axum::response::IntoResponse;
use maud::{Markup, html};

use super::{beam_view, plan_actions};
use crate::app::models::ShowModel;
use crate::app::plans::{PlanDetails, ShowPlan, Status};
use crate::app::rendering;
use crate::domain::gamma::Subject;
use crate::domain::time::to_the_minute;
use crate::formats::report::article::{Block, Cell, Table};
use crate::formats::report::gauge::Gauge;
use crate::formats::report::html::blocks;
use crate::formats::report::numbers::significant;
use crate::formats::report::{Document, Row, plan_report, readable_name};
use crate::learn::model::{Feature, Level};
use crate::metrics::{catalogue, features};
use crate::qa::verdict::Assessment;
use crate::web::frame;
use crate::web::visit::{Answer, Problem, Visit};
use crate::words;

fn details(visit: &Visit) -> Result<PlanDetails, Problem> {
    visit.run(ShowPlan {
        id: visit.id.clone(),
        ..ShowPlan::default()
    })
}

pub fn pdf(visit: &Visit) -> Answer {
    let document = details(visit)?
        .document()
        .ok_or("this plan has no report".to_string())?;
    let disposition = format!("inline; filename=\"psqa-{}.pdf\"", document.plan.short());
    Ok((
        [
            (header::CONTENT_TYPE, "application/pdf"),
            (header::CONTENT_DISPOSITION, &disposition),
        ],
        rendering::pdf(&document, &visit.app.ops.settings())?,
    )
        .into_response())
}

pub fn page(visit: &Visit) -> Answer {
    let details = details(visit)?;
    let (
        PlanDetails {
            summary,
            record,
            assessment,
            ..
        },
        document,
    ) = (&details, details.document());
    let (plan, revisions) = (
        visit.app.ops.stored_plan(record)?,
        visit.app.ops.assessed_revisions(record)?,
    );
    let path = format!("/plans/{}", record.id);
    let may_report = visit.may_act() && document.is_some() && !summary.superseded;
    let content = html! {
        h1 { (record.plan_label) span.quiet { " · " (record.patient_id) " · " (readable_name(&record.patient_name)) } }
        p.links {
            @if let Some(machine) = &summary.machine { span { (machine) } }
            strong { (words::state(summary)) }
            span { "Received " (to_the_minute(record.received_at)) }
            @if document.is_some() { a href={(path) "/report.pdf"} { "PDF report" } }
            @for (target, name) in [("results", "Measurements"), ("aperture", "Aperture"), ("metrics", "Metrics"), ("deliveries", "Deliveries")] { a href={"#" (target)} { (name) } }
        }
        @if summary.in_doubt && !summary.superseded {
            p.message.refusal role="alert" { (words::IN_DOUBT) }
        }
        @match &document {
            Some(document) => (blocks(&plan_report::findings(document))?),
            None if summary.status == Status::Queued => p.message { "This plan is being assessed. Reload in a moment." },
            None => p.message { "This plan was imported as history, so it has no verdict and no report." },
        }
        h2 #results { "Measurements" }
        (plan_actions::measurements(visit, &details))
        @if let Some(review) = record.current_review() {
            p { strong { @if review.orders_measurement { "Measurement ordered" } @else { "Signed off" } } " by " (review.signature.by) " on " (to_the_minute(review.signature.at)) ": " (review.signature.why) }
        }
        @if may_report { (plan_actions::review_form(visit, &path, record.reports.len())) }
        h2 #aperture { "Aperture and pace" }
        @match &plan {
            Some(plan) => (beam_view::view(visit, &details, plan)?),
            None => p { "This plan's beams cannot be drawn." },
        }
        h2 #metrics { "Metrics" }
        @match assessment.as_ref().zip(document.as_ref()).filter(|(assessment, _)| !assessment.metrics.is_empty()) {
            Some((assessment, document)) => {
                (against_the_clinic(visit, assessment)?)
                details { summary { "All metrics, for the plan and each beam" } (blocks(&plan_report::metric_tables(document))?) }
            },
            None => p { "This plan has no stored metrics." },
        }
        @if revisions.len() > 1 { h2 #revisions { "Revisions" } (side_by_side(&revisions, &details)) }
        h2 #deliveries { "Deliveries and audit trail" }
        div.audit { (blocks(&words::trail(&details))?) }
        @if may_report {
            div.buttons {
                (visit.form(&format!("{path}/resend"), html! { button { "Send the report again" } }))
                (visit.form(&format!("{path}/reassess"), html! { button { "Assess again" } }))
            }
        }
    };
    visit.show("/", "Plan", content)
}

/// The model's inputs, the least usual first, against the plans that it was trained on.
fn against_the_clinic(visit: &Visit, assessment: &Assessment) -> Result<Markup, Problem> {
    const SHOWN_AT_ONCE: usize = 8;
    let opinion = assessment
        .charted_models()
        .next()
        .or(assessment.models.first());
    let Some(card) = opinion
        .and_then(|opinion| visit.run(ShowModel(opinion.model.to_string())).ok())
        .map(|details| details.card)
    else {
        return Ok(
            html! { p { "The clinic's usual range shows here once a model covers this plan." } },
        );
    };
    let metrics = &assessment.metrics[0];
    let subjects = if card.level == Level::Plan {
        vec![Subject::Plan]
    } else {
        metrics
            .beams
            .iter()
            .map(|beam| Subject::Beam(beam.beam_number))
            .collect()
    };
    let oddness = |feature: &Feature, value: f64| (feature.percentile(value) - 50.0).abs();
    let row = |feature: &Feature| {
        let metric = catalogue::find(&feature.id)?;
        let values = subjects.iter().filter_map(|&subject| {
            Some((subject, features::value(metrics, subject, &feature.id)?))
        });
        let (subject, value) =
            values.max_by(|a, b| oddness(feature, a.1).total_cmp(&oddness(feature, b.1)))?;
        let [low, high] = feature.usual_range();
        let gauge = Gauge {
            scale: [
                feature.quantiles[0].min(value),
                feature.quantiles[20].max(value),
            ],
            band: [low, high],
            value,
            ..Gauge::default()
        };
        let cells = vec![
            if subject == Subject::Plan {
                metric.label.into()
            } else {
                format!("{} ({subject})", metric.label).into()
            },
            Cell {
                text: format!("{} {}", significant(value), metric.unit.symbol),
                strong: !(low..=high).contains(&value),
                gauge: None,
            },
            format!("{} to {}", significant(low), significant(high)).into(),
            Cell {
                text: format!("{:.0}%", feature.percentile(value)),
                strong: false,
                gauge: Some((gauge, 140.0)),
            },
        ];
        Some((oddness(feature, value), cells))
    };
    let mut rows: Vec<(f64, Vec<Cell>)> = card.features.iter().filter_map(row).collect();
    rows.sort_by(|a, b| b.0.total_cmp(&a.0));
    let table = |rows: &[(f64, Vec<Cell>)]| {
        let header = [
            "Metric, least usual first",
            "This plan",
            "Usual (5th to 95th percentile)",
            "Share of our plans below it",
        ]
        .map(String::from)
        .into();
        blocks(&[Block::Table(Table {
            header,
            rows: rows.iter().map(|row| row.1.clone()).collect(),
        })])
    };
    let (first, rest) = rows.split_at(rows.len().min(SHOWN_AT_ONCE));
    Ok(html! { (table(first)?) details { summary { "The model's other inputs" } (table(rest)?) } })
}

fn side_by_side(revisions: &[Assessment], shown: &PlanDetails) -> Markup {
    let documents: Vec<Document> = revisions
        .iter()
        .map(|assessment| Document::new(assessment, None))
        .collect();
    let figures = |document: &Document| -> Vec<(String, String)> {
        let predictions = document.deciding_rows.iter().map(|(_, row)| {
            (
                format!("Predicted at {}", row.criterion),
                row.predicted.with_unit(),
            )
        });
        predictions
            .chain(
                document.sections[0]
                    .highlights
                    .iter()
                    .map(|row: &Row| (row.code.meaning.clone(), row.with_unit())),
            )
            .collect()
    };
    let figures: Vec<Vec<(String, String)>> = documents.iter().map(figures).collect();
    let mut names: Vec<&String> = Vec::new();
    figures
        .iter()
        .flatten()
        .for_each(|(name, _)| names.extend((!names.contains(&name)).then_some(name)));
    let value = |revision: usize, name: &String| {
        figures[revision]
            .iter()
            .find(|figure| figure.0 == *name)
            .map_or("-", |figure| &figure.1)
    };
    html! {
        div.scroll { table {
            thead { tr { th {} @for revision in revisions { th scope="col" { (frame::plan_link(revision.id)) @if revision.id == shown.record.id { " (this one)" } } } } }
            tbody {
                tr { th scope="row" { "Assessed" } @for revision in revisions { td { (to_the_minute(revision.assessed_at)) } } }
                tr { th scope="row" { "Verdict at the time" } @for revision in revisions { td { (frame::verdict(Some(revision.verdict))) } } }
                @for name in names {
                    tr { th scope="row" { (name) } @for revision in 0..revisions.len() { td.strong[revision > 0 && value(revision, name) != value(revision - 1, name)] { (value(revision, name)) } } }
                }
            }
        } }
        p.small { "Oldest first; what changed is in bold." }
    }
}
