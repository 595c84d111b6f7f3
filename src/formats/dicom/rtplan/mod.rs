//! RT Plan bytes to [`Plan`] and back. Omitted values are resolved here, and geometry and MU are never guessed.

mod beam;
mod collimator;
mod fingerprint;
mod groups;
mod prescription;
mod setup;
mod setup_field;
mod write;

use chrono::NaiveDate;
use dicom_dictionary_std::{tags, uids};

use super::charset::Charset;
use super::dataset::Item;
use super::file::{Envelope, MAX_OBJECT_BYTES};
use crate::domain::digest::Digest;
use crate::domain::plan::{Declined, Identity, Plan, PlanId, PlanningSystem, Reading};

pub use write::write;

/// Longer than any text attribute that we copy; keeps a hostile value out of records and reports.
const MAX_TEXT_BYTES: usize = 1024;

/// Reads all that the node needs. Whatever the bytes are, the result has an id to list it under.
pub fn read(file: &[u8]) -> Reading {
    let as_encoded = || Digest::of(Envelope::open(file).map_or(file, |envelope| envelope.body));
    let outcome = with_top_level(file, |identity, top, whole| {
        let delivery = whole.clone().and_then(|()| fingerprint::of_delivery(top));
        let plan = whole.and_then(|()| plan(&identity, top));
        Reading {
            id: identity.plan_id(delivery.unwrap_or_else(|_| as_encoded())),
            identity,
            plan,
        }
    });
    outcome.unwrap_or_else(|declined| Reading {
        id: PlanId(as_encoded()),
        identity: Identity::default(),
        plan: Err(declined),
    })
}

/// Reads the plan without hashing it.
pub fn read_plan(file: &[u8]) -> Result<(Identity, Plan), Declined> {
    with_top_level(file, |identity, top, whole| {
        whole
            .and_then(|()| plan(&identity, top))
            .map(|plan| (identity, plan))
    })?
}

/// Reads only whose plan it is, without reading its control points.
pub fn read_identity(file: &[u8]) -> Identity {
    with_top_level(file, |identity, _, _| identity).unwrap_or_default()
}

fn with_top_level<T>(
    file: &[u8],
    then: impl FnOnce(Identity, &Item, Result<(), Declined>) -> T,
) -> Result<T, Declined> {
    let envelope = Envelope::open(file)?;
    if !envelope.holds_plan() {
        return Err(Declined::NotAPlan);
    }
    let body = envelope.decode(MAX_OBJECT_BYTES);
    let (top, whole) = body.top_level();
    Ok(then(identity(&envelope, &top), &top, whole))
}

fn charset(top: &Item) -> Charset {
    Charset::declared(&top.code(tags::SPECIFIC_CHARACTER_SET))
}

fn text(item: &Item, tag: dicom_core::Tag, charset: Charset) -> String {
    match item.bytes(tag) {
        bytes if bytes.len() > MAX_TEXT_BYTES => char::REPLACEMENT_CHARACTER.into(),
        bytes => charset.decode(bytes),
    }
}

fn identity(envelope: &Envelope, top: &Item) -> Identity {
    let charset = charset(top);
    let beams = top
        .items(tags::BEAM_SEQUENCE)
        .chain(top.items(tags::ION_BEAM_SEQUENCE))
        .flatten();
    let mut machines = beams.map(|beam| text(&beam, tags::TREATMENT_MACHINE_NAME, charset));
    let text = |tag| text(top, tag, charset);
    let or_from_header = |tag, header: &str| {
        Some(text(tag))
            .filter(|uid| !uid.is_empty())
            .unwrap_or(header.into())
    };
    let is_for_verification = top.code(tags::PLAN_INTENT) == "VERIFICATION";
    let verified_plans = verified_plans(top, is_for_verification);
    Identity {
        patient_id: text(tags::PATIENT_ID),
        issuer_of_patient_id: text(tags::ISSUER_OF_PATIENT_ID),
        patient_name: text(tags::PATIENT_NAME),
        patient_birth_date: text(tags::PATIENT_BIRTH_DATE),
        patient_sex: text(tags::PATIENT_SEX),
        study_instance_uid: text(tags::STUDY_INSTANCE_UID),
        study_date: text(tags::STUDY_DATE),
        study_time: text(tags::STUDY_TIME),
        study_id: text(tags::STUDY_ID),
        study_description: text(tags::STUDY_DESCRIPTION),
        accession_number: text(tags::ACCESSION_NUMBER),
        referring_physician: text(tags::REFERRING_PHYSICIAN_NAME),
        series_instance_uid: text(tags::SERIES_INSTANCE_UID),
        sop_class_uid: or_from_header(tags::SOP_CLASS_UID, &envelope.sop_class_uid),
        sop_instance_uid: or_from_header(tags::SOP_INSTANCE_UID, &envelope.sop_instance_uid),
        plan_label: text(tags::RT_PLAN_LABEL),
        plan_name: text(tags::RT_PLAN_NAME),
        treatment_machine: machines.find(|name| !name.is_empty()).unwrap_or_default(),
        // Not the instance's creation date: that is the day of the export, perhaps years later.
        plan_date: NaiveDate::parse_from_str(&text(tags::RT_PLAN_DATE), "%Y%m%d").ok(),
        verification: is_for_verification || plan_references(top).iter().any(is_verified_plan),
        verified_plans,
    }
}

