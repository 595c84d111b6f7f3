//! What both generations of Sun Nuclear's SNC Patient have in common: a block with the criterion,
//! a summary, and notes. A report has one rate, and does not say of which beam.

use crate::formats::qa_reports::error::Fault;
use crate::formats::qa_reports::page::{Area, Row};
use crate::formats::qa_reports::report::{Analysis, Rate};
use crate::formats::qa_reports::values::check_against_counts;

/// `value` gives the value that goes with a label.
pub fn comparison(area: &Area, value: fn(&Area, &str) -> String) -> Result<Analysis, Fault> {
    let first_of = |area: &Area, labels: &[&str]| {
        let mut values = labels.iter().map(|label| value(area, label));
        values.find(|value| !value.is_empty()).unwrap_or_default()
    };
    let criterion_heading = area.mention_of("Dose Comparison");
    let below = area.under(criterion_heading.ok_or(Fault::Missing("Dose Comparison"))?);
    let summary_heading = below.require("Summary")?;
    // The table of dose values has a "% Diff" too.
    let criterion = below.above(summary_heading);
    let summary = below
        .under(summary_heading)
        .down_to(&["Dose Values", "Notes"]);

    let percent = first_of(&summary, &["Pass (%)", "% Passed", "% Pass"]);
    if percent.is_empty() {
        return Err(Fault::Missing("Pass (%)"));
    }
    let failed = first_of(&summary, &["Fail", "Failed"]);
    check_against_counts(&percent, &failed, &value(&summary, "Total Points"))?;

    // Van Dyk's normalisation is the global one.
    let is_global = first_of(&criterion, &["Use Global", "Use Van Dyk", "Van Dyk"]);
    let normalisation = match is_global.as_str() {
        "Yes" => "global".into(),
        "No" => "local".into(),
        _ => is_global,
    };
    let method = below.row_from(summary_heading).text();
    let method = method
        .split(['(', ')'])
        .nth(1)
        .ok_or(Fault::Missing("Analysis"))?;
    Ok(Analysis {
        method: method.trim().into(),
        dose_difference: first_of(&criterion, &["Difference", "% Diff", "% Difference"]),
        distance: value(&criterion, "Distance"),
        dose_threshold: value(&criterion, "Threshold"),
        normalisation,
        notes: notes(&below),
        rates: vec![Rate {
            beam: String::new(),
            percent,
        }],
        ..Analysis::default()
    })
}

fn notes(area: &Area) -> Vec<String> {
    let Some(heading) = area.find("Notes") else {
        return Vec::new();
    };
    let notes = area
        .under(heading)
        .column(heading, heading.left + heading.em);
    let notes = notes.down_to(&["Reviewed By"]);
    notes.rows().iter().map(Row::text).collect()
}
