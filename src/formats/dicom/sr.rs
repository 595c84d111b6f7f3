//! The Structured Report: template TID 1500, with one measurement group for the plan and one for
//! each beam. The texts that it holds, and their codes, are listed in `report/fields.rs`.

use dicom_core::PrimitiveValue;
use dicom_dictionary_std::{tags, uids};

use super::filing::{Filing, code, instance_uid, located};
use super::object::{Attributes, EncodeError, derived_uid, uid};
use crate::formats::report::{Code, Document, OWN_SCHEME, PredictionRow, Row, Section};

// How an item of the content tree relates to its parent.
pub(super) const CONTAINS: &str = "CONTAINS";
const MODIFIER: &str = "HAS CONCEPT MOD";
const CONTEXT: &str = "HAS OBS CONTEXT";

/// The SOP classes that we can write, with the same content. Comprehensive SR is for a peer that
/// does not take Enhanced SR.
pub const CLASSES: [&str; 2] = [uids::ENHANCED_SR_STORAGE, uids::COMPREHENSIVE_SR_STORAGE];

/// The report as a DICOM file of one of [`CLASSES`].
pub fn write(filing: &Filing, sop_class_uid: &str) -> Result<Vec<u8>, EncodeError> {
    let document = filing.document;
    let mut groups = Vec::new();
    for (index, section) in document.sections.iter().enumerate() {
        let mut items = measurements(section, &document.software_version);
        if !section.is_beam {
            items.extend(document.rank.numbers.iter().map(number));
        }
        groups.push(group(
            filing,
            index,
            &section.title,
            &document.finding,
            items,
        ));
    }
    write_tree(filing, sop_class_uid, groups, evaluations(document))
}

/// A report of any kind, from its measurement groups and its qualitative evaluations.
pub(super) fn write_tree(
    filing: &Filing,
    sop_class_uid: &str,
    groups: Vec<Attributes>,
    evaluations: Vec<Attributes>,
) -> Result<Vec<u8>, EncodeError> {
    let identity = &filing.document.identity;
    let template = Attributes::default()
        .text(tags::MAPPING_RESOURCE, "DCMR")
        .text(tags::TEMPLATE_IDENTIFIER, "1500");
    let scheme = Attributes::default()
        .text(tags::CODING_SCHEME_DESIGNATOR, OWN_SCHEME)
        .text(
            tags::CODING_SCHEME_NAME,
            "psqa metrics, predictions and verdicts",
        );

    let mut report = filing
        .attributes(sop_class_uid, "SR")
        .items(tags::CODING_SCHEME_IDENTIFICATION_SEQUENCE, [scheme])
        .items(tags::REFERENCED_PERFORMED_PROCEDURE_STEP_SEQUENCE, [])
        .items(tags::PERFORMED_PROCEDURE_CODE_SEQUENCE, [])
        .text(tags::COMPLETION_FLAG, "COMPLETE")
        .text(tags::VERIFICATION_FLAG, "UNVERIFIED")
        .text(tags::VALUE_TYPE, "CONTAINER")
        .items(
            tags::CONCEPT_NAME_CODE_SEQUENCE,
            [code(&Code::dcm("126000", "Imaging Measurement Report"))],
        )
        .text(tags::CONTINUITY_OF_CONTENT, "SEPARATE")
        .items(tags::CONTENT_TEMPLATE_SEQUENCE, [template])
        .items(tags::CONTENT_SEQUENCE, content(filing, groups, evaluations));

    // The plan is cited as evidence only if it has every UID that locates it.
    let plan_uids = [
        &identity.study_instance_uid,
        &identity.series_instance_uid,
        &identity.sop_class_uid,
        &identity.sop_instance_uid,
    ];
    if plan_uids.iter().all(|uid| !uid.is_empty()) {
        report = report.items(
            tags::CURRENT_REQUESTED_PROCEDURE_EVIDENCE_SEQUENCE,
            [located(plan_uids.map(String::as_str))],
        );
    }

    filing.with_predecessors(report, sop_class_uid).into_file(
        sop_class_uid,
        &instance_uid(filing.issue, sop_class_uid),
        uids::EXPLICIT_VR_LITTLE_ENDIAN,
    )
}

/// The top level of the content tree.
fn content(
    filing: &Filing,
    groups: Vec<Attributes>,
    evaluations: Vec<Attributes>,
) -> Vec<Attributes> {
    let mut measurements = algorithm("psqa", &filing.document.software_version);
    measurements.extend(groups);

    vec![
        coded(
            MODIFIER,
            &Code::dcm("121049", "Language of Content Item and Descendants"),
            &Code::new("en", "RFC5646", "English"),
        ),
        coded(
            CONTEXT,
            &Code::dcm("121005", "Observer Type"),
            &Code::dcm("121007", "Device"),
        ),
        uid_reference(
            &Code::dcm("121012", "Device Observer UID"),
            uid(filing.device),
        ),
        text(
            CONTEXT,
            &Code::dcm("121013", "Device Observer Name"),
            "psqa",
        ),
        coded(
            MODIFIER,
            &Code::dcm("121058", "Procedure reported"),
            &Code::new("363679005", "SCT", "Imaging procedure"),
        ),
        container(&Code::dcm("126010", "Imaging Measurements"), measurements),
        container(
            &Code::new("C0034375", "UMLS", "Qualitative Evaluations"),
            evaluations,
        ),
    ]
}

