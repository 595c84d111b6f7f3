//! Turns what a QA report says into rows, by the same rules as a table's cells.

use std::sync::Arc;

use super::mapping::Field;
use super::notes::Note;
use super::options::Options;
use super::row::{ProblemKind, Row};
use super::table::is_blank;
use super::{numbers, report_dates};
use crate::domain::digest::Digest;
use crate::domain::gamma::{Normalisation, Tolerance};
use crate::domain::names::DeviceName;
use crate::formats::qa_reports::{Analysis, Rate, Report};

/// A row's cells are its origin, which tells it from the rows of other reports.
const HEADINGS: [&str; 6] = ["report", "SHA-256", "beam", "date", "analysis", "rate"];

/// `pdf` is the hash of the report's file.
pub fn rows(report: &Report, pdf: Digest, options: &Options) -> Vec<Row> {
    let mut rows = Vec::new();
    for analysis in &report.analyses {
        for rate in &analysis.rates {
            let cells = [
                report.program,
                &pdf.to_string(),
                &rate.beam,
                &analysis.date,
                &analysis.method,
                &rate.percent,
            ];
            let mut row = Row {
                line: analysis.page,
                pdf: Some(pdf),
                headings: Arc::from(HEADINGS.map(String::from)),
                cells: cells.into_iter().collect(),
                ..Row::default()
            };
            // A row keeps only the first problem that is found.
            read_rate(&mut row, analysis, rate);
            read_plan(&mut row, analysis);
            read_beam(&mut row, report, analysis, rate);
            read_criterion(&mut row, analysis, options);
            read_date(&mut row, report, analysis, options);
            read_device(&mut row, analysis, options);
            rows.push(row);
        }
    }
    rows
}

fn read_rate(row: &mut Row, analysis: &Analysis, rate: &Rate) {
    if !row.check_is_gamma(&analysis.method, &rate.percent) {
        return;
    }
    match numbers::rate(&in_percent(&rate.percent), false) {
        Ok(gpr) => row.gpr = Some(gpr),
        Err(message) => row.refuse(Field::Gpr, &rate.percent, message),
    }
}

/// A report never has fractions, so a bare 0.9 is 0.9%.
fn in_percent(text: &str) -> String {
    if text.ends_with(|last: char| last.is_ascii_digit()) {
        format!("{text}%")
    } else {
        text.into()
    }
}

fn read_plan(row: &mut Row, analysis: &Analysis) {
    let filled = |text: &String| {
        if is_blank(text) {
            String::new()
        } else {
            text.clone()
        }
    };
    row.patient_id = filled(&analysis.patient_id);
    row.plan_label = filled(&analysis.plan_label);
    row.sop_instance_uid = analysis.plan_uid.clone();
    row.possible_labels = analysis.possible_labels.clone();
}

/// One beam that passes must not count for the whole plan. Some programs leave the beam to the
/// notes, or print one report for each beam without naming it.
fn read_beam(row: &mut Row, report: &Report, analysis: &Analysis, rate: &Rate) {
    row.beam = rate.beam.clone();
    if analysis.rates.len() > 1 || !rate.beam.is_empty() {
        return;
    }

    let mut notes = analysis.notes.iter();
    let is_twin = |other: &Analysis| other.page != analysis.page && is_alike(other, analysis);
    if let Some(beam) = notes.find_map(|line| Note::of_remark(line).beam) {
        let message = format!(
            "it would be of the whole plan, but its notes say {}",
            beam.value
        );
        row.refuse(Field::Beam, &format!("{}?", beam.value), message);
    } else if report.analyses.iter().any(is_twin) {
        let message = "its file has several such results for one plan, which may be of single \
                       beams; give the beam, or Composite for the whole plan";
        row.refuse(Field::Beam, "?", message);
    }
}

fn is_alike(one: &Analysis, other: &Analysis) -> bool {
    one.patient_id == other.patient_id
        && one.plan_label == other.plan_label
        && one.dose_difference == other.dose_difference
        && one.distance == other.distance
        && one.normalisation == other.normalisation
}

fn read_criterion(row: &mut Row, analysis: &Analysis, options: &Options) {
    let (dose, distance) = (&analysis.dose_difference, &analysis.distance);
    if let Some(dose_percent) = numbers::percentage(dose)
        && let Some(distance_mm) = numbers::millimetres(distance)
    {
        row.tolerance = Tolerance::new(dose_percent, distance_mm);
    }
    if row.tolerance.is_none() {
        row.refuse_tolerance(dose, distance);
    }

    match analysis.normalisation.as_str() {
        "global" => row.normalisation = Some(Normalisation::Global),
        "local" => row.normalisation = Some(Normalisation::Local),
        text if is_blank(text) => row.normalisation = options.normalisation,
        text => {
            let message = format!("{text:?} is neither global nor local");
            row.refuse(Field::Normalisation, text, message);
        }
    }

    let threshold = &analysis.dose_threshold;
    match numbers::dose_threshold(&in_percent(threshold)) {
        Ok(percent) => row.dose_threshold = Some(percent),
        Err(_) if is_blank(threshold) => row.dose_threshold = options.dose_threshold,
        Err(message) => row.refuse(Field::DoseThreshold, threshold, message),
    }
}

fn read_date(row: &mut Row, report: &Report, analysis: &Analysis, options: &Options) {
    let orders = report_dates::orders(report, analysis, options.date_order, &options.date_proofs);
    match orders.and_then(|orders| orders.parse(&analysis.date)) {
        Ok(date) => row.date = Some(date),
        Err(message) => row.refuse(Field::Date, &analysis.date, message),
    }
}

fn read_device(row: &mut Row, analysis: &Analysis, options: &Options) {
    let stated = Some(analysis.device.as_str()).filter(|name| !is_blank(name));
    match stated
        .or(options.device.as_ref().map(DeviceName::as_str))
        .or(analysis.usual_device)
    {
        Some(name) => row.device = name.into(),
        None => row.add_problem(ProblemKind::Unreadable, Row::NO_DEVICE),
    }
}
