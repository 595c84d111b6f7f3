//! A plan's revisions side by side, to show what replanning changed.

use maud::{Markup, html};

use crate::domain::plan::PlanId;
use crate::domain::time::to_the_minute;
use crate::formats::report::Document;
use crate::qa::verdict::Assessment;
use crate::web::frame;

/// A prediction or a metric of one revision.
struct Figure {
    name: String,
    value: String,
}

/// A column for each revision. `shown` is the one whose page this is.
pub(super) fn side_by_side(revisions: &[Assessment], shown: PlanId) -> Markup {
    let columns: Vec<Vec<Figure>> = revisions.iter().map(figures).collect();
    html! {
        div.scroll {
            table {
                thead {
                    tr {
                        th {}
                        @for revision in revisions {
                            th scope="col" {
                                a href={"/plans/" (revision.id)} { code { (revision.id.short()) } }
                                @if revision.id == shown { " (this one)" }
                            }
                        }
                    }
                }
                tbody {
                    tr {
                        th scope="row" { "Assessed" }
                        @for revision in revisions { td { (to_the_minute(revision.assessed_at)) } }
                    }
                    tr {
                        th scope="row" { "Verdict at the time" }
                        @for revision in revisions {
                            td { (frame::verdict_badge(Some(revision.verdict))) }
                        }
                    }
                    @for name in figure_names(&columns) { (figure_row(name, &columns)) }
                }
            }
        }
        p.small { "Oldest first; what changed is in bold." }
    }
}

/// The deciding predictions, and then the metrics that the report highlights.
fn figures(revision: &Assessment) -> Vec<Figure> {
    let report = Document::new(revision, None);
    let mut figures = Vec::new();
    for (_, prediction) in &report.deciding_rows {
        figures.push(Figure {
            name: format!("Predicted at {}", prediction.criterion),
            value: prediction.predicted.with_unit(),
        });
    }
    for metric in &report.sections[0].highlights {
        figures.push(Figure {
            name: metric.code.meaning.clone(),
            value: metric.with_unit(),
        });
    }
    figures
}

/// Each name once, in the order of first appearance.
fn figure_names(columns: &[Vec<Figure>]) -> Vec<&str> {
    let mut names = Vec::new();
    for figure in columns.iter().flatten() {
        let name = figure.name.as_str();
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn figure_row(name: &str, columns: &[Vec<Figure>]) -> Markup {
    let mut values = Vec::new();
    for column in columns {
        let figure = column.iter().find(|figure| figure.name == name);
        values.push(figure.map_or("-", |figure| &figure.value));
    }
    html! {
        tr {
            th scope="row" { (name) }
            @for (index, value) in values.iter().enumerate() {
                @let has_changed = index > 0 && *value != values[index - 1];
                td.strong[has_changed] { (value) }
            }
        }
    }
}
