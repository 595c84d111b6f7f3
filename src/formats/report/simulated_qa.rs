//! A made-up QA report in the layout of SNC Patient 8, for a simulated clinic.

use super::notices::SIMULATED;
use super::pages::{self, Fonts, PlacedText};
use super::plot::DrawError;
use crate::domain::gamma::{Criterion, Normalisation};
use crate::formats::sheets::Entry;

const LABEL_X: f64 = 30.0;
const VALUE_X: f64 = 170.0;
const ROW_HEIGHT: f64 = 22.0;
/// As many as an ArcCHECK has diodes.
const POINTS: f64 = 1386.0;

/// For a result of a whole plan. What the entry does not state is printed with its usual value.
pub fn pdf(entry: &Entry, fonts: &Fonts) -> Result<Vec<u8>, DrawError> {
    let threshold = entry
        .dose_threshold
        .unwrap_or(Criterion::USUAL_DOSE_THRESHOLD);
    let is_global = entry.normalisation.unwrap_or_default() == Normalisation::Global;
    let passed = (POINTS * entry.gpr / 100.0).round();
    let heading = |text: &str| (text.to_string(), None);
    let row = |label: &str, value: &dyn ToString| (label.to_string(), Some(value.to_string()));

    let first_page = [
        heading("SNC Patient QA of Dose Distribution"),
        row("Hospital", &SIMULATED),
        row("QA Date", &entry.date.format("%d %b %Y %H:%M:%S")),
        heading("QA Parameters"),
        row("Patient ID", &entry.patient_id),
        row("Plan Name", &entry.plan_label),
        row("Verified Plan UID", &entry.sop_instance_uid),
        heading("Absolute Dose Comparison (DTA/Gamma using 3D Mode)"),
        row("Threshold (%)", &threshold),
        row("Difference (%)", &entry.tolerance.dose_percent()),
        row("Distance (mm)", &entry.tolerance.distance_mm()),
        row("Use Global (%)", &if is_global { "Yes" } else { "No" }),
        heading("Summary (Gamma Analysis)"),
        row("Pass (%)", &entry.gpr),
        row("Pass", &passed),
        row("Fail", &(POINTS - passed)),
        row("Total Points", &POINTS),
        heading("Notes"),
        heading(&format!("{SIMULATED} by psqa. Nothing was measured.")),
    ];
    let second_page = [
        heading(&format!("{} (Set 1)", entry.device)),
        heading("Plan (Set 2)"),
    ];
    let title = format!("{SIMULATED} QA report");
    pages::pdf_of_texts(&title, &[place(&first_page), place(&second_page)], fonts)
}

/// Each row is a heading, or a label with its value.
fn place(rows: &[(String, Option<String>)]) -> Vec<PlacedText<'_>> {
    let mut texts = Vec::new();
    for (number, (label, value)) in (1..).zip(rows) {
        let at = |x, text| PlacedText {
            text,
            x,
            top: f64::from(number) * ROW_HEIGHT,
            is_bold: value.is_none(),
        };
        texts.push(at(LABEL_X, label.as_str()));
        texts.extend(value.as_deref().map(|value| at(VALUE_X, value)));
    }
    texts
}
