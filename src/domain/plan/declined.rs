//! Why a plan has no metrics, in a physicist's words. Never a patient's name or id.

use thiserror::Error;

#[derive(Debug, Clone, PartialEq, Error)]
pub enum Declined {
    #[error("the file is damaged: {0}")]
    Damaged(String),
    #[error("{what} is over the limit of {limit}")]
    OverLimit { what: &'static str, limit: usize },
    #[error("the file is not a DICOM RT Plan")]
    NotAPlan,
    #[error("it is a proton or ion plan; only photon beams are assessed")]
    Ions,
    #[error("it is a brachytherapy plan; only external photon beams are assessed")]
    Brachytherapy,
    #[error("it is a {0} plan, which states no leaf positions that we can read")]
    OtherDelivery(&'static str),
    #[error("the plan has no beams")]
    NoBeams,
    #[error("the plan has no fraction group, so its beams have no MU")]
    NoFractionGroup,
    #[error("fraction group {0} has no treatment beam with MU, only setup, imaging or 0 MU fields")]
    NoTreatmentBeam(i32),
    #[error("beam {number} {fault}")]
    Beam { number: i32, fault: BeamFault },
    #[error("the program failed on this plan; please report it")]
    Crashed,
}

/// What is wrong with one beam. Each message continues "beam 3 ...".
#[derive(Debug, Clone, PartialEq, Error)]
pub enum BeamFault {
    #[error("is not a photon beam (radiation type: {0})")]
    NotPhotons(String),
    #[error("is listed in a fraction group, but is missing from the plan")]
    Missing,
    #[error("is listed twice")]
    ListedTwice,
    #[error("has no MU (Beam Meterset); was the dose calculated?")]
    NoMeterset,
    #[error("is a treatment beam, but is in no fraction group, so it has no MU")]
    NotInAnyGroup,
    #[error("has an impossible meterset of {0} MU")]
    BadMeterset(f64),
    #[error("is metered in {0}, not in MU")]
    NotInMu(String),
    #[error("changes its energy while it is delivered")]
    ChangesEnergy,
    #[error("has no MLC")]
    NoMlc,
    #[error("has a leaf layout that we cannot read: {0}")]
    LeafLayout(String),
    #[error("has fewer than two control points")]
    TooFewControlPoints,
    #[error("declares {declared} control points, but holds {found}")]
    ControlPointCount { declared: i32, found: usize },
    #[error("does not state {0} at its first control point")]
    NoStartValue(String),
    #[error(
        "has {found} positions for {device} at control point {control_point}, \
         where {expected} belong"
    )]
    PositionCount {
        device: String,
        control_point: usize,
        expected: usize,
        found: usize,
    },
    #[error("has a position of {0} mm, which no collimator reaches")]
    PositionOutOfRange(f64),
    #[error("has cumulative meterset weights that are missing, or do not rise from 0")]
    BadMetersetWeights,
    #[error(
        "has a Final Cumulative Meterset Weight of {declared}, \
         but its last control point has {last}"
    )]
    FinalWeightDiffers { declared: f64, last: f64 },
    #[error("has crossed leaves in pair {pair} at control point {control_point}")]
    CrossedLeaves { control_point: usize, pair: usize },
    #[error(
        "is closed at every control point with MU, \
         and openings between control points are not computed"
    )]
    NeverOpen,
}

impl BeamFault {
    pub fn in_beam(self, number: i32) -> Declined {
        Declined::Beam {
            number,
            fault: self,
        }
    }
}
