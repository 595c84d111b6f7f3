//! The column names of our own form and of the QA programs' exports. All are written as [`key`]
//! gives them.

use super::mapping::Field::{
    self, Analysis, Attempt, Beam, Criterion, Date, Device, Distance, DoseDifference,
    DoseThreshold, Gpr, Normalisation, PatientId, PlanLabel, PsqaId, SopInstanceUid, Time,
};
use super::table::{Heading, is_called, key};

/// Each field's names, the best first.
pub type Names = &'static [(Field, &'static [&'static str])];

/// A kind of table: one QA program's export, or a plain table that a clinic made.
pub struct Layout {
    pub name: &'static str,
    /// The QA device, if the program works with only one.
    pub device: Option<&'static str>,
    /// A header that has all of these headings is of this layout.
    signature: &'static [&'static str],
    pub columns: Names,
    /// The program's other columns, by how their names start. They are known not to change what a
    /// row means.
    harmless: &'static [&'static str],
}

/// Read in any table, and first, so that a column added to correct a row wins.
pub const OUR_NAMES: Names = &[
    (PatientId, &["patientid", "mrn"]),
    (PlanLabel, &["planlabel"]),
    (SopInstanceUid, &["sopinstanceuid", "planuid"]),
    (PsqaId, &["psqaid"]),
    (
        Beam,
        &[
            "beam",
            "beamnumber",
            "beamname",
            "field",
            "fieldid",
            "fieldname",
            "arc",
        ],
    ),
    (Device, &["device", "qadevice"]),
    (
        Criterion,
        &["criterion", "criteria", "gammacriterion", "gammacriteria"],
    ),
    (Normalisation, &["normalisation", "normalization"]),
    (DoseThreshold, &["dosethreshold", "threshold"]),
];

/// Read in any table that has no better column for the field.
pub const COMMON_NAMES: Names = &[
    (
        PatientId,
        &["patientnumber", "patientno", "patid", "hospitalnumber"],
    ),
    (
        Beam,
        &[
            "beamid",
            "beamno",
            "beamnr",
            "fieldnumber",
            "fieldno",
            "arcid",
            "arcname",
            "arcnumber",
            "arcno",
        ],
    ),
    (
        Date,
        &[
            "datemeasured",
            "dateofmeasurement",
            "dateofqa",
            "measdate",
            "datetime",
        ],
    ),
    (Time, &["time", "qatime", "measurementtime"]),
    (Attempt, &["attempt", "attemptno", "attemptnumber"]),
    (Device, &["detector", "measurementdevice"]),
    (DoseDifference, &["dd", "dosediff", "dosecriterion"]),
    (
        Distance,
        &[
            "dta",
            "dtamm",
            "distancetoagreement",
            "distancetoagreementmm",
            "distancecriterion",
        ],
    ),
    (Normalisation, &["globallocal", "localglobal", "useglobal"]),
    (
        DoseThreshold,
        &["lowdosethreshold", "lowdosecutoff", "th", "ldt"],
    ),
    (Analysis, &["analysis", "analysistype", "analysismethod"]),
];

/// Harmless in every export.
const ABOUT_THE_REPORT: [&str; 3] = ["patientname", "plandate", "reportfile"];

