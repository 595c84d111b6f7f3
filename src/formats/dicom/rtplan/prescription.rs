//! Works out a fraction group's dose per fraction.
//!
//! The rules for stereotactic plans rest on this dose. So when in doubt, we leave it unknown rather
//! than give one that is too low.

use std::collections::BTreeMap;

use dicom_dictionary_std::tags;

use super::attributes::{Limit, items_up_to};
use crate::domain::plan::Declined;
use crate::formats::dicom::dataset::Item;

const DOSE_REFERENCES: Limit = Limit {
    what: "the number of dose references",
    most: 1000,
};

/// A dose reference of the type TARGET, as one fraction group sees it.
struct Target {
    is_in_group: bool,
    /// A site or volume, and not a point, which may lie in a hot spot.
    is_volume: bool,
    /// What the group itself prescribes.
    group_dose_gy: Option<f64>,
    /// What the whole plan prescribes.
    plan_dose_gy: Option<f64>,
}

impl Target {
    fn dose_gy(&self) -> Option<f64> {
        self.group_dose_gy.or(self.plan_dose_gy)
    }
}

/// `listings` are the group's items for the beams that are used.
pub fn dose_per_fraction_gy(
    top: &Item,
    group: &Item,
    listings: &[&Item],
) -> Result<Option<f64>, Declined> {
    let targets = targets(top, group)?;
    let has_other_groups = top.items(tags::FRACTION_GROUP_SEQUENCE).nth(1).is_some();
    let Some(total_gy) = prescribed_gy(&targets, has_other_groups) else {
        return sum_of_beam_doses_gy(listings);
    };
    let Some(fractions @ 1..) = group.integer(tags::NUMBER_OF_FRACTIONS_PLANNED)? else {
        return sum_of_beam_doses_gy(listings);
    };

    let prescription_gy = total_gy / f64::from(fractions);
    if lacks_a_prescription(&targets) {
        // The target without a prescription may get the highest dose, so the beam doses count too.
        let beam_doses_gy = sum_of_beam_doses_gy(listings)?;
        return Ok(beam_doses_gy.map(|sum_gy| sum_gy.max(prescription_gy)));
    }
    // We prefer the prescription to the beam doses. Monaco states Beam Dose at a point whose dose
    // can be far from the prescription.
    Ok(Some(prescription_gy))
}

fn targets(top: &Item, group: &Item) -> Result<Vec<Target>, Declined> {
    let mut group_doses_gy = group_doses_gy(group)?;

    let mut targets = Vec::new();
    for reference in items_up_to(top, tags::DOSE_REFERENCE_SEQUENCE, DOSE_REFERENCES)? {
        // A reference whose number cannot be read is one that the group does not name.
        let mut is_in_group = false;
        let mut group_dose_gy = None;
        if let Ok(Some(number)) = reference.integer(tags::DOSE_REFERENCE_NUMBER)
            && let Some(dose_gy) = group_doses_gy.remove(&number)
        {
            is_in_group = true;
            group_dose_gy = dose_gy;
        }

        if reference.code(tags::DOSE_REFERENCE_TYPE) == "TARGET" {
            targets.push(Target {
                is_in_group,
                is_volume: matches!(
                    reference.code(tags::DOSE_REFERENCE_STRUCTURE_TYPE).as_str(),
                    "SITE" | "VOLUME"
                ),
                group_dose_gy,
                plan_dose_gy: stated_prescription_gy(&reference)?,
            });
        }
    }

    // What the group prescribes holds even if the plan does not describe the target.
    for dose_gy in group_doses_gy.into_values().flatten() {
        targets.push(Target {
            is_in_group: true,
            is_volume: true,
            group_dose_gy: Some(dose_gy),
            plan_dose_gy: None,
        });
    }
    Ok(targets)
}

/// The dose references that the group names, by number, each with the group's prescription if any.
fn group_doses_gy(group: &Item) -> Result<BTreeMap<i32, Option<f64>>, Declined> {
    let mut doses_gy = BTreeMap::new();
    let sequence = tags::REFERENCED_DOSE_REFERENCE_SEQUENCE;
    for reference in items_up_to(group, sequence, DOSE_REFERENCES)? {
        if let Some(number) = reference.integer(tags::REFERENCED_DOSE_REFERENCE_NUMBER)? {
            doses_gy.insert(number, stated_prescription_gy(&reference)?);
        }
    }
    Ok(doses_gy)
}

fn stated_prescription_gy(reference: &Item) -> Result<Option<f64>, Declined> {
    Ok(reference
        .number(tags::TARGET_PRESCRIPTION_DOSE)?
        .filter(|&gy| gy > 0.0))
}

/// The largest dose that is left after dropping other phases' prescriptions and hot points.
fn prescribed_gy(targets: &[Target], has_other_groups: bool) -> Option<f64> {
    let mut candidates: Vec<&Target> = targets
        .iter()
        .filter(|target| target.dose_gy().is_some())
        .collect();
    prefer(&mut candidates, |target| target.is_in_group);
    if has_other_groups {
        // The plan's dose is then the total of several groups.
        prefer(&mut candidates, |target| target.group_dose_gy.is_some());
    }
    prefer(&mut candidates, |target| target.is_volume);
    candidates
        .iter()
        .filter_map(|target| target.dose_gy())
        .reduce(f64::max)
}

/// Whether one of the volumes that this group treats has no prescription.
fn lacks_a_prescription(targets: &[Target]) -> bool {
    let mut candidates: Vec<&Target> = targets.iter().collect();
    prefer(&mut candidates, |target| target.is_in_group);
    candidates
        .iter()
        .any(|target| target.is_volume && target.dose_gy().is_none())
}

/// Keeps only the preferred targets, unless there are none.
fn prefer(targets: &mut Vec<&Target>, is_preferred: impl Fn(&Target) -> bool) {
    if targets.iter().any(|target| is_preferred(target)) {
        targets.retain(|target| is_preferred(target));
    }
}

/// None unless every beam states a dose. A beam with MU gives some dose, so 0 Gy counts as not
/// stated.
fn sum_of_beam_doses_gy(listings: &[&Item]) -> Result<Option<f64>, Declined> {
    let mut sum_gy = 0.0;
    for listing in listings {
        match listing.number(tags::BEAM_DOSE)? {
            Some(dose_gy) if dose_gy > 0.0 => sum_gy += dose_gy,
            _ => return Ok(None),
        }
    }
    Ok(Some(sum_gy))
}
