//! SNC Patient from version 8: the values on the first page, and the plots on the second.

use super::layout::Layout;
use super::snc_patient::comparison;
use crate::formats::qa_reports::error::Fault;
use crate::formats::qa_reports::page::{Area, Page};
use crate::formats::qa_reports::report::Analysis;
use crate::formats::qa_reports::values::leading_date;

pub const LAYOUT: Layout = Layout {
    program: "SNC Patient 8",
    is_first_page: |page| page.mentions("SNC Patient QA of") && page.mentions("QA Parameters"),
    read,
};

/// DICOM allows a plan's label no more.
const MAX_LABEL_CHARS: usize = 16;

fn read(pages: &[Page]) -> Result<Analysis, Fault> {
    let page = pages[0].all();
    // "Plan ID" may hold the UID of the plan that was delivered, in the place of its label.
    let plan_id = page.beside("Plan ID");
    let plan_label = if plan_id.is_empty() || is_uid(&plan_id) {
        page.beside("Plan Name")
    } else {
        plan_id.clone()
    };
    let mut plan_uid = uid_beside(&page, "Verified Plan UID");
    if plan_uid.is_empty() && plan_label.is_empty() {
        plan_uid = uid_beside(&page, "Plan ID");
    }
    Ok(Analysis {
        clinic: page.beside("Hospital"),
        patient_id: page.beside("Patient ID"),
        plan_label,
        plan_uid,
        date: leading_date(&page.all_beside("QA Date")),
        other_dates: vec![leading_date(&page.all_beside("Plan Date"))],
        device: pages.iter().find_map(device).unwrap_or_default(),
        ..comparison(&page, |area, label| area.beside(label))?
    })
}

fn uid_beside(page: &Area, label: &str) -> String {
    let value = page.beside(label);
    if is_uid(&value) { value } else { String::new() }
}

fn is_uid(text: &str) -> bool {
    let is_number = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    text.split('.').all(is_number) && text.len() > MAX_LABEL_CHARS
}

/// The plots are headed "ArcCHECK (Set 1)" and "Plan (Set 2)", or the other way round.
fn device(page: &Page) -> Option<String> {
    let page = page.all();
    let name_of = |set| Some(page.mention_of(set)?.text.strip_suffix(set)?.trim());
    let mut names = ["(Set 1)", "(Set 2)"].into_iter().filter_map(name_of);
    let device = names.find(|name| !name.is_empty() && *name != "Plan" && !name.starts_with("Set"));
    device.map(String::from)
}