/// A measurement group. `index` tells it from the report's others.
pub(super) fn group(
    filing: &Filing,
    index: usize,
    title: &str,
    finding: &Code,
    items: Vec<Attributes>,
) -> Attributes {
    let tracking_uid = derived_uid(filing.issue.uuid, &format!("group {index}"));
    let mut content = vec![
        text(CONTEXT, &Code::dcm("112039", "Tracking Identifier"), title),
        uid_reference(
            &Code::dcm("112040", "Tracking Unique Identifier"),
            tracking_uid,
        ),
        coded(CONTAINS, &Code::dcm("121071", "Finding"), finding),
    ];
    content.extend(items);
    container(&Code::dcm("125007", "Measurement Group"), content)
}

/// The predictions and metrics of the plan or of one beam.
fn measurements(section: &Section, version: &str) -> Vec<Attributes> {
    let mut items = Vec::new();
    for row in &section.predictions {
        items.push(predicted_rate(row, version));
        items.extend(row.rates_in_sr_order().map(number));
    }
    items.extend(section.metrics.iter().map(number));
    // An empty NUM crashes some readers, so what is missing is explained in text.
    if let Some(why) = &section.absent {
        let name = Code::psqa("ABSENT_METRICS", "Metrics that are not defined");
        items.push(text(CONTAINS, &name, why));
    }
    items
}

/// The rate, with the model that predicted it.
pub(super) fn predicted_rate(row: &PredictionRow, version: &str) -> Attributes {
    let mut modifiers = algorithm(&row.algorithm, version);
    modifiers.push(text(
        MODIFIER,
        &Code::dcm("111002", "Algorithm Parameters"),
        &format!("model {}", row.model),
    ));
    number(&row.predicted).items(tags::CONTENT_SEQUENCE, modifiers)
}

/// The verdict, and then each field that has an SR code.
fn evaluations(document: &Document) -> Vec<Attributes> {
    let verdict = Code::psqa("VERDICT", "Verdict");
    let mut items = vec![coded(CONTAINS, &verdict, &document.finding)];
    for field in document.fields.iter() {
        if let Some(name) = &field.sr_code {
            items.extend(field.values.iter().map(|value| text(CONTAINS, name, value)));
        }
    }
    items
}

fn algorithm(name: &str, version: &str) -> Vec<Attributes> {
    vec![
        text(MODIFIER, &Code::dcm("111001", "Algorithm Name"), name),
        text(MODIFIER, &Code::dcm("111003", "Algorithm Version"), version),
    ]
}

fn item(relationship: &str, value_type: &str, name: &Code) -> Attributes {
    Attributes::default()
        .text(tags::RELATIONSHIP_TYPE, relationship)
        .text(tags::VALUE_TYPE, value_type)
        .items(tags::CONCEPT_NAME_CODE_SEQUENCE, [code(name)])
}

fn container(name: &Code, children: impl IntoIterator<Item = Attributes>) -> Attributes {
    item(CONTAINS, "CONTAINER", name)
        .text(tags::CONTINUITY_OF_CONTENT, "SEPARATE")
        .items(tags::CONTENT_SEQUENCE, children)
}

pub(super) fn text(relationship: &str, name: &Code, value: &str) -> Attributes {
    item(relationship, "TEXT", name).text(tags::TEXT_VALUE, value.replace(char::is_control, " "))
}

pub(super) fn coded(relationship: &str, name: &Code, value: &Code) -> Attributes {
    item(relationship, "CODE", name).items(tags::CONCEPT_CODE_SEQUENCE, [code(value)])
}

fn uid_reference(name: &Code, uid: String) -> Attributes {
    item(CONTEXT, "UIDREF", name).text(tags::UID, uid)
}

pub(super) fn number(row: &Row) -> Attributes {
    let meaning = if row.unit.symbol.is_empty() {
        "no units"
    } else {
        row.unit.symbol
    };
    let value = Attributes::default()
        .items(
            tags::MEASUREMENT_UNITS_CODE_SEQUENCE,
            [code(&Code::new(row.unit.ucum, "UCUM", meaning))],
        )
        .numbers(tags::NUMERIC_VALUE, &[row.value])
        .value(tags::FLOATING_POINT_VALUE, PrimitiveValue::from(row.value));
    item(CONTAINS, "NUM", &row.code).items(tags::MEASURED_VALUE_SEQUENCE, [value])
}
