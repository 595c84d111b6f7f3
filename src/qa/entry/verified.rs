//! What a verification plan's result is of, in the clinical plan that it verifies.

use crate::domain::gamma::Subject;
use crate::domain::plan::Plan;
use crate::qa::clearance::related::is_same_beam;

/// A plan's treatment beams.
#[derive(Clone, Copy)]
pub struct Beams<'a> {
    pub numbers_and_names: &'a [(i32, String)],
    /// None if the plan's file cannot be read.
    pub plan: Option<&'a Plan>,
}

/// None if the result is of several of the clinical plan's beams but not all, or of an unknown one.
pub fn subject_in_clinical_plan(
    clinical: Beams,
    verification: Beams,
    measured: Subject,
) -> Option<Subject> {
    if measured == Subject::Plan && verification.numbers_and_names.is_empty() {
        return Some(Subject::Plan);
    }
    let mut numbers = Vec::new();
    for (number, name) in verification.numbers_and_names {
        if measured.covers(Subject::Beam(*number)) {
            let alike = with_the_same_apertures(clinical, verification, *number);
            numbers.push(clinical_beam(clinical, &alike, *number, name)?);
        }
    }
    let has_all = clinical
        .numbers_and_names
        .iter()
        .all(|(number, _)| numbers.contains(number));
    if measured == Subject::Plan && has_all {
        return Some(Subject::Plan);
    }
    match numbers[..] {
        [only] => Some(Subject::Beam(only)),
        _ => None,
    }
}

/// The numbers of the clinical beams that are like this beam of the verification plan.
fn with_the_same_apertures(clinical: Beams, verification: Beams, number: i32) -> Vec<i32> {
    let (Some(clinical), Some(verification)) = (clinical.plan, verification.plan) else {
        return Vec::new();
    };
    let Some(measured) = verification.beams().find(|beam| beam.number == number) else {
        return Vec::new();
    };
    let alike = clinical.beams().filter(|beam| is_same_beam(beam, measured));
    alike.map(|beam| beam.number).collect()
}

/// Its apertures tell a beam best. Where they leave a choice, its name does, and then its number.
fn clinical_beam(clinical: Beams, alike: &[i32], number: i32, name: &str) -> Option<i32> {
    if let [only] = alike {
        return Some(*only);
    }
    let mut choices: Vec<&(i32, String)> = clinical.numbers_and_names.iter().collect();
    if !alike.is_empty() {
        choices.retain(|(choice, _)| alike.contains(choice));
    }
    let by_name = choices.iter().find(|(_, choice)| choice == name);
    let by_number = choices.iter().find(|(choice, _)| *choice == number);
    by_name.or(by_number).map(|(choice, _)| *choice)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(beams: &[(i32, &str)]) -> Vec<(i32, String)> {
        beams
            .iter()
            .map(|&(number, name)| (number, name.into()))
            .collect()
    }

    #[test]
    fn without_apertures_a_beam_is_told_by_its_name_and_then_its_number() {
        use Subject::{Beam, Plan};
        let clinical = named(&[(1, "A"), (2, "B"), (3, "C")]);
        for (verification, measured, expected) in [
            (&[(1, "B")][..], Beam(1), Some(Beam(2))),
            (&[(1, "B")], Plan, Some(Beam(2))),
            (&[(3, "QA")], Beam(3), Some(Beam(3))),
            (&[(9, "QA")], Beam(9), None),
            (&[(7, "A"), (8, "B")], Plan, None),
            (&[(7, "A"), (8, "B"), (9, "C")], Plan, Some(Plan)),
            (&[], Plan, Some(Plan)),
        ] {
            let verification = named(verification);
            let [clinical, verification] = [&clinical, &verification].map(|beams| Beams {
                numbers_and_names: beams,
                plan: None,
            });
            assert_eq!(
                subject_in_clinical_plan(clinical, verification, measured),
                expected
            );
        }
    }
}
