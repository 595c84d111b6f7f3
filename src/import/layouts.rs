//! The column names of our own form and of the QA programs' exports.

use std::collections::BTreeMap;

use clap::ValueEnum;

use super::table::key;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Field {
    PatientId,
    PlanLabel,
    SopInstanceUid,
    /// The id that `psqa plans list` shows.
    PsqaId,
    Beam,
    Date,
    Device,
    Criterion,
    DoseDifference,
    Distance,
    Normalisation,
    DoseThreshold,
    Gpr,
    /// The kind of analysis; rows that are not gamma are refused.
    Analysis,
}

use Field::*;

/// Reads `FIELD=HEADER`.
pub fn column_mapping(text: &str) -> Result<(Field, String), String> {
    let fields: Vec<String> =
        Field::value_variants().iter().filter_map(|field| Some(field.to_possible_value()?.get_name().into())).collect();
    let pair = text
        .split_once('=')
        .and_then(|(field, header)| Some((Field::from_str(field.trim(), true).ok()?, header.trim().to_string())));
    pair.ok_or(format!("write FIELD=HEADER, where FIELD is one of {}", fields.join(", ")))
}

type Columns = &'static [(Field, &'static [&'static str])];

pub struct Layout {
    pub name: &'static str,
    /// Where the program serves only one.
    pub device: Option<&'static str>,
    /// All of these are in the header.
    signs: &'static [&'static str],
    columns: Columns,
}

/// Read in any table. Our own names come first, so that a column added to correct a row wins.
const OWN: Columns = &[
    (PatientId, &["patient_id", "mrn"]),
    (PlanLabel, &["plan_label"]),
    (SopInstanceUid, &["sop_instance_uid", "plan uid"]),
    (PsqaId, &["psqa_id"]),
    (Beam, &["beam", "beam_number", "beam name", "field", "field id", "field name", "arc"]),
    (Device, &["device", "qa device"]),
    (Criterion, &["criterion", "criteria", "gamma criterion", "gamma criteria"]),
    (Normalisation, &["normalisation", "normalization"]),
    (DoseThreshold, &["dose_threshold", "threshold"]),
];

/// Other rates and limits stand beside the gamma rate in these exports, so each column is named exactly.
const LAYOUTS: [Layout; 7] = [
    Layout {
        name: "Delta4",
        device: Some("Delta4"),
        signs: &["Gamma-Index", "Gamma Dose Criteria"],
        columns: &[
            (PlanLabel, &["Plan Name"]),
            (Date, &["Meas Date"]),
            (DoseDifference, &["Gamma Dose Criteria"]),
            (Distance, &["Gamma Dist Criteria"]),
            (Gpr, &["Gamma-Index"]),
        ],
    },
    Layout {
        name: "SNC Patient",
        device: None,
        signs: &["Pass (%)", "Difference (%)", "Summary Type"],
        columns: &[
            (PlanLabel, &["Plan ID", "Plan Name"]),
            (SopInstanceUid, &["Verified Plan UID"]),
            (Date, &["QA Date"]),
            (DoseDifference, &["Difference (%)"]),
            (Distance, &["Distance (mm)"]),
            (Normalisation, &["Use Global (%)", "Use VanDyk"]),
            (Analysis, &["Summary Type"]),
            (Gpr, &["Pass (%)"]),
        ],
    },
    Layout {
        name: "VeriSoft",
        device: None,
        signs: &["Pass Rate", "Gamma Dose", "Gamma Dist."],
        columns: &[
            (Date, &["Date"]),
            (DoseDifference, &["Gamma Dose"]),
            (Distance, &["Gamma Dist."]),
            (Normalisation, &["Gamma Dose Info"]),
            (Gpr, &["Pass Rate"]),
        ],
    },
    Layout {
        name: "Portal Dosimetry",
        device: Some("Portal Dosimetry"),
        signs: &["Gamma Pass Rate", "DD", "DTA(mm)"],
        columns: &[
            (PatientId, &["patient"]),
            (PlanLabel, &["plan"]),
            (Date, &["date"]),
            (DoseDifference, &["DD"]),
            (Distance, &["DTA(mm)"]),
            (Gpr, &["Gamma Pass Rate"]),
        ],
    },
    Layout {
        name: "Portal Dosimetry",
        device: Some("Portal Dosimetry"),
        signs: &["GPR", "GammaParamDoseDiff"],
        columns: &[
            (PlanLabel, &["PDPlan"]),
            (Beam, &["PDBeam"]),
            (Date, &["SessionDateTime"]),
            (DoseDifference, &["GammaParamDoseDiff"]),
            (Distance, &["GammaParamDTA"]),
            (Gpr, &["GPR"]),
        ],
    },
    Layout {
        name: "myQA",
        device: None,
        signs: &["PassingValue", "MeasuredAt"],
        columns: &[
            (PatientId, &["patient"]),
            (PlanLabel, &["plan", "plan name", "plan id"]),
            (Date, &["MeasuredAt"]),
            (DoseDifference, &["DeltaDoseRatio"]),
            (Distance, &["DeltaDistance"]),
            (Gpr, &["PassingValue"]),
        ],
    },
    Layout {
        name: "plain",
        device: None,
        signs: &[],
        columns: &[
            (PlanLabel, &["plan", "plan name", "plan id"]),
            (Date, &["date", "qa date", "measurement date"]),
            (DoseDifference, &["dose_difference"]),
            (Distance, &["distance", "distance (mm)"]),
            (Gpr, &["gpr", "passing rate", "pass rate", "gamma passing rate", "gamma pass rate"]),
        ],
    },
];

/// The layout, and each field's columns, of which the first that is filled counts. None if this is no header.
pub fn recognise(
    header: &[String],
    mapping: &[(Field, String)],
) -> Option<(&'static Layout, BTreeMap<Field, Vec<usize>>)> {
    let cells: Vec<String> = header.iter().map(|cell| key(cell)).collect();
    let called = |name: &str| {
        let name = key(name);
        // A header may add `(%)` to a name, but not drop it: SNC's `Pass` is a count.
        let is_called = |&index: &usize| cells[index] == name || cells[index].strip_suffix('%') == Some(&name);
        (0..cells.len()).filter(is_called).collect::<Vec<_>>()
    };
    let layout = LAYOUTS.iter().find(|layout| layout.signs.iter().all(|sign| !called(sign).is_empty()))?;
    let mut columns = BTreeMap::<Field, Vec<usize>>::new();
    for (field, names) in OWN.iter().chain(layout.columns) {
        columns.entry(*field).or_default().extend(names.iter().flat_map(|name| called(name)));
    }
    for (field, name) in mapping {
        let exact: Vec<usize> = (0..header.len()).filter(|&index| header[index].eq_ignore_ascii_case(name)).collect();
        let mapped = Some(if exact.is_empty() { called(name) } else { exact }).filter(|found| !found.is_empty())?;
        columns.values_mut().for_each(|others| others.retain(|index| !mapped.contains(index)));
        columns.insert(*field, mapped);
    }
    columns.retain(|_, found| !found.is_empty());
    (columns.contains_key(&Gpr)
        && [PatientId, SopInstanceUid, PsqaId, Date, PlanLabel].iter().any(|field| columns.contains_key(field)))
    .then_some((layout, columns))
}
