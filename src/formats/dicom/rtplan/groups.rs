//! Joins beams to fraction groups. No beam that may deliver dose is left out silently.

use std::collections::{BTreeMap, BTreeSet};

use dicom_dictionary_std::tags;

use super::{beam, items_up_to, prescription, setup_field};
use crate::domain::plan::{BeamFault, Declined, FractionGroup, OmittedBeam};
use crate::formats::dicom::charset::Charset;
use crate::formats::dicom::dataset::Item;

const IMAGING: [&str; 5] = [
    "SETUP",
    "OPEN_PORTFILM",
    "TRMT_PORTFILM",
    "IMAGE_BEAM",
    "VERIFICATION",
];
/// Our choice: a portal image takes a few MU, and a megavoltage cone-beam CT about 10.
const MOST_IMAGING_MU: f64 = 50.0;
const MAX_BEAMS: usize = 500;
const MAX_FRACTION_GROUPS: usize = 50;
const MAX_CONTROL_POINTS: usize = 100_000;
/// Far outside anything deliverable, and keeps every metric finite.
const PLAUSIBLE_MU: std::ops::RangeInclusive<f64> = 1e-6..=1e7;

pub fn read(
    top: &Item,
    charset: Charset,
) -> Result<(Vec<FractionGroup>, Vec<OmittedBeam>), Declined> {
    let beam_items = items_up_to(top, tags::BEAM_SEQUENCE, "the number of beams", MAX_BEAMS)?;
    let group_items = items_up_to(
        top,
        tags::FRACTION_GROUP_SEQUENCE,
        "the number of fraction groups",
        MAX_FRACTION_GROUPS,
    )?;
    if beam_items.is_empty() {
        return Err(Declined::NoBeams);
    } else if group_items.is_empty() {
        return Err(Declined::NoFractionGroup);
    }
    let beams = numbered(beam_items, tags::BEAM_NUMBER)?;
    let unexplained =
        |(number, item): &(i32, Item)| match item.code(tags::TREATMENT_DELIVERY_TYPE).as_str() {
            "CONTINUATION" => Some(OmittedBeam::Continuation(*number)),
            kind => (!is_treatment(item) && !IMAGING.contains(&kind))
                .then_some(OmittedBeam::NotImaging(*number)),
        };
    let mut omitted: Vec<OmittedBeam> = beams.iter().filter_map(unexplained).collect();
    let mut unlisted: BTreeSet<i32> = beams
        .iter()
        .filter(|beam| is_treatment(&beam.1))
        .map(|beam| beam.0)
        .collect();
    let mut control_points = 0;
    let mut groups = Vec::new();
    for (position, group) in (1..).zip(&group_items) {
        let listed = items_up_to(
            group,
            tags::REFERENCED_BEAM_SEQUENCE,
            "the number of beams",
            MAX_BEAMS,
        )?;
        let listed: BTreeMap<i32, Item> = numbered(listed, tags::REFERENCED_BEAM_NUMBER)?
            .into_iter()
            .collect();
        if let Some(&number) = listed
            .keys()
            .find(|&&number| beams.iter().all(|beam| beam.0 != number))
        {
            return Err(BeamFault::Missing.in_beam(number));
        }
        unlisted.retain(|number| !listed.contains_key(number));
        if let Some(declared) = group
            .integer(tags::NUMBER_OF_BEAMS)?
            .filter(|&declared| declared > beams.len() as i32)
        {
            omitted.push(OmittedBeam::Lost {
                declared,
                found: beams.len(),
            });
        }
        for (number, _) in beams.iter().filter(|(_, item)| {
            IMAGING.contains(&item.code(tags::TREATMENT_DELIVERY_TYPE).as_str())
        }) {
            let mu = listed
                .get(number)
                .map(|listing| listing.number(tags::BEAM_METERSET))
                .transpose()?
                .flatten();
            omitted.extend(
                mu.filter(|&mu| mu > MOST_IMAGING_MU)
                    .map(|_| OmittedBeam::NotImaging(*number)),
            );
        }
        let used = used_beams(&beams, &listed, &mut omitted)?;
        let number = group
            .integer(tags::FRACTION_GROUP_NUMBER)?
            .unwrap_or(position);
        if used.is_empty() {
            return Err(Declined::NoTreatmentBeam(number));
        }
        let listings: Vec<&Item> = used.iter().map(|beam| beam.listing).collect();
        let dose_per_fraction_gy = prescription::dose_per_fraction_gy(top, group, &listings)?;
        let mut group = FractionGroup {
            number,
            dose_per_fraction_gy,
            beams: Vec::new(),
        };
        for used in used {
            let beam = beam::read(used.item, used.number, used.mu, charset)?;
            control_points += beam.control_points.len();
            if control_points > MAX_CONTROL_POINTS {
                return Err(Declined::OverLimit {
                    what: "the plan's number of control points",
                    limit: MAX_CONTROL_POINTS,
                });
            }
            group.beams.push(beam);
        }
        groups.push(group);
    }
    for (number, item) in beams.iter().filter(|(number, _)| unlisted.contains(number)) {
        omitted.push(
            setup_field::omission(*number, item, None)
                .ok_or(BeamFault::NotInAnyGroup.in_beam(*number))?,
        );
    }
    Ok((groups, omitted))
}

