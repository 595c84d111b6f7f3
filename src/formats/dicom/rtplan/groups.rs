//! Joins beams to fraction groups. No beam that may deliver dose is left out silently.
//!
//! A plan describes each beam once, in its Beam Sequence. A fraction group then lists beams by
//! number, and it is this "listing" that holds the beam's MU and dose.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use dicom_core::Tag;
use dicom_dictionary_std::tags;

use super::attributes::{Limit, items_up_to, printable};
use super::{beam, prescription, setup_field};
use crate::domain::plan::{BeamFault, Declined, FractionGroup, OmittedBeam};
use crate::formats::dicom::charset::Charset;
use crate::formats::dicom::dataset::Item;

const IMAGING_DELIVERY_TYPES: [&str; 5] = [
    "SETUP",
    "OPEN_PORTFILM",
    "TRMT_PORTFILM",
    "IMAGE_BEAM",
    "VERIFICATION",
];
/// Our choice: a portal image takes a few MU, and a megavoltage cone-beam CT about 10.
const MOST_IMAGING_MU: f64 = 50.0;
/// The bounds lie far outside anything deliverable. They keep every metric finite.
const PLAUSIBLE_MU: RangeInclusive<f64> = 1e-6..=1e7;

pub(super) const BEAMS: Limit = Limit {
    what: "the number of beams",
    most: 500,
};
pub(super) const FRACTION_GROUPS: Limit = Limit {
    what: "the number of fraction groups",
    most: 50,
};
pub(super) const CONTROL_POINTS: Limit = Limit {
    what: "the plan's number of control points",
    most: 100_000,
};

/// A plan's beams: those that were read, and those that were left out.
pub struct GroupedBeams {
    pub groups: Vec<FractionGroup>,
    pub omitted: Vec<OmittedBeam>,
}

pub fn read(top: &Item, charset: Charset) -> Result<GroupedBeams, Declined> {
    let beam_items = items_up_to(top, tags::BEAM_SEQUENCE, BEAMS)?;
    let group_items = items_up_to(top, tags::FRACTION_GROUP_SEQUENCE, FRACTION_GROUPS)?;
    if beam_items.is_empty() {
        return Err(Declined::NoBeams);
    }
    if group_items.is_empty() {
        return Err(Declined::NoFractionGroup);
    }

    let beams = numbered(beam_items, tags::BEAM_NUMBER)?;
    let mut reader = GroupReader {
        top,
        charset,
        beams: &beams,
        omitted: neither_treatment_nor_imaging(&beams),
        listed_numbers: BTreeSet::new(),
        control_points: 0,
    };

    let mut groups = Vec::new();
    for (position, group) in (1..).zip(&group_items) {
        groups.push(reader.read_group(group, position)?);
    }
    reader.omit_unlisted_beams()?;

    Ok(GroupedBeams {
        groups,
        omitted: reader.omitted,
    })
}

/// A beam or a listing, with the beam number that it states.
pub(super) struct Numbered<'a> {
    pub number: i32,
    pub item: Item<'a>,
}

/// One fraction group's listings, by beam number.
pub(super) type Listings<'a> = BTreeMap<i32, Item<'a>>;

/// A treatment beam to which a group gives MU.
struct UsedBeam<'a> {
    number: i32,
    mu: f64,
    item: &'a Item<'a>,
    listing: &'a Item<'a>,
}

/// Reads one group after another, and keeps count of what concerns the whole plan.
struct GroupReader<'a> {
    top: &'a Item<'a>,
    charset: Charset,
    beams: &'a [Numbered<'a>],
    omitted: Vec<OmittedBeam>,
    /// The beams that any group so far has listed.
    listed_numbers: BTreeSet<i32>,
    /// In all beams so far.
    control_points: usize,
}

impl<'a> GroupReader<'a> {
    /// `position` counts from 1, and stands in if the group has no number.
    fn read_group(&mut self, group: &Item, position: i32) -> Result<FractionGroup, Declined> {
        let listings = listings(group)?;
        self.check_listed_beams_exist(&listings)?;
        self.listed_numbers.extend(listings.keys());
        self.note_lost_beams(group)?;
        self.note_imaging_beams_with_too_many_mu(&listings)?;

        let used_beams = self.used_beams(&listings)?;
        let number = group
            .integer(tags::FRACTION_GROUP_NUMBER)?
            .unwrap_or(position);
        if used_beams.is_empty() {
            return Err(Declined::NoTreatmentBeam(number));
        }

        let used_listings: Vec<&Item> = used_beams.iter().map(|beam| beam.listing).collect();
        let dose_per_fraction_gy =
            prescription::dose_per_fraction_gy(self.top, group, &used_listings)?;

        let mut beams = Vec::new();
        for used in used_beams {
            let beam = beam::read(used.item, used.number, used.mu, self.charset)?;
            self.control_points += beam.control_points.len();
            if self.control_points > CONTROL_POINTS.most {
                return Err(CONTROL_POINTS.exceeded());
            }
            beams.push(beam);
        }
        Ok(FractionGroup {
            number,
            dose_per_fraction_gy,
            beams,
        })
    }

    fn check_listed_beams_exist(&self, listings: &Listings) -> Result<(), Declined> {
        for &number in listings.keys() {
            if !self.beams.iter().any(|beam| beam.number == number) {
                return Err(BeamFault::Missing.in_beam(number));
            }
        }
        Ok(())
    }

    /// Beams are lost if a group counts more of them than the whole plan describes.
    fn note_lost_beams(&mut self, group: &Item) -> Result<(), Declined> {
        let found = self.beams.len();
        if let Some(declared) = group.integer(tags::NUMBER_OF_BEAMS)?
            && declared > found as i32
        {
            self.omitted.push(OmittedBeam::Lost { declared, found });
        }
        Ok(())
    }

