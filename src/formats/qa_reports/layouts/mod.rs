//! The known layouts. To add one, write a file like these and list it in [`LAYOUTS`].

#[cfg(test)]
mod cases;
mod delta4;
mod layout;
mod snc_patient;
mod snc_patient_6;
mod snc_patient_8;
mod verisoft;

use super::error::ReportError;
use super::page::Page;
use layout::Layout;

static LAYOUTS: [Layout; 4] = [
    delta4::LAYOUT,
    snc_patient_6::LAYOUT,
    snc_patient_8::LAYOUT,
    verisoft::LAYOUT,
];

pub fn recognise(pages: &[Page]) -> Result<&'static Layout, ReportError> {
    let mut found = LAYOUTS
        .iter()
        .filter(|layout| pages.iter().any(layout.is_first_page));
    match (found.next(), found.next()) {
        (Some(only), None) => Ok(only),
        (Some(one), Some(other)) => Err(ReportError::SeveralPrograms(one.program, other.program)),
        (None, _) => {
            let programs: Vec<&str> = LAYOUTS.iter().map(|layout| layout.program).collect();
            Err(ReportError::UnknownLayout(programs.join(", ")))
        }
    }
}