struct UsedBeam<'a> {
    number: i32,
    mu: f64,
    item: &'a Item<'a>,
    listing: &'a Item<'a>,
}

fn is_treatment(beam: &Item) -> bool {
    matches!(
        beam.code(tags::TREATMENT_DELIVERY_TYPE).as_str(),
        "TREATMENT" | ""
    )
}

fn numbered(items: Vec<Item>, tag: dicom_core::Tag) -> Result<Vec<(i32, Item)>, Declined> {
    let mut seen = BTreeSet::new();
    let with_number = |item| {
        let number = Item::required_integer(&item, tag)?;
        if seen.insert(number) {
            Ok((number, item))
        } else {
            Err(BeamFault::ListedTwice.in_beam(number))
        }
    };
    items.into_iter().map(with_number).collect()
}

/// Radiation types are checked here, before any geometry, so that an electron plan is declined as such.
fn used_beams<'a>(
    beams: &'a [(i32, Item<'a>)],
    listed: &'a BTreeMap<i32, Item<'a>>,
    omitted: &mut Vec<OmittedBeam>,
) -> Result<Vec<UsedBeam<'a>>, Declined> {
    let mut used = Vec::new();
    let mut first_without_mu = None;
    for &(number, ref item) in beams.iter().filter(|beam| is_treatment(&beam.1)) {
        let Some(listing) = listed.get(&number) else {
            continue;
        };
        let radiation = item.code(tags::RADIATION_TYPE);
        let unit = item.code(tags::PRIMARY_DOSIMETER_UNIT);
        let meterset = listing.number(tags::BEAM_METERSET)?;
        if meterset.is_none()
            && let Some(omission) = setup_field::omission(number, item, Some(listing))
        {
            if omission.may_deliver_dose() {
                first_without_mu.get_or_insert(number);
            }
            omitted.push(omission);
            continue;
        }
        let fault = match meterset {
            Some(0.0) => {
                omitted.push(OmittedBeam::ZeroMu(number));
                continue;
            }
            _ if radiation.is_empty() => BeamFault::NotPhotons("not stated".into()),
            _ if radiation != "PHOTON" => {
                BeamFault::NotPhotons(beam::quoted(&radiation).to_lowercase())
            }
            _ if !matches!(unit.as_str(), "MU" | "") => BeamFault::NotInMu(beam::quoted(&unit)),
            None => BeamFault::NoMeterset,
            Some(mu) if !PLAUSIBLE_MU.contains(&mu) => BeamFault::BadMeterset(mu),
            Some(mu) => {
                used.push(UsedBeam {
                    number,
                    mu,
                    item,
                    listing,
                });
                continue;
            }
        };
        return Err(fault.in_beam(number));
    }
    match first_without_mu {
        // If no beam has MU, the likely cause is that the dose was not calculated.
        Some(number) if used.is_empty() => Err(BeamFault::NoMeterset.in_beam(number)),
        _ => Ok(used),
    }
}
