//! Judges beams that are marked as treatment but have no MU. Some Eclipse versions write their
//! setup fields that way.

use dicom_dictionary_std::tags;

use super::beam::has_modifier;
use super::collimator::may_have_mlc;
use crate::domain::plan::OmittedBeam;
use crate::formats::dicom::dataset::Item;

/// Our choice: words that name an image or a setup field, and never a treatment field.
const SETUP_WORDS: [&str; 7] = ["SETUP", "CBCT", "KVCBCT", "MVCBCT", "KV", "DRR", "OBI"];

/// Why a treatment beam without MU may be left out. None if the beam is meant to treat, in which
/// case the plan must be declined.
///
/// `listing` is the beam's item in a fraction group, if it has one.
pub fn omission(number: i32, beam: &Item, listing: Option<&Item>) -> Option<OmittedBeam> {
    let has_dose = listing.is_some_and(may_state_a_dose);
    let is_of_photons = matches!(beam.code(tags::RADIATION_TYPE).as_str(), "PHOTON" | "");
    if has_dose || !is_of_photons || has_modifier(beam) {
        return None;
    }

    // `NoMeterset` is for a beam that could also be a treatment field whose MU were lost.
    let is_named_as_setup = is_named_as_setup(beam);
    if !may_have_mlc(beam) {
        return if is_named_as_setup {
            Some(OmittedBeam::SetupField(number))
        } else {
            Some(OmittedBeam::NoMeterset(number))
        };
    }

    // A single static aperture takes two control points, so a third means segments.
    let has_segments = beam.items(tags::CONTROL_POINT_SEQUENCE).nth(2).is_some();
    if is_named_as_setup && !has_segments {
        return Some(OmittedBeam::NoMeterset(number));
    }
    None
}

/// A dose that cannot be read counts as one.
fn may_state_a_dose(listing: &Item) -> bool {
    !matches!(listing.number(tags::BEAM_DOSE), Ok(None | Some(0.0)))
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
    name.split(|letter: char| !letter.is_ascii_alphabetic())
        .any(|word| SETUP_WORDS.contains(&word))
}
