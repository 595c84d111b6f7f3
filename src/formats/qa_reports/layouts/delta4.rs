//! The pre-treatment report of ScandiDos's Delta4. Its summary has a row for the plan and one for
//! each beam. The criterion is in a table that may be pages later; the comment may quote another.

use super::layout::Layout;
use crate::formats::qa_reports::cell::Cell;
use crate::formats::qa_reports::error::Fault;
use crate::formats::qa_reports::page::{Area, Page, Row};
use crate::formats::qa_reports::report::{Analysis, Rate};
use crate::formats::qa_reports::values::{leading_date, number_before};

pub const LAYOUT: Layout = Layout {
    program: "Delta4",
    is_first_page: |page| {
        page.mentions("Treatment Summary")
            && (page.mentions("ScandiDos") || page.mentions("Daily corr"))
    },
    read,
};

const CRITERIA: &str = "Parameter Definitions & Acceptance Criteria, Detectors";
const AFTER_THE_SUMMARY: [&str; 2] = ["Histograms", "Parameter Definitions"];
const WHOLE_PLAN: [&str; 2] = ["Fraction", "Composite"];
/// The rates' columns are about three ems apart.
const COLUMN_REACH_EMS: f64 = 1.2;
/// The title and the clinic's address start within this much of the left margin.
const LEFT_BLOCK_EMS: f64 = 12.0;

/// Where the summary's columns start.
struct Columns<'a> {
    beam: &'a Cell,
    gantry_x: f64,
    gamma_x: f64,
}

fn read(pages: &[Page]) -> Result<Analysis, Fault> {
    let page = pages[0].all();
    let summary_heading = page.require("Treatment Summary")?;
    let head = page.above(summary_heading).down_to(&["Comments:"]);
    let summary = page.under(summary_heading);
    let columns = columns(&summary)?;

    let date = |area: &Area, label| leading_date(&area.all_beside(label));
    Ok(Analysis {
        clinic: head.beside("Clinic:"),
        patient_id: patient_id(&head),
        plan_label: head.beside("Plan:"),
        date: date(&head, "Measured:"),
        other_dates: vec![
            date(&head, "Planned:"),
            date(&head, "Accepted:"),
            date(&page, "Printed:"),
        ],
        device: "Delta4".into(),
        method: "Gamma".into(),
        rates: rates(&summary, &pages[1..], &columns)?,
        ..criterion(&gamma_row(pages)?)?
    })
}

/// The patient has no label, and stands at the top right: the name, and under it the id.
fn patient_id(head: &Area) -> String {
    let Some(plan) = head.find("Plan:") else {
        return String::new();
    };
    let corner = head
        .above(plan)
        .only(|cell| cell.left > plan.left + LEFT_BLOCK_EMS * plan.em);
    corner.rows().get(1).map(Row::text).unwrap_or_default()
}

fn columns<'a>(summary: &Area<'a>) -> Result<Columns<'a>, Fault> {
    let beam = summary.require("Beam")?;
    let headings = summary.row_from(beam).words();
    let gantry = headings.iter().find(|word| word.text.starts_with("Gantry"));

    // It is headed "γ-index" or "Local-γ", in the second row of the headings. Not every font says
    // which of its letters is the γ.
    let second_row = summary.under(beam).rows().first().map(Row::words);
    let gamma = second_row.iter().flatten().find(|word| {
        let text = word.text.to_lowercase();
        ["γ", "gamma", "index", "local"]
            .iter()
            .any(|sign| text.contains(sign))
    });
    Ok(Columns {
        beam,
        gantry_x: gantry.ok_or(Fault::Missing("Gantry"))?.left,
        gamma_x: gamma.ok_or(Fault::Missing("γ-index"))?.left,
    })
}

/// A summary with many beams goes on over the next pages.
fn rates(summary: &Area, later_pages: &[Page], columns: &Columns) -> Result<Vec<Rate>, Fault> {
    let mut areas = vec![summary.under(columns.beam)];
    areas.extend(later_pages.iter().map(Page::all));

    let mut rates = Vec::new();
    for area in areas {
        let rows = area.down_to(&AFTER_THE_SUMMARY).rows();
        rates.extend(rows.iter().filter_map(|row| rate(row, columns)));
        if AFTER_THE_SUMMARY.iter().any(|end| area.find(end).is_some()) {
            break;
        }
    }
    if rates.is_empty() {
        return Err(Fault::Missing("Fraction"));
    }
    Ok(rates)
}

/// None for a row that is no result, such as a heading or the page's foot.
fn rate(row: &Row, columns: &Columns) -> Option<Rate> {
    let is_result = |text: &str| text.contains(['%', '°']);
    if !is_result(&row.text()) {
        return None;
    }
    let first = row.0.first()?;
    // A long name runs over the next column. Only a shorter one can share a cell with it.
    let name = if is_result(&first.text) {
        first.text_before(columns.gantry_x)
    } else {
        first.text.clone()
    };
    let beam = match name.as_str() {
        "" => "(no name)".into(),
        whole if WHOLE_PLAN.contains(&whole) => String::new(),
        _ => name,
    };
    let percent = row.word_at(columns.gamma_x, COLUMN_REACH_EMS * columns.beam.em);
    Some(Rate {
        beam,
        percent: percent.unwrap_or_default(),
    })
}

/// The text of the row "Gamma Index" or "Local Gamma" in the table of criteria.
fn gamma_row(pages: &[Page]) -> Result<String, Fault> {
    let start = pages
        .iter()
        .position(|page| page.all().find(CRITERIA).is_some());
    // The table may be split between two pages.
    for page in pages
        .iter()
        .skip(start.ok_or(Fault::Missing(CRITERIA))?)
        .take(2)
    {
        let page = page.all();
        let table = page
            .find(CRITERIA)
            .map_or(page.clone(), |heading| page.under(heading));
        let is_of_gamma = |row: &&Row| row.0[0].text.contains("Gamma");
        if let Some(row) = table
            .down_to(&["Parameter Definitions"])
            .rows()
            .iter()
            .find(is_of_gamma)
        {
            return Ok(row.text());
        }
    }
    Err(Fault::Missing("Gamma Index"))
}

/// As in "Gamma Index Dose from 10% to 500% ±3.0% 2.0 mm 95% with gamma < 1".
fn criterion(row: &str) -> Result<Analysis, Fault> {
    let (name, rest) = row.split_once("from").ok_or(Fault::Missing("Dose from"))?;
    let (threshold, rest) = rest.split_once("to").unwrap_or_default();
    let (_highest_dose, rest) = rest.split_once('%').unwrap_or_default();
    let (dose_difference, rest) = rest.split_once('%').unwrap_or_default();
    let is_local = name.to_lowercase().contains("local");
    Ok(Analysis {
        dose_difference: dose_difference.trim_matches([' ', '±']).into(),
        distance: number_before(rest, "mm"),
        dose_threshold: threshold.trim().into(),
        normalisation: if is_local { "local" } else { "global" }.into(),
        ..Analysis::default()
    })
}
