//! Beams that are marked as treatment but have no MU. Some Eclipse versions write their setup fields so.

use dicom_dictionary_std::tags;

use super::beam::has_modifier;
use super::collimator::may_have_mlc;
use crate::domain::plan::OmittedBeam;
use crate::formats::dicom::dataset::Item;

/// Our choice: words that name an image or a setup field, and never a treatment field.
const SETUP_WORDS: [&str; 7] = ["SETUP", "CBCT", "KVCBCT", "MVCBCT", "KV", "DRR", "OBI"];

/// How a treatment beam without MU is left out; None if it is meant to treat, so that the plan must be declined.
/// `listing` is the beam's item in a fraction group, if it has one.
pub fn omission(number: i32, beam: &Item, listing: Option<&Item>) -> Option<OmittedBeam> {
    let has_dose = listing
        .is_some_and(|listing| !matches!(listing.number(tags::BEAM_DOSE), Ok(None | Some(0.0))));
    let is_of_photons = matches!(beam.code(tags::RADIATION_TYPE).as_str(), "PHOTON" | "");
    if has_dose || !is_of_photons || has_modifier(beam) {
        return None;
    }
    let has_segments = beam.items(tags::CONTROL_POINT_SEQUENCE).nth(2).is_some();
    match (is_named_as_setup(beam), may_have_mlc(beam)) {
        (true, false) => Some(OmittedBeam::SetupField(number)),
        // Each of these could also be a treatment field whose MU were lost.
        (false, false) => Some(OmittedBeam::NoMeterset(number)),
        (true, true) if !has_segments => Some(OmittedBeam::NoMeterset(number)),
        (_, true) => None,
    }
}

fn is_named_as_setup(beam: &Item) -> bool {
    let mut name = format!(
        "{} {}",
        beam.code(tags::BEAM_NAME),
        beam.code(tags::BEAM_DESCRIPTION)
    );
    for spelling in ["SET UP", "SET-UP", "SET_UP"] {
        name = name.replace(spelling, "SETUP");
    }
    name.split(|c: char| !c.is_ascii_alphabetic())
        .any(|word| SETUP_WORDS.contains(&word))
}
