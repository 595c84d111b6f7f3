//! The column names of our own form and of the QA programs' exports. All are written as [`key`] gives them.

use super::mapping::Field::{
    self, Analysis, Attempt, Beam, Criterion, Date, Device, Distance, DoseDifference,
    DoseThreshold, Gpr, Normalisation, PatientId, PlanLabel, PsqaId, SopInstanceUid, Time,
};
use super::statement::Statement;
use super::table::{Heading, key};

/// Each field's names, the best first.
pub type Names = &'static [(Field, &'static [&'static str])];

pub struct Layout {
    pub name: &'static str,
    /// Where the program serves only one.
    pub device: Option<&'static str>,
    /// All of these are in the header.
    signs: &'static [&'static str],
    pub columns: Names,
    /// How the names start of the program's other columns, which are known to leave a row's meaning alone.
    beside: &'static [&'static str],
}

/// Read in any table, and first, so that a column added to correct a row wins.
pub const OWN: Names = &[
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
pub const COMMON: Names = &[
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

const ABOUT_THE_REPORT: [&str; 3] = ["patientname", "plandate", "reportfile"];

/// Other rates and limits stand beside the gamma rate in these exports, so each column is named exactly.
static EXPORTS: [Layout; 6] = [
    Layout {
        name: "Delta4",
        device: Some("Delta4"),
        signs: &["gammaindex", "gammadosecriteria"],
        columns: &[
            (PlanLabel, &["planname"]),
            (Date, &["measdate"]),
            (DoseDifference, &["gammadosecriteria"]),
            (Distance, &["gammadistcriteria"]),
            (Gpr, &["gammaindex"]),
        ],
        beside: &[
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
        signs: &["pass%", "difference%", "summarytype"],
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
        beside: &[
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
        signs: &["passrate", "gammadose", "gammadist"],
        columns: &[
            (Date, &["date"]),
            (DoseDifference, &["gammadose"]),
            (Distance, &["gammadist"]),
            (Normalisation, &["gammadoseinfo"]),
            (Gpr, &["passrate"]),
        ],
        beside: &[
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
        signs: &["gammapassrate", "dd", "dtamm"],
        columns: &[
            (PatientId, &["patient"]),
            (PlanLabel, &["plan"]),
            (Date, &["date"]),
            (DoseDifference, &["dd"]),
            (Distance, &["dtamm"]),
            (Gpr, &["gammapassrate"]),
        ],
        beside: &["imagetype"],
    },
    Layout {
        name: "Portal Dosimetry",
        device: Some("Portal Dosimetry"),
        signs: &["gpr", "gammaparamdosediff"],
        columns: &[
            (PlanLabel, &["pdplan"]),
            (Beam, &["pdbeam"]),
            (Date, &["sessiondatetime"]),
            (DoseDifference, &["gammaparamdosediff"]),
            (Distance, &["gammaparamdta"]),
            (Gpr, &["gpr"]),
        ],
        beside: &[],
    },
    Layout {
        name: "myQA",
        device: None,
        signs: &["passingvalue", "measuredat"],
        columns: &[
            (PatientId, &["patient"]),
            (PlanLabel, &["plan", "planname", "planid"]),
            (Date, &["measuredat"]),
            (DoseDifference, &["deltadoseratio"]),
            (Distance, &["deltadistance"]),
            (Gpr, &["passingvalue"]),
        ],
        beside: &[],
    },
];

/// Its rates are found by [`is_rate_heading`].
static PLAIN: Layout = Layout {
    name: "plain",
    device: None,
    signs: &[],
    columns: &[
        (PlanLabel, &["plan", "planname", "planid"]),
        (Date, &["date", "qadate", "measurementdate"]),
        (DoseDifference, &["dosedifference"]),
        (Distance, &["distance", "distancemm"]),
    ],
    beside: &[],
};

/// A heading may add `(%)` to a name, but not drop it: SNC's `Pass` is a count.
pub fn is_called(heading_key: &str, name: &str) -> bool {
    heading_key == name || heading_key.strip_suffix('%') == Some(name)
}

impl Layout {
    pub fn of(header: &[Heading]) -> &'static Self {
        let keys: Vec<String> = header.iter().map(|heading| key(&heading.own)).collect();
        let has = |sign: &&str| keys.iter().any(|key| is_called(key, sign));
        EXPORTS
            .iter()
            .find(|layout| layout.signs.iter().all(has))
            .unwrap_or(&PLAIN)
    }

    pub fn is_plain(&self) -> bool {
        self.signs.is_empty()
    }

    pub fn is_known_beside(&self, heading: &Heading) -> bool {
        let key = key(&heading.own);
        !self.is_plain()
            && self
                .beside
                .iter()
                .chain(&ABOUT_THE_REPORT)
                .any(|start| key.starts_with(start))
    }
}

/// Whether a heading says "gamma passing rate" in some way, and besides that only how it was measured.
pub fn is_rate_heading(heading: &str) -> bool {
    let statement = Statement::of_label(heading);
    let mut rest = statement.rest.concat();
    for filler in ["gamma", "γ", "index", "results", "result", "analysis"] {
        rest = rest.replace(filler, "");
    }
    match rest.as_str() {
        "gpr" | "passrate" | "passingrate" | "passrates" | "passingrates" => true,
        "pass" | "passing" | "passed" => heading.contains('%'),
        "" | "g" => statement.tolerance.is_some(),
        _ => false,
    }
}
