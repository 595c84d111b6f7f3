//! Some QA reports have no plan label. A name near such a report stands in for it, but only if
//! that name is exactly the label of one of the patient's plans.

use super::row::Row;

const SEPARATORS: [char; 3] = [' ', '_', '-'];

/// Such a report is often saved as "PATIENT_PLAN.pdf" or the like. The patient's id must be there,
/// since a bare name such as "1.pdf" could fit a label by chance.
pub fn label_in_file_name(row: &Row, name: &str) -> Option<String> {
    if row.pdf.is_none() || !row.plan_label.is_empty() {
        return None;
    }
    let (stem, _extension) = name.rsplit_once('.')?;
    let id = row.patient_id.as_str();
    let after_id = || stem.strip_prefix(id)?.strip_prefix(SEPARATORS);
    let before_id = || stem.strip_suffix(id)?.strip_suffix(SEPARATORS);
    Some(
        after_id()
            .or_else(before_id)?
            .trim_matches(SEPARATORS)
            .into(),
    )
}

/// The one of the patient's `labels` that the row may have. None if there are several.
pub(super) fn choose<'a>(row: &Row, labels: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut fitting = labels.filter(|label| {
        let mut possible = row.possible_labels.iter();
        possible.any(|name| name.eq_ignore_ascii_case(label))
    });
    let first = fitting.next()?;
    fitting.all(|other| other == first).then_some(first)
}
