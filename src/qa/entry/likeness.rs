//! How much a plan looks like the one that a result names, for a person to choose among.

/// How a result names its plan, or what a plan is called. A text is empty where there is none.
pub struct Names<'a> {
    /// In a result, it may be only the start.
    pub plan_id: &'a str,
    pub uid: &'a str,
    /// In one spelling for all.
    pub patient_id: &'a str,
    pub label: &'a str,
}

/// The likeliest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// The result has the plan's id or UID.
    Named,
    SamePatientAndLabel,
    SamePatientSimilarLabel,
    SamePatient,
    /// The label is the same, and the patient's id differs by one slip of the hand.
    SimilarPatientId,
    /// The label is the same, and the result names no patient.
    SameLabel,
}

/// None if nothing suggests the plan.
pub fn likeness(result: &Names, plan: &Names) -> Option<Likeness> {
    let has_its_id =
        !result.plan_id.is_empty() && plan.plan_id.starts_with(&result.plan_id.to_lowercase());
    if has_its_id || (!result.uid.is_empty() && result.uid == plan.uid) {
        return Some(Likeness::Named);
    }

    let (label, plan_label) = (simplified(result.label), simplified(plan.label));
    let has_its_label = !label.is_empty() && label == plan_label;
    if result.patient_id.is_empty() {
        return has_its_label.then_some(Likeness::SameLabel);
    }
    if result.patient_id != plan.patient_id {
        let ids = (simplified(result.patient_id), simplified(plan.patient_id));
        let is_similar = has_its_label && are_one_slip_apart(&ids.0, &ids.1);
        return is_similar.then_some(Likeness::SimilarPatientId);
    }

    let starts_alike = label.starts_with(&plan_label) || plan_label.starts_with(&label);
    let is_similar = starts_alike || are_one_slip_apart(&label, &plan_label);
    if has_its_label {
        Some(Likeness::SamePatientAndLabel)
    } else if is_similar && !label.is_empty() && !plan_label.is_empty() {
        Some(Likeness::SamePatientSimilarLabel)
    } else {
        Some(Likeness::SamePatient)
    }
}

/// Only the letters and digits, in lower case.
fn simplified(text: &str) -> Vec<char> {
    let lower = text.to_lowercase();
    lower.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Whether at most one character is wrong, missing or added, or two neighbours are swapped.
fn are_one_slip_apart(one: &[char], other: &[char]) -> bool {
    let same_start = one.iter().zip(other).take_while(|(a, b)| a == b).count();
    let (one, other) = (&one[same_start..], &other[same_start..]);
    let from_the_end = one.iter().rev().zip(other.iter().rev());
    let same_end = from_the_end.take_while(|(a, b)| a == b).count();
    match (
        &one[..one.len() - same_end],
        &other[..other.len() - same_end],
    ) {
        ([] | [_], [] | [_]) => true,
        ([a, b], [c, d]) => a == d && b == c,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::{Likeness, Names, likeness};

    #[test]
    fn a_plan_is_offered_by_its_patient_or_by_its_label_and_a_slip() {
        let plan = Names {
            plan_id: "abc123",
            uid: "1.2.3",
            patient_id: "rt-4711",
            label: "Prostate 1",
        };
        let cases = [
            ("rt-4711", "PROSTATE_1", Some(Likeness::SamePatientAndLabel)),
            ("rt-4711", "Prost", Some(Likeness::SamePatientSimilarLabel)),
            ("rt-4711", "Lung", Some(Likeness::SamePatient)),
            ("rt-4711", "", Some(Likeness::SamePatient)),
            ("rt-7411", "Prostate 1", Some(Likeness::SimilarPatientId)),
            ("rt471", "Prostate 1", Some(Likeness::SimilarPatientId)),
            ("rt-4712", "Lung", None),
            ("rt-4822", "Prostate 1", None),
            ("", "Prostate 1", Some(Likeness::SameLabel)),
            ("", "", None),
        ];
        for (patient_id, label, expected) in cases {
            let result = Names {
                plan_id: "",
                uid: "",
                patient_id,
                label,
            };
            assert_eq!(likeness(&result, &plan), expected, "{patient_id} {label}");
        }
    }
}
