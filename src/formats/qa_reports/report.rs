//! What a report says, as it is printed. A text is empty where the report has none.

use chrono::NaiveDateTime;

const MAX_RATES: usize = 200;
const MAX_TEXT_BYTES: usize = 250;

#[derive(Debug, Clone, PartialEq)]
pub struct Report {
    pub program: &'static str,
    /// When the PDF file says that it was made, by the clock of the computer that made it.
    pub created: Option<NaiveDateTime>,
    /// At least one. A file has more if several reports were joined.
    pub analyses: Vec<Analysis>,
}

/// One comparison of a measured dose with a planned one.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Analysis {
    /// The page on which it starts, from 1.
    pub page: usize,
    pub clinic: String,
    pub patient_id: String,
    pub plan_label: String,
    /// Where a report has no plan label: the names of files and folders that may be it.
    pub possible_labels: Vec<String>,
    pub plan_uid: String,
    pub date: String,
    /// The other dates that the program wrote, which may show the order of day and month.
    pub other_dates: Vec<String>,
    pub device: String,
    /// The device to assume if neither the report nor the user names one.
    pub usual_device: Option<&'static str>,
    /// Such as "Gamma Analysis" or "DTA Analysis".
    pub method: String,
    /// In percent.
    pub dose_difference: String,
    /// In millimetres.
    pub distance: String,
    /// In percent.
    pub dose_threshold: String,
    /// "global", "local", or whatever else the report says.
    pub normalisation: String,
    /// The lines that the user typed.
    pub notes: Vec<String>,
    pub rates: Vec<Rate>,
}

impl Analysis {
    /// Every rate becomes a row with a copy of the texts, so their number and size are limited.
    pub(super) fn is_within_limits(&self) -> bool {
        let texts = [
            &self.patient_id,
            &self.plan_label,
            &self.plan_uid,
            &self.date,
            &self.device,
            &self.method,
            &self.dose_difference,
            &self.distance,
            &self.dose_threshold,
            &self.normalisation,
        ];
        self.rates.len() <= MAX_RATES && texts.iter().all(|text| text.len() <= MAX_TEXT_BYTES)
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Rate {
    /// Empty for the whole plan.
    pub beam: String,
    pub percent: String,
}
