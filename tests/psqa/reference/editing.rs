//! Edits plan files attribute by attribute, with dicom-object and not with our own writer.

use dicom_core::dictionary::DataDictionaryEntry;
use dicom_core::value::DataSetSequence;
use dicom_core::{DataDictionary, DataElement, PrimitiveValue, Tag, VR};
use dicom_dictionary_std::{StandardDataDictionary, tags, uids};
use dicom_encoding::TransferSyntaxIndex;
use dicom_object::InMemDicomObject;
use dicom_transfer_syntax_registry::TransferSyntaxRegistry;
use psqa::domain::plan::{Plan, ProfileName};
use psqa::formats::dicom::file::Envelope;
use psqa::formats::dicom::rtplan;
use psqa::metrics::{self, MetricValues};

use crate::support::in_project;

/// A data set, or an item of a sequence.
pub type Object = InMemDicomObject;
/// Each sequence, and the item of it to enter.
pub type Place<'a> = &'a [(Tag, usize)];

pub const BEAM: (Tag, usize) = (tags::BEAM_SEQUENCE, 0);
pub const GROUP: (Tag, usize) = (tags::FRACTION_GROUP_SEQUENCE, 0);

/// A control point of the first beam.
pub fn point(index: usize) -> [(Tag, usize); 2] {
    [BEAM, (tags::CONTROL_POINT_SEQUENCE, index)]
}

/// Two arcs of 24 control points from 181° to 179° and back, at 600 MU/min. 10 Gy in 5 fractions.
pub fn simple_plan() -> Object {
    open(&in_project("testdata/simple.dcm"))
}

pub fn open(path: &std::path::Path) -> Object {
    dicom_object::open_file(path).unwrap().into_inner()
}

pub fn item(values: &[(Tag, &str)]) -> Object {
    let mut item = Object::new_empty();
    for &(tag, value) in values {
        set(&mut item, &[], tag, value);
    }
    item
}

pub fn doubles(numbers: &[f64]) -> PrimitiveValue {
    PrimitiveValue::F64(numbers.iter().copied().collect())
}

pub fn set(object: &mut Object, place: Place, tag: Tag, value: impl Into<PrimitiveValue>) {
    let vr = StandardDataDictionary.by_tag(tag).unwrap().vr().relaxed();
    let element = DataElement::new(tag, vr, value.into());
    edit(object, place, |item| _ = item.put(element));
}

pub fn set_items(object: &mut Object, place: Place, tag: Tag, items: Vec<Object>) {
    edit(object, place, |item| {
        _ = item.put(DataElement::new(tag, VR::SQ, DataSetSequence::from(items)))
    });
}

pub fn items(object: &Object, tag: Tag) -> Vec<Object> {
    object
        .get(tag)
        .and_then(|sequence| sequence.items())
        .unwrap_or_default()
        .to_vec()
}

pub fn edit(object: &mut Object, place: Place, change: impl FnOnce(&mut Object)) {
    let [(sequence, index), deeper @ ..] = place else {
        return change(object);
    };
    let mut inner = items(object, *sequence);
    edit(&mut inner[*index], deeper, change);
    set_items(object, &[], *sequence, inner);
}

pub fn encoded_as(plan: &Object, transfer_syntax: &str) -> Vec<u8> {
    let mut body = Vec::new();
    plan.write_dataset_with_ts(
        &mut body,
        TransferSyntaxRegistry.get(transfer_syntax).unwrap(),
    )
    .unwrap();
    let envelope = Envelope {
        sop_class_uid: uids::RT_PLAN_STORAGE.into(),
        sop_instance_uid: "2.25.1".into(),
        transfer_syntax: transfer_syntax.into(),
        body: &body,
    };
    envelope.to_file().unwrap()
}

pub fn encoded(plan: &Object) -> Vec<u8> {
    encoded_as(plan, uids::IMPLICIT_VR_LITTLE_ENDIAN)
}

#[track_caller]
pub fn read(plan: &Object) -> Plan {
    rtplan::read(&encoded(plan)).plan.unwrap()
}

#[track_caller]
pub fn assert_declined(plan: &Object, saying: &str) {
    let Err(declined) = rtplan::read(&encoded(plan)).plan else {
        panic!("not declined with {saying:?}")
    };
    assert!(declined.to_string().contains(saying), "{declined}");
}

pub fn plan_metrics(plan: &Plan) -> MetricValues {
    metrics::of_plan(plan, |beam| ProfileName::matching(beam).limits())
        .unwrap()
        .remove(0)
        .plan
}
