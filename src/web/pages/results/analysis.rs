//! The fields that say how a gamma analysis was done, for an upload and for one result alike.

use maud::{Markup, Render};

use crate::domain::gamma::{Normalisation, Tolerance};
use crate::formats::sheets::{Remedy, typed_dose_threshold};
use crate::web::form::Form;
use crate::web::parts::Fields;
use crate::web::problem::Problem;
use crate::words::results::label;

pub const CRITERION: &str = "criterion";
pub const NORMALISATION: &str = "normalisation";
pub const DOSE_THRESHOLD: &str = "dose_threshold";

const NORMALISATIONS: [(&str, &str); 3] = [
    ("", "As in the settings"),
    ("global", "Global"),
    ("local", "Local"),
];

/// Each is None where its field is empty.
pub struct Analysis {
    pub tolerance: Option<Tolerance>,
    pub normalisation: Option<Normalisation>,
    pub dose_threshold: Option<f64>,
}

/// What is wrong with a form's fields, so that all of it is told at once.
#[derive(Default)]
pub struct Mistakes(pub Vec<String>);

impl Mistakes {
    /// None if the text is empty or wrong.
    pub fn parse<T>(
        &mut self,
        label: &str,
        text: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let text = text.trim();
        if text.is_empty() {
            return None;
        }
        match parse(text) {
            Ok(value) => Some(value),
            Err(why) => {
                self.0.push(format!("{label}: {why}"));
                None
            }
        }
    }

    pub fn refuse_if_any(self) -> Result<(), Problem> {
        if self.0.is_empty() {
            return Ok(());
        }
        Err(Problem::bad_request(self.0.join(".\n")))
    }
}

impl Analysis {
    pub fn read(form: &Form, mistakes: &mut Mistakes) -> Self {
        Self {
            tolerance: mistakes.parse(
                label(Remedy::Criterion),
                form.as_typed(CRITERION),
                str::parse,
            ),
            normalisation: mistakes.parse(
                label(Remedy::Normalisation),
                form.as_typed(NORMALISATION),
                str::parse,
            ),
            dose_threshold: mistakes.parse(
                label(Remedy::DoseThreshold),
                form.as_typed(DOSE_THRESHOLD),
                typed_dose_threshold,
            ),
        }
    }
}

pub fn criterion_field(fields: &Fields, usual: &str) -> Markup {
    let input = fields.text(label(Remedy::Criterion), CRITERION, usual);
    input.hint("As in 3%/2mm").render()
}

pub fn normalisation_field(fields: &Fields, usual: &str) -> Markup {
    let label = label(Remedy::Normalisation);
    fields.select(label, NORMALISATION, usual, NORMALISATIONS)
}

pub fn dose_threshold_field(fields: &Fields, usual: &str) -> Markup {
    let input = fields.number(label(Remedy::DoseThreshold), DOSE_THRESHOLD, usual);
    input.hint("Empty: as in the settings").render()
}