fn plan_references<'a>(top: &Item<'a>) -> Vec<Item<'a>> {
    const MOST_REFERENCES: usize = 100;
    top.items(tags::REFERENCED_RT_PLAN_SEQUENCE)
        .flatten()
        .take(MOST_REFERENCES)
        .collect()
}

fn is_verified_plan(reference: &Item) -> bool {
    reference.code(tags::RT_PLAN_RELATIONSHIP) == "VERIFIED_PLAN"
}

/// A plan made for verification may name its clinical plan under another relationship, so then any reference counts.
fn verified_plans(top: &Item, is_for_verification: bool) -> Vec<String> {
    let references = plan_references(top);
    let takes_any = is_for_verification && !references.iter().any(is_verified_plan);
    let mut plan_uids = Vec::new();
    for reference in references
        .iter()
        .filter(|reference| takes_any || is_verified_plan(reference))
    {
        let uid = text(reference, tags::REFERENCED_SOP_INSTANCE_UID, charset(top));
        // An empty UID would match every plan that has none.
        if !uid.is_empty() && !plan_uids.contains(&uid) {
            plan_uids.push(uid);
        }
    }
    plan_uids
}

fn plan(identity: &Identity, top: &Item) -> Result<Plan, Declined> {
    let charset = charset(top);
    let maker = format!(
        "{} {}",
        top.code(tags::MANUFACTURER),
        top.code(tags::MANUFACTURER_MODEL_NAME)
    );
    let made_by = |names: &[&str]| names.iter().any(|name| maker.contains(name));
    if top.has_items(tags::ION_BEAM_SEQUENCE) {
        return Err(Declined::Ions);
    } else if top.has_items(tags::APPLICATION_SETUP_SEQUENCE)
        || !top.bytes(tags::BRACHY_TREATMENT_TYPE).is_empty()
    {
        return Err(Declined::Brachytherapy);
    } else if identity.sop_class_uid == uids::RT_RADIATION_SET_STORAGE {
        return Err(Declined::OtherDelivery("second-generation DICOM RT"));
    } else if made_by(&["TOMOTHERAPY", "HI-ART", "RADIXACT"]) {
        return Err(Declined::OtherDelivery("helical tomotherapy"));
    } else if made_by(&["GAMMAPLAN", "GAMMA KNIFE", "LEKSELL"]) {
        return Err(Declined::OtherDelivery("Gamma Knife"));
    }
    let (groups, omitted) = groups::read(top, charset)?;
    let versions = top.code(tags::SOFTWARE_VERSIONS);
    let planning_system = PlanningSystem {
        name: text(top, tags::MANUFACTURER_MODEL_NAME, charset),
        major_version: versions
            .split(|c: char| !c.is_ascii_digit())
            .find_map(|digits| digits.parse().ok()),
    };
    Ok(Plan {
        planning_system,
        groups,
        omitted,
        setup: setup::of_plan(top),
    })
}

/// The items of a sequence, refused early if there are too many.
fn items_up_to<'a>(
    item: &Item<'a>,
    tag: dicom_core::Tag,
    what: &'static str,
    limit: usize,
) -> Result<Vec<Item<'a>>, Declined> {
    let items = item
        .items(tag)
        .take(limit + 1)
        .collect::<Result<Vec<_>, _>>()?;
    if items.len() > limit {
        Err(Declined::OverLimit { what, limit })
    } else {
        Ok(items)
    }
}
