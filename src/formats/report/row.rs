//! One number of a report, with its DICOM code, its unit and the text that people see.

use crate::metrics::catalogue::Unit;

/// Our private coding scheme: the standard has no codes for passing rates or complexity metrics.
pub const OWN_SCHEME: &str = "99PSQA";

/// A coded concept, as DICOM writes it.
#[derive(Debug, Clone, PartialEq)]
pub struct Code {
    pub value: String,
    pub scheme: &'static str,
    pub meaning: String,
}

#[derive(Debug, Clone)]
pub struct Row {
    pub code: Code,
    pub value: f64,
    pub unit: Unit,
    /// The value, rounded for people, without the unit.
    pub display: String,
}

impl Code {
    pub fn new(value: impl Into<String>, scheme: &'static str, meaning: impl Into<String>) -> Self {
        Self {
            value: value.into(),
            scheme,
            meaning: meaning.into(),
        }
    }

    /// A code that the DICOM standard defines.
    pub fn dcm(value: &str, meaning: &str) -> Self {
        Self::new(value, "DCM", meaning)
    }

    /// A code in [`OWN_SCHEME`].
    pub fn psqa(value: impl Into<String>, meaning: impl Into<String>) -> Self {
        Self::new(value, OWN_SCHEME, meaning)
    }
}

impl Row {
    pub fn with_unit(&self) -> String {
        with_unit(&self.display, self.unit)
    }
}

pub fn with_unit(number: &str, unit: Unit) -> String {
    if matches!(unit.symbol, "" | "%") {
        format!("{number}{}", unit.symbol)
    } else if let Some(per) = unit.symbol.strip_prefix("1/") {
        // "0.11 1/mm" would read as two numbers.
        format!("{number}/{per}")
    } else {
        format!("{number} {}", unit.symbol)
    }
}
