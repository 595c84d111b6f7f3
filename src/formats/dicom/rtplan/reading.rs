//! Opens a plan's file, declines the kinds of treatment that we do not assess, and reads the rest.

use dicom_dictionary_std::{tags, uids};

use super::attributes::{declared_charset, text};
use super::{fingerprint, groups, identity, setup};
use crate::domain::digest::Digest;
use crate::domain::plan::{Declined, Identity, Plan, PlanId, PlanningSystem, Reading};
use crate::formats::dicom::charset::Charset;
use crate::formats::dicom::dataset::Item;
use crate::formats::dicom::file::{Envelope, MAX_OBJECT_BYTES};

/// Reads all that the node needs. Whatever the bytes are, the result has an id to list it under.
pub fn read(file: &[u8]) -> Reading {
    let envelope = match open_plan(file) {
        Ok(envelope) => envelope,
        Err(declined) => {
            return Reading {
                id: PlanId(digest_of_bytes(file)),
                identity: Identity::default(),
                plan: Err(declined),
            };
        }
    };

    let body = envelope.decode(MAX_OBJECT_BYTES);
    let (top, integrity) = body.top_level();
    let identity = identity::read(&envelope, &top);
    if let Err(damage) = integrity {
        return Reading {
            id: identity.plan_id(digest_of_bytes(file)),
            identity,
            plan: Err(damage),
        };
    }

    let delivery = fingerprint::of_delivery(&top).unwrap_or_else(|_| digest_of_bytes(file));
    let plan = plan(&identity, &top);
    Reading {
        id: identity.plan_id(delivery),
        identity,
        plan,
    }
}

/// Reads the plan without working out its id.
pub fn read_plan(file: &[u8]) -> Result<(Identity, Plan), Declined> {
    let envelope = open_plan(file)?;
    let body = envelope.decode(MAX_OBJECT_BYTES);
    let (top, integrity) = body.top_level();
    integrity?;

    let identity = identity::read(&envelope, &top);
    let plan = plan(&identity, &top)?;
    Ok((identity, plan))
}

/// Reads only whose plan it is, even from a damaged file. Empty if the file is not a plan.
pub fn read_identity(file: &[u8]) -> Identity {
    let Ok(envelope) = open_plan(file) else {
        return Identity::default();
    };
    let body = envelope.decode(MAX_OBJECT_BYTES);
    let (top, _) = body.top_level();
    identity::read(&envelope, &top)
}

fn open_plan(file: &[u8]) -> Result<Envelope<'_>, Declined> {
    let envelope = Envelope::open(file)?;
    if !envelope.holds_plan() {
        return Err(Declined::NotAPlan);
    }
    Ok(envelope)
}

/// Stands in for the fingerprint of a file that has none. The file's header is left out, if it can
/// be told from the data set.
fn digest_of_bytes(file: &[u8]) -> Digest {
    match Envelope::open(file) {
        Ok(envelope) => Digest::of(envelope.body),
        Err(_) => Digest::of(file),
    }
}

fn plan(identity: &Identity, top: &Item) -> Result<Plan, Declined> {
    check_kind_of_treatment(identity, top)?;

    let charset = declared_charset(top);
    let beams = groups::read(top, charset)?;
    Ok(Plan {
        planning_system: planning_system(top, charset),
        groups: beams.groups,
        omitted: beams.omitted,
        setup: setup::of_plan(top),
    })
}

/// Declines the treatments that are not a linac's beams in a first-generation RT Plan.
fn check_kind_of_treatment(identity: &Identity, top: &Item) -> Result<(), Declined> {
    if top.has_items(tags::ION_BEAM_SEQUENCE) {
        return Err(Declined::Ions);
    }
    if top.has_items(tags::APPLICATION_SETUP_SEQUENCE)
        || !top.bytes(tags::BRACHY_TREATMENT_TYPE).is_empty()
    {
        return Err(Declined::Brachytherapy);
    }
    if identity.sop_class_uid == uids::RT_RADIATION_SET_STORAGE {
        return Err(Declined::OtherDelivery("second-generation DICOM RT"));
    }

    let maker = format!(
        "{} {}",
        top.code(tags::MANUFACTURER),
        top.code(tags::MANUFACTURER_MODEL_NAME)
    );
    let is_made_by = |names: &[&str]| names.iter().any(|name| maker.contains(name));
    if is_made_by(&["TOMOTHERAPY", "HI-ART", "RADIXACT"]) {
        return Err(Declined::OtherDelivery("helical tomotherapy"));
    }
    if is_made_by(&["GAMMAPLAN", "GAMMA KNIFE", "LEKSELL"]) {
        return Err(Declined::OtherDelivery("Gamma Knife"));
    }
    Ok(())
}

fn planning_system(top: &Item, charset: Charset) -> PlanningSystem {
    // The major version is the first number in the text, such as 16 in "V16.1.0".
    let major_version = top
        .code(tags::SOFTWARE_VERSIONS)
        .split(|letter: char| !letter.is_ascii_digit())
        .find_map(|digits| digits.parse().ok());
    PlanningSystem {
        name: text(top, tags::MANUFACTURER_MODEL_NAME, charset),
        major_version,
    }
}
