//! A QA record's measured rates against both limits: as a table, and as numbers for the SR.

use std::collections::BTreeSet;

use crate::domain::gamma::{Subject, decimals_to_tell_apart};
use crate::formats::report::article::{Block, Cell, Table};
use crate::formats::report::gauge::Gauge;
use crate::formats::report::predictions::rate_code;
use crate::formats::report::{Code, Row};
use crate::metrics::catalogue::Unit;
use crate::qa::record::{QaRecord, Rating, RecordedResult};

const LEGEND: &str = "Dot: measured passing rate. Solid bar: the action limit, with failing rates \
                      shaded. Dashed bar: the tolerance limit.";

/// The table with its legend and its voids, or a sentence if there is no result.
pub fn blocks(record: &QaRecord) -> Vec<Block> {
    if record.results.is_empty() {
        return vec![Block::Paragraph("The plan has not been measured.".into())];
    }
    let lowest = lowest_rate_drawn(&record.results);
    let header = [
        "Of",
        "Date",
        "Device",
        "Criterion",
        "Measured",
        "Tolerance",
        "Action limit",
        "Outcome",
        &format!("{lowest} to 100%"),
    ];
    let rows = record.results.iter().map(|result| row(result, lowest));
    let mut blocks = vec![
        Block::Table(Table {
            header: header.map(String::from).into(),
            rows: rows.collect(),
        }),
        Block::SmallPrint(format!("{LEGEND} {}", criteria_in_full(&record.results))),
    ];
    let voids = record.results.iter().filter_map(void_in_words);
    blocks.extend(voids.map(Block::SmallPrint));
    blocks
}

fn criteria_in_full(results: &[RecordedResult]) -> String {
    let criteria = results
        .iter()
        .map(|result| result.measurement.criterion.in_full());
    let distinct = Vec::from_iter(BTreeSet::from_iter(criteria));
    format!("Analysed at {}.", distinct.join("; "))
}

fn row(result: &RecordedResult, lowest: f64) -> Vec<Cell> {
    let measurement = &result.measurement;
    let limit = |limit: Option<f64>| limit.map_or("-".into(), |limit| format!("{limit}%"));
    let stands_out = |text: String| Cell {
        text,
        strong: matches!(result.rating, Rating::Fails | Rating::UnderTolerance),
        ..Cell::default()
    };
    let gauge = Gauge {
        scale: [lowest, 100.0],
        band: [lowest, action_limit(result).unwrap_or(lowest)],
        limit: action_limit(result),
        threshold: tolerance_limit(result),
        lower: None,
        value: measurement.gpr,
    };
    vec![
        subject(measurement.subject).into(),
        measurement.date.date().to_string().into(),
        measurement.device.as_str().into(),
        measurement.criterion.to_string().into(),
        stands_out(rate(result)),
        limit(tolerance_limit(result)).into(),
        limit(action_limit(result)).into(),
        stands_out(rating(result.rating).meaning),
        Cell {
            gauge: Some((gauge, 70.0)),
            ..Cell::default()
        },
    ]
}

fn action_limit(result: &RecordedResult) -> Option<f64> {
    result.action_limit.map(|limit| limit.0)
}

fn tolerance_limit(result: &RecordedResult) -> Option<f64> {
    result.tolerance_limit.map(|limit| limit.0)
}

/// Rounding must not make a rate look equal to a limit that it misses.
fn rate(result: &RecordedResult) -> String {
    let gpr = result.measurement.gpr;
    let limits = [action_limit(result), tolerance_limit(result)];
    let mut rates = vec![gpr];
    rates.extend(limits.into_iter().flatten());
    format!("{gpr:.*}%", decimals_to_tell_apart(&rates))
}

/// A multiple of ten that lies two points or more below every rate and limit.
fn lowest_rate_drawn(results: &[RecordedResult]) -> f64 {
    let rates = results.iter().map(|result| result.measurement.gpr);
    let limits = results.iter().filter_map(action_limit);
    let lowest = rates.chain(limits).fold(100.0, f64::min);
    ((lowest - 2.0) / 10.0).floor().max(0.0) * 10.0
}

fn subject(subject: Subject) -> String {
    match subject {
        Subject::Plan => "Plan".into(),
        Subject::Beam(number) => format!("Beam {number}"),
    }
}

pub fn rating(rating: Rating) -> Code {
    match rating {
        Rating::WithinLimits => Code::psqa("WITHIN_LIMITS", "Within limits"),
        Rating::UnderTolerance => Code::psqa("UNDER_TOLERANCE", "Under tolerance"),
        Rating::Fails => Code::psqa("FAILS", "FAILED"),
        Rating::Unjudged => Code::psqa("NO_LIMIT", "No limit set"),
        Rating::Void => Code::psqa("VOID", "Void"),
    }
}

/// Such as `Beam 1, measured 2024-03-01 on ArcCHECK`.
pub fn title(result: &RecordedResult) -> String {
    let measurement = &result.measurement;
    format!(
        "{}, measured {} on {}",
        subject(measurement.subject),
        measurement.date_text(),
        measurement.device
    )
}

/// The rate and its limits. The rate's code is not that of a predicted one.
pub fn numbers(result: &RecordedResult) -> Vec<Row> {
    let named = [
        ("MEA", "Measured passing rate", Some(result.measurement.gpr)),
        ("LIM", "Action limit", action_limit(result)),
        ("TOL", "Tolerance limit", tolerance_limit(result)),
    ];
    let mut rows = Vec::new();
    for (prefix, label, value) in named {
        rows.extend(value.map(|value| Row {
            code: rate_code(prefix, label, result.measurement.criterion),
            value,
            unit: Unit::PERCENT,
            display: value.to_string(),
        }));
    }
    rows
}

/// None unless the result was voided.
pub fn void_in_words(result: &RecordedResult) -> Option<String> {
    let void = result.void.as_ref()?;
    let still_counts = if result.rating == Rating::Void {
        ""
    } else {
        ", but counts until a repeat is within the limits"
    };
    Some(format!(
        "The {} for {} was voided by {} on {} ({}){still_counts}: {}",
        rate(result),
        result.measurement.subject,
        void.signature.by,
        void.signature.at.date_naive(),
        void.kind,
        void.signature.why
    ))
}
