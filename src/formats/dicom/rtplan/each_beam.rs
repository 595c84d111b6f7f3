//! Reads a plan's beams one by one, for comparing a delivery with them. A plan that is declined as
//! a whole, say for an electron field, still gives its other beams.

use dicom_dictionary_std::tags;

use super::attributes::{declared_charset, items_up_to, text};
use super::groups::{
    BEAMS, CONTROL_POINTS, DeliveryType, FRACTION_GROUPS, Listings, Numbered, delivery_type,
    listings, numbered, photon_mu,
};
use super::{beam, setup_field};
use crate::domain::plan::Declined;
use crate::formats::dicom::charset::Charset;
use crate::formats::dicom::dataset::Item;
use crate::formats::dicom::file::{Envelope, MAX_OBJECT_BYTES};
use crate::qa::logs::{BeamContent, PlannedBeam, Treatment};

pub fn read_each_beam(file: &[u8]) -> Result<Vec<PlannedBeam>, Declined> {
    let envelope = Envelope::open(file)?;
    if !envelope.holds_plan() {
        return Err(Declined::NotAPlan);
    }
    let body = envelope.decode(MAX_OBJECT_BYTES);
    let (top, integrity) = body.top_level();
    integrity?;

    let charset = declared_charset(&top);
    let groups = items_up_to(&top, tags::FRACTION_GROUP_SEQUENCE, FRACTION_GROUPS)?;
    let groups = groups.iter().map(listings).collect::<Result<Vec<_>, _>>()?;
    let items = items_up_to(&top, tags::BEAM_SEQUENCE, BEAMS)?;

    let mut beams = Vec::new();
    let mut control_points = 0;
    for Numbered { number, item } in numbered(items, tags::BEAM_NUMBER)? {
        let content = content(&item, number, &groups, charset)
            .unwrap_or_else(|why| BeamContent::Unreadable(why.to_string()));
        if let BeamContent::Treatment(treatment) = &content {
            control_points += treatment.beam.control_points.len();
        }
        if control_points > CONTROL_POINTS.most {
            return Err(CONTROL_POINTS.exceeded());
        }
        beams.push(PlannedBeam {
            number,
            name: text(&item, tags::BEAM_NAME, charset),
            content,
        });
    }
    Ok(beams)
}

fn content(
    item: &Item,
    number: i32,
    groups: &[Listings],
    charset: Charset,
) -> Result<BeamContent, Declined> {
    if delivery_type(item) == DeliveryType::Imaging {
        return Ok(BeamContent::Imaging);
    }
    let mut metersets = Vec::new();
    for listing in groups.iter().filter_map(|group| group.get(&number)) {
        metersets.extend(listing.number(tags::BEAM_METERSET)?);
    }
    metersets.dedup();
    // Some planning systems mark their setup fields as treatment, and give them no MU.
    let is_setup_field = || setup_field::omission(number, item, None).is_some();
    if metersets == [0.0] || (metersets.is_empty() && is_setup_field()) {
        return Ok(BeamContent::Imaging);
    }
    if metersets.len() > 1 {
        let why = format!("beam {number} has other MU in each fraction group");
        return Ok(BeamContent::Unreadable(why));
    }
    let mu = photon_mu(item, metersets.pop()).map_err(|fault| fault.in_beam(number))?;
    Ok(BeamContent::Treatment(Box::new(Treatment {
        beam: beam::read(item, number, mu, charset)?,
        collimator_deg: collimator_angles(item)?,
    })))
}

/// An angle that a control point omits stays as it was. None if the first omits it.
fn collimator_angles(beam: &Item) -> Result<Option<Vec<f64>>, Declined> {
    let mut angles_deg = Vec::new();
    for point in beam.items(tags::CONTROL_POINT_SEQUENCE) {
        let stated = point?.number(tags::BEAM_LIMITING_DEVICE_ANGLE)?;
        let Some(angle_deg) = stated.or(angles_deg.last().copied()) else {
            return Ok(None);
        };
        angles_deg.push(angle_deg);
    }
    Ok(Some(angles_deg))
}