    /// A beam that is marked as imaging, but has more MU than an image takes, may be a treatment.
    fn note_imaging_beams_with_too_many_mu(&mut self, listings: &Listings) -> Result<(), Declined> {
        for beam in self.beams {
            if delivery_type(&beam.item) == DeliveryType::Imaging
                && let Some(listing) = listings.get(&beam.number)
                && let Some(mu) = listing.number(tags::BEAM_METERSET)?
                && mu > MOST_IMAGING_MU
            {
                self.omitted.push(OmittedBeam::NotImaging(beam.number));
            }
        }
        Ok(())
    }

    /// The group's treatment beams that have MU. Setup fields and beams of 0 MU become omissions.
    fn used_beams<'g>(&mut self, listings: &'g Listings<'g>) -> Result<Vec<UsedBeam<'g>>, Declined>
    where
        'a: 'g,
    {
        let mut used = Vec::new();
        let mut first_without_mu = None;
        for &Numbered { number, ref item } in self.beams {
            if delivery_type(item) != DeliveryType::Treatment {
                continue;
            }
            let Some(listing) = listings.get(&number) else {
                continue;
            };

            let meterset = listing.number(tags::BEAM_METERSET)?;
            if meterset.is_none()
                && let Some(omission) = setup_field::omission(number, item, Some(listing))
            {
                if omission.may_deliver_dose() && first_without_mu.is_none() {
                    first_without_mu = Some(number);
                }
                self.omitted.push(omission);
                continue;
            }
            if meterset == Some(0.0) {
                self.omitted.push(OmittedBeam::ZeroMu(number));
                continue;
            }

            let mu = photon_mu(item, meterset).map_err(|fault| fault.in_beam(number))?;
            used.push(UsedBeam {
                number,
                mu,
                item,
                listing,
            });
        }

        // If no beam has MU, the likely cause is that the dose was not calculated.
        if used.is_empty()
            && let Some(number) = first_without_mu
        {
            return Err(BeamFault::NoMeterset.in_beam(number));
        }
        Ok(used)
    }

    /// A treatment beam that no group lists has no MU. Unless it may be a setup field, the plan is
    /// declined.
    fn omit_unlisted_beams(&mut self) -> Result<(), Declined> {
        for beam in self.beams {
            if self.listed_numbers.contains(&beam.number)
                || delivery_type(&beam.item) != DeliveryType::Treatment
            {
                continue;
            }
            match setup_field::omission(beam.number, &beam.item, None) {
                Some(omission) => self.omitted.push(omission),
                None => return Err(BeamFault::NotInAnyGroup.in_beam(beam.number)),
            }
        }
        Ok(())
    }
}

/// What a beam says that it is for.
#[derive(PartialEq)]
pub(super) enum DeliveryType {
    Treatment,
    Imaging,
    Continuation,
    Unknown,
}

pub(super) fn delivery_type(beam: &Item) -> DeliveryType {
    match beam.code(tags::TREATMENT_DELIVERY_TYPE).as_str() {
        "TREATMENT" | "" => DeliveryType::Treatment,
        "CONTINUATION" => DeliveryType::Continuation,
        other if IMAGING_DELIVERY_TYPES.contains(&other) => DeliveryType::Imaging,
        _ => DeliveryType::Unknown,
    }
}

fn neither_treatment_nor_imaging(beams: &[Numbered]) -> Vec<OmittedBeam> {
    let mut omitted = Vec::new();
    for beam in beams {
        match delivery_type(&beam.item) {
            DeliveryType::Treatment | DeliveryType::Imaging => {}
            DeliveryType::Continuation => omitted.push(OmittedBeam::Continuation(beam.number)),
            DeliveryType::Unknown => omitted.push(OmittedBeam::NotImaging(beam.number)),
        }
    }
    omitted
}

pub(super) fn listings<'a>(group: &Item<'a>) -> Result<Listings<'a>, Declined> {
    let items = items_up_to(group, tags::REFERENCED_BEAM_SEQUENCE, BEAMS)?;
    let listings = numbered(items, tags::REFERENCED_BEAM_NUMBER)?;
    Ok(listings
        .into_iter()
        .map(|listing| (listing.number, listing.item))
        .collect())
}

/// Each item must state a beam number in `tag`, and no two the same.
pub(super) fn numbered(items: Vec<Item>, tag: Tag) -> Result<Vec<Numbered>, Declined> {
    let mut seen = BTreeSet::new();
    let mut numbered = Vec::with_capacity(items.len());
    for item in items {
        let number = item.required_integer(tag)?;
        if !seen.insert(number) {
            return Err(BeamFault::ListedTwice.in_beam(number));
        }
        numbered.push(Numbered { number, item });
    }
    Ok(numbered)
}

/// The MU of a beam that must be of photons. The radiation type is checked here, before any
/// geometry is read, so that an electron plan is declined as such.
pub(super) fn photon_mu(beam: &Item, meterset: Option<f64>) -> Result<f64, BeamFault> {
    let radiation = beam.code(tags::RADIATION_TYPE);
    if radiation.is_empty() {
        return Err(BeamFault::NotPhotons("not stated".into()));
    }
    if radiation != "PHOTON" {
        return Err(BeamFault::NotPhotons(printable(&radiation).to_lowercase()));
    }

    let unit = beam.code(tags::PRIMARY_DOSIMETER_UNIT);
    if !matches!(unit.as_str(), "MU" | "") {
        return Err(BeamFault::NotInMu(printable(&unit)));
    }

    let mu = meterset.ok_or(BeamFault::NoMeterset)?;
    if !PLAUSIBLE_MU.contains(&mu) {
        return Err(BeamFault::BadMeterset(mu));
    }
    Ok(mu)
}
