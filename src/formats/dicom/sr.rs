//! The Structured Report: template TID 1500, with one measurement group for the plan and one for each beam.

use dicom_core::PrimitiveValue;
use dicom_dictionary_std::{tags, uids};

use super::filing::{Filing, code, instance_uid, located};
use super::object::{Attributes, EncodeError, derived_uid, uid};
use crate::formats::report::{
    Code, DEVICE_NOTICE, Document, OWN_SCHEME, PREDICTION_NOTICE, PredictionRow, Row, Section,
};

const CONTAINS: &str = "CONTAINS";
const MODIFIER: &str = "HAS CONCEPT MOD";
const CONTEXT: &str = "HAS OBS CONTEXT";

/// The same tree serves both; the second is for a peer that takes only that.
pub const CLASSES: [&str; 2] = [uids::ENHANCED_SR_STORAGE, uids::COMPREHENSIVE_SR_STORAGE];

pub fn write(filing: &Filing, sop_class_uid: &str) -> Result<Vec<u8>, EncodeError> {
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
            [code(&dcm("126000", "Imaging Measurement Report"))],
        )
        .text(tags::CONTINUITY_OF_CONTENT, "SEPARATE")
        .items(tags::CONTENT_TEMPLATE_SEQUENCE, [template])
        .items(tags::CONTENT_SEQUENCE, content(filing));
    let plan = [
        &identity.study_instance_uid,
        &identity.series_instance_uid,
        &identity.sop_class_uid,
        &identity.sop_instance_uid,
    ];
    if plan.iter().all(|uid| !uid.is_empty()) {
        report = report.items(
            tags::CURRENT_REQUESTED_PROCEDURE_EVIDENCE_SEQUENCE,
            [located(plan.map(String::as_str))],
        );
    }
    filing.with_predecessors(report, sop_class_uid).into_file(
        sop_class_uid,
        &instance_uid(filing.issue, sop_class_uid),
        uids::EXPLICIT_VR_LITTLE_ENDIAN,
    )
}

fn content(filing: &Filing) -> Vec<Attributes> {
    let document = filing.document;
    let groups = document
        .sections
        .iter()
        .enumerate()
        .map(|(index, section)| measurement_group(filing, index, section));
    vec![
        coded(
            MODIFIER,
            &dcm("121049", "Language of Content Item and Descendants"),
            &Code::new("en", "RFC5646", "English"),
        ),
        coded(
            CONTEXT,
            &dcm("121005", "Observer Type"),
            &dcm("121007", "Device"),
        ),
        item(CONTEXT, "UIDREF", &dcm("121012", "Device Observer UID"))
            .text(tags::UID, uid(filing.device)),
        text(CONTEXT, &dcm("121013", "Device Observer Name"), "psqa"),
        coded(
            MODIFIER,
            &dcm("121058", "Procedure reported"),
            &Code::new("363679005", "SCT", "Imaging procedure"),
        ),
        container(
            &dcm("126010", "Imaging Measurements"),
            algorithm("psqa", &document.software_version)
                .into_iter()
                .chain(groups),
        ),
        container(
            &Code::new("C0034375", "UMLS", "Qualitative Evaluations"),
            evaluations(document),
        ),
    ]
}

fn measurement_group(filing: &Filing, index: usize, section: &Section) -> Attributes {
    let mut items = vec![
        text(
            CONTEXT,
            &dcm("112039", "Tracking Identifier"),
            &section.title,
        ),
        item(
            CONTEXT,
            "UIDREF",
            &dcm("112040", "Tracking Unique Identifier"),
        )
        .text(
            tags::UID,
            derived_uid(filing.issue.uuid, &format!("group {index}")),
        ),
        coded(
            CONTAINS,
            &dcm("121071", "Finding"),
            &filing.document.finding,
        ),
    ];
    items.extend(
        section
            .predictions
            .iter()
            .flat_map(|row| prediction(row, &filing.document.software_version)),
    );
    items.extend(section.metrics.iter().map(number));
    // An empty NUM crashes some readers, so what is missing is explained in text.
    items.extend(section.absent.iter().map(|why| {
        text(
            CONTAINS,
            &own("ABSENT_METRICS", "Metrics that are not defined"),
            why,
        )
    }));
    container(&dcm("125007", "Measurement Group"), items)
}

fn prediction(row: &PredictionRow, version: &str) -> Vec<Attributes> {
    let parameters = text(
        MODIFIER,
        &dcm("111002", "Algorithm Parameters"),
        &format!("model {}", row.model),
    );
    let predicted = number(&row.predicted).items(
        tags::CONTENT_SEQUENCE,
        algorithm(&row.algorithm, version)
            .into_iter()
            .chain([parameters]),
    );
    [predicted, number(&row.lower), number(&row.action_limit)]
        .into_iter()
        .chain(row.threshold.iter().map(number))
        .chain(row.tolerance_limit.iter().map(number))
        .collect()
}

fn evaluations(document: &Document) -> Vec<Attributes> {
    let comment = dcm("121106", "Comment");
    let mut items = vec![coded(
        CONTAINS,
        &own("VERDICT", "Verdict"),
        &document.finding,
    )];
    items.extend(
        document
            .reasons
            .iter()
            .map(|reason| text(CONTAINS, &own("REASON", "Reason"), reason)),
    );
    items.push(text(
        CONTAINS,
        &own("NEXT_STEP", "What to do next"),
        document.next_step,
    ));
    items.extend(
        document
            .models
            .iter()
            .map(|model| text(CONTAINS, &own("MODEL", "Model"), &model.description)),
    );
    items.extend(document.drivers.iter().map(|driver| {
        text(
            CONTAINS,
            &own("DRIVER", "Metric that lowered the prediction"),
            &driver.sentence(),
        )
    }));
    let labels = [
        (
            dcm("121384", "RT Plan Label"),
            &document.identity.plan_label,
        ),
        (
            own("MACHINE", "Treatment machine"),
            &document.machine_in_words,
        ),
    ];
    items.extend(
        labels
            .iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| text(CONTAINS, name, value)),
    );
    let comments = document
        .supersedes
        .iter()
        .chain(&document.notes)
        .map(String::as_str)
        .chain([PREDICTION_NOTICE, DEVICE_NOTICE]);
    items.extend(comments.map(|value| text(CONTAINS, &comment, value)));
    items
}

fn dcm(value: &str, meaning: &str) -> Code {
    Code::new(value, "DCM", meaning)
}

fn own(value: &str, meaning: &str) -> Code {
    Code::new(value, OWN_SCHEME, meaning)
}

fn algorithm(name: &str, version: &str) -> [Attributes; 2] {
    [
        text(MODIFIER, &dcm("111001", "Algorithm Name"), name),
        text(MODIFIER, &dcm("111003", "Algorithm Version"), version),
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

fn text(relationship: &str, name: &Code, value: &str) -> Attributes {
    item(relationship, "TEXT", name).text(tags::TEXT_VALUE, value.replace(char::is_control, " "))
}

fn coded(relationship: &str, name: &Code, value: &Code) -> Attributes {
    item(relationship, "CODE", name).items(tags::CONCEPT_CODE_SEQUENCE, [code(value)])
}

fn number(row: &Row) -> Attributes {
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
