//! SNC Patient up to version 6: one wide page, with the values in a narrow column left of the
//! plots, each after a colon.

use super::layout::Layout;
use super::snc_patient::comparison;
use crate::formats::qa_reports::error::Fault;
use crate::formats::qa_reports::page::{Area, Page};
use crate::formats::qa_reports::report::Analysis;
use crate::formats::qa_reports::values::leading_date;

pub const LAYOUT: Layout = Layout {
    program: "SNC Patient 6",
    is_first_page: |page| page.mentions(PARAMETERS),
    read,
};

const PARAMETERS: &str = "QA File Parameter";
/// After the device's name.
const TITLE: &str = "QA of Dose Distribution";
/// A value starts within this much of its colon, and the plots start further off.
const VALUE_REACH_EMS: f64 = 1.5;

fn read(pages: &[Page]) -> Result<Analysis, Fault> {
    let page = pages[0].all();
    let heading = page.require(PARAMETERS)?;
    let head = page.above(heading);

    let below = page.under(heading);
    let column = below.column(
        heading,
        last_colon_x(&below)? + VALUE_REACH_EMS * heading.em,
    );

    // "Plan Date" is free text, so it shows nothing about the order of day and month.
    let date = leading_date(&head.beside("Date:"));
    Ok(Analysis {
        clinic: head.beside("Hospital Name:"),
        patient_id: after_colon(&column, "Patient ID"),
        device: device(&head, &date),
        date,
        ..comparison(&column, after_colon)?
    })
}

/// Each block lines its colons up. These labels are never blacked out.
fn last_colon_x(area: &Area) -> Result<f64, Fault> {
    let colon_x = |label| {
        let words = area.row_from(area.find(label)?).words();
        Some(words.iter().find(|word| word.text.contains(':'))?.left)
    };
    let colons = ["Energy", "Threshold", "Total Points"]
        .into_iter()
        .filter_map(colon_x);
    colons.reduce(f64::max).ok_or(Fault::Missing("Threshold :"))
}

fn after_colon(area: &Area, label: &str) -> String {
    let Some(cell) = area.find(label) else {
        return String::new();
    };
    match area.row_from(cell).text().split_once(':') {
        Some((_, value)) => value.trim().into(),
        None => area.beside(label),
    }
}

fn device(head: &Area, date: &str) -> String {
    let title = head
        .mention_of(TITLE)
        .and_then(|cell| cell.text.split_once(TITLE));
    let (before, _) = title.unwrap_or_default();
    // A long date runs into the title.
    let device = match before.split_once(date) {
        Some((_, after_date)) => after_date,
        None => before,
    };
    device.trim().into()
}