/// Other rates and limits stand beside the gamma rate in these exports, so each column is named
/// exactly.
static EXPORTS: [Layout; 6] = [
    Layout {
        name: "Delta4",
        device: Some("Delta4"),
        signature: &["gammaindex", "gammadosecriteria"],
        columns: &[
            (PlanLabel, &["planname"]),
            (Date, &["measdate"]),
            (DoseDifference, &["gammadosecriteria"]),
            (Distance, &["gammadistcriteria"]),
            (Gpr, &["gammaindex"]),
        ],
        harmless: &[
            "radiationdev",
            "energy",
            "dailycorr",
            "normdose",
            "dev",
            "dta",
            "dosedev",
            "gammapass",
            "beamcount",
        ],
    },
    Layout {
        name: "SNC Patient",
        device: None,
        signature: &["pass%", "difference%", "summarytype"],
        columns: &[
            (PlanLabel, &["planid", "planname"]),
            (SopInstanceUid, &["verifiedplanuid"]),
            (Date, &["qadate"]),
            (DoseDifference, &["difference%"]),
            (Distance, &["distancemm"]),
            (Normalisation, &["useglobal%", "usevandyk"]),
            (Analysis, &["summarytype"]),
            (Gpr, &["pass%"]),
        ],
        harmless: &[
            "total",
            "comparisontype",
            "dosetype",
            "measuncertainty",
            "dosediffthresh",
            "pass",
            "fail",
        ],
    },
    Layout {
        name: "VeriSoft",
        device: None,
        signature: &["passrate", "gammadose", "gammadist"],
        columns: &[
            (Date, &["date"]),
            (DoseDifference, &["gammadose"]),
            (Distance, &["gammadist"]),
            (Normalisation, &["gammadoseinfo"]),
            (Gpr, &["passrate"]),
        ],
        harmless: &[
            "dataset",
            "calibrate",
            "setzero",
            "thresholdinfo",
            "gammam",
            "absdose",
            "numberofdose",
            "evaluated",
            "pass",
            "failed",
        ],
    },
    Layout {
        name: "Portal Dosimetry",
        device: Some("Portal Dosimetry"),
        signature: &["gammapassrate", "dd", "dtamm"],
        columns: &[
            (PatientId, &["patient"]),
            (PlanLabel, &["plan"]),
            (Date, &["date"]),
            (DoseDifference, &["dd"]),
            (Distance, &["dtamm"]),
            (Gpr, &["gammapassrate"]),
        ],
        harmless: &["imagetype"],
    },
    Layout {
        name: "Portal Dosimetry",
        device: Some("Portal Dosimetry"),
        signature: &["gpr", "gammaparamdosediff"],
        columns: &[
            (PlanLabel, &["pdplan"]),
            (Beam, &["pdbeam"]),
            (Date, &["sessiondatetime"]),
            (DoseDifference, &["gammaparamdosediff"]),
            (Distance, &["gammaparamdta"]),
            (Gpr, &["gpr"]),
        ],
        harmless: &[],
    },
    Layout {
        name: "myQA",
        device: None,
        signature: &["passingvalue", "measuredat"],
        columns: &[
            (PatientId, &["patient"]),
            (PlanLabel, &["plan", "planname", "planid"]),
            (Date, &["measuredat"]),
            (DoseDifference, &["deltadoseratio"]),
            (Distance, &["deltadistance"]),
            (Gpr, &["passingvalue"]),
        ],
        harmless: &[],
    },
];

/// Any other table. It has no fixed name for its rates, which `rate_headings` recognises.
static PLAIN: Layout = Layout {
    name: "plain",
    device: None,
    signature: &[],
    columns: &[
        (PlanLabel, &["plan", "planname", "planid"]),
        (Date, &["date", "qadate", "measurementdate"]),
        (DoseDifference, &["dosedifference"]),
        (Distance, &["distance", "distancemm"]),
    ],
    harmless: &[],
};

impl Layout {
    pub fn of(header: &[Heading]) -> &'static Self {
        let keys: Vec<String> = header.iter().map(|heading| key(&heading.text)).collect();
        let is_in_header = |name: &&str| keys.iter().any(|key| is_called(key, name));
        EXPORTS
            .iter()
            .find(|layout| layout.signature.iter().all(is_in_header))
            .unwrap_or(&PLAIN)
    }

    pub fn is_plain(&self) -> bool {
        self.signature.is_empty()
    }

    /// Whether this is a column of the export that is known not to change what a row means.
    pub fn is_harmless(&self, heading: &Heading) -> bool {
        let key = key(&heading.text);
        let mut starts = self.harmless.iter().chain(&ABOUT_THE_REPORT);
        !self.is_plain() && starts.any(|start| key.starts_with(start))
    }
}
