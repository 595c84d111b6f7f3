//! `[[treatment_sites]]`: which labels stand for which part of the body.

use serde::Deserialize;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct TreatmentSites {}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenSite {}

pub fn check(_written: Vec<WrittenSite>) -> Result<TreatmentSites, String> {
    Ok(TreatmentSites {})
}
