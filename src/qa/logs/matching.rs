//! Which plan a log is of, and which beam each of its fields is. Nothing is guessed among several.

use super::findings::Unchecked;
use super::log::{Field, Stated};
use super::planned::{BeamContent, PlannedBeam, Treatment};
use crate::domain::digest::Digest;

/// No portal image takes more. A setup field that gave more is not passed over.
const MOST_IMAGING_MU: f64 = 50.0;
/// A portal image may be added at the machine, under a name that is not in the plan.
const MOST_UNPLANNED_IMAGING_MU: f64 = 5.0;
/// A patient's id has at most 64 characters, so few of a name's underscores can end it.
const MOST_POSSIBLE_IDS: usize = 8;

/// A stored plan that the log may be of.
pub struct Candidate<'a> {
    pub lineage: Digest,
    pub sop_instance_uid: &'a str,
    pub patient_id: &'a str,
    pub label: &'a str,
    pub is_superseded: bool,
}

/// A plan, by what all its revisions share.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Found {
    Plan(Digest),
    /// The log states another UID, so it is not known to be of this plan.
    Namesake(Digest),
}

/// The stated id, or else each start of the file's name: an id may itself hold underscores.
pub fn possible_patient_ids(stated: &Stated) -> Vec<&str> {
    if let Some(id) = &stated.patient_id {
        return vec![id];
    }
    let ends = stated.name.match_indices('_').take(MOST_POSSIBLE_IDS);
    ends.map(|(end, _)| &stated.name[..end]).collect()
}

pub fn find_plan(
    stated: &Stated,
    field_names: &[&str],
    candidates: &[Candidate],
) -> Result<Found, Unchecked> {
    let is_named = |plan: &&Candidate| has_names(stated, field_names, plan);
    let namesakes = || candidates.iter().filter(is_named);
    let Some(uid) = &stated.plan_uid else {
        return only_lineage(namesakes()).map(Found::Plan);
    };

    // UIDs do get reused, so one is believed only within the patient.
    let with_uid = candidates.iter().filter(|plan| {
        let id = stated.patient_id.as_deref();
        plan.sop_instance_uid == uid && id.is_none_or(|id| is_alike(id, plan.patient_id))
    });
    match only_lineage(with_uid) {
        Err(Unchecked::NoPlan) if namesakes().next().is_some() => {
            let current = only_lineage(namesakes().filter(|plan| !plan.is_superseded));
            current.map(Found::Namesake).or(Err(Unchecked::OtherUid))
        }
        found => found.map(Found::Plan),
    }
}

fn only_lineage<'a>(
    mut plans: impl Iterator<Item = &'a Candidate<'a>>,
) -> Result<Digest, Unchecked> {
    let lineage = plans.next().ok_or(Unchecked::NoPlan)?.lineage;
    if plans.any(|plan| plan.lineage != lineage) {
        return Err(Unchecked::SeveralPlans);
    }
    Ok(lineage)
}

/// Whether the log names this plan's patient and label.
fn has_names(stated: &Stated, field_names: &[&str], plan: &Candidate) -> bool {
    let id = stated.patient_id.as_deref();
    if plan.patient_id.is_empty() || id.is_some_and(|id| !is_alike(id, plan.patient_id)) {
        return false;
    }
    if let (Some(_), Some(label)) = (id, &stated.plan_label) {
        return is_alike(label, plan.label);
    }

    // A file's name is the id, the label and a field's name. Only the last shows where the label
    // ends: without it, the log of "Pelvis_QA" would pass for one of "Pelvis".
    let name = as_in_a_file_name(&stated.name);
    let id_and_label =
        as_in_a_file_name(&format!("{}_{}", plan.patient_id.trim(), plan.label.trim()));
    let mut before_a_field = Vec::new();
    for field in field_names {
        before_a_field.extend(name.strip_suffix(&format!("_{}", as_in_a_file_name(field))));
    }
    if before_a_field.is_empty() {
        return format!("{name}_").starts_with(&format!("{id_and_label}_"));
    }
    before_a_field.contains(&id_and_label.as_str())
}

/// In lower case, and with an underscore for each character that Windows forbids.
fn as_in_a_file_name(text: &str) -> String {
    let forbidden = ['\\', '/', ':', '*', '?', '"', '<', '>', '|'];
    text.trim().to_lowercase().replace(forbidden, "_")
}

fn is_alike(one: &str, other: &str) -> bool {
    one.trim().to_lowercase() == other.trim().to_lowercase()
}

/// The beam that has the field's name, and its treatment unless there is none to compare with.
pub fn beam_of<'a>(
    field: &Field,
    beams: &'a [PlannedBeam],
) -> (Option<&'a PlannedBeam>, Result<&'a Treatment, Unchecked>) {
    let beam = only_beam(field, beams);
    let mu = field.actual_mu();
    let treatment = match beam.clone().map(|beam| &beam.content) {
        Ok(BeamContent::Treatment(treatment)) => Ok(treatment.as_ref()),
        Ok(BeamContent::Imaging) if mu <= MOST_IMAGING_MU => Err(Unchecked::Imaging),
        Ok(BeamContent::Imaging) => Err(Unchecked::UnreadableBeam(format!(
            "the beam is a setup field, but gave {mu:.0} MU"
        ))),
        Ok(BeamContent::Unreadable(why)) => Err(Unchecked::UnreadableBeam(why.clone())),
        Err(Unchecked::NoBeam) if mu <= MOST_UNPLANNED_IMAGING_MU => Err(Unchecked::Imaging),
        Err(why) => Err(why),
    };
    (beam.ok(), treatment)
}

fn only_beam<'a>(field: &Field, beams: &'a [PlannedBeam]) -> Result<&'a PlannedBeam, Unchecked> {
    let named = |name: &str| -> Vec<&PlannedBeam> {
        let has_name = |beam: &&PlannedBeam| is_alike(&beam.name, name);
        beams.iter().filter(has_name).collect()
    };
    let mut found = named(&field.name);
    // Older logs add a colon and more to the name, as in "PF90:TX".
    if found.is_empty()
        && let Some((name, _)) = field.name.rsplit_once(':')
    {
        found = named(name);
    }
    if found.len() > 1 && field.beam_number.is_some() {
        found.retain(|beam| Some(beam.number) == field.beam_number);
    }
    match found[..] {
        [] => Err(Unchecked::NoBeam),
        [only] => Ok(only),
        _ => Err(Unchecked::SeveralBeams),
    }
}
