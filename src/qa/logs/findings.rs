//! What a check can find. No text here names a patient, so any may go into an alert.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::log::{Leaf, Mlc};

/// In order of gravity, so that the outcome of several is their maximum.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    AsPlanned,
    NotChecked,
    Deviates,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Comparison {
    /// What the machine meant to do, against the plan. It shows a wrong or altered plan.
    WithPlan,
    /// What it did, against what it meant. It shows a lagging leaf.
    WithExpected,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Deviation {
    Leaf {
        comparison: Comparison,
        leaf: Leaf,
        mm: f64,
    },
    Jaw {
        comparison: Comparison,
        jaw: String,
        mm: f64,
    },
    Gantry {
        comparison: Comparison,
        deg: f64,
    },
    Collimator {
        comparison: Comparison,
        deg: f64,
    },
    Mu {
        comparison: Comparison,
        found: f64,
        due: f64,
    },
    Energy {
        found_mv: f64,
        due_mv: f64,
    },
    OtherMlc {
        found: Mlc,
    },
    Fluence {
        passing_percent: f64,
    },
    /// The field differs from the plan, and is as another revision has it.
    OtherRevision,
}

/// Why a log cannot show that a beam was as planned.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unchecked {
    /// With the reader's reason.
    Unreadable(String),
    Imaging,
    NoPlan,
    SeveralPlans,
    /// A stored plan has its patient and label, but not its UID.
    OtherUid,
    NoBeam,
    SeveralBeams,
    /// With the reason, such as "beam 9 has no MLC".
    UnreadableBeam(String),
    UnstatedAxis,
    DynamicWedge,
    Partial {
        from_mu: f64,
        to_mu: f64,
        beam_mu: f64,
    },
}

impl Outcome {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::AsPlanned => "as_planned",
            Self::NotChecked => "not_checked",
            Self::Deviates => "deviates",
        }
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::AsPlanned => "As planned",
            Self::NotChecked => "Not checked",
            Self::Deviates => "Deviates",
        }
    }

    pub fn of(deviations: &[Deviation], unchecked: &[Unchecked]) -> Self {
        if !deviations.is_empty() {
            Self::Deviates
        } else if !unchecked.is_empty() {
            Self::NotChecked
        } else {
            Self::AsPlanned
        }
    }
}

impl Comparison {
    /// Such as "was programmed up to 2.0 mm from the plan".
    fn off_by(self, amount: fmt::Arguments) -> String {
        match self {
            Self::WithPlan => format!("was programmed up to {amount} from the plan"),
            Self::WithExpected => format!("was up to {amount} from where the machine meant it"),
        }
    }
}

impl fmt::Display for Deviation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Leaf {
                comparison,
                leaf,
                mm,
            } => {
                let off = comparison.off_by(format_args!("{mm:.1} mm"));
                write!(f, "Leaf {leaf} {off}.")
            }
            Self::Jaw {
                comparison,
                jaw,
                mm,
            } => {
                let off = comparison.off_by(format_args!("{mm:.1} mm"));
                write!(f, "Jaw {jaw} {off}.")
            }
            Self::Gantry { comparison, deg } => {
                let off = comparison.off_by(format_args!("{deg:.1}°"));
                write!(f, "The gantry {off}.")
            }
            Self::Collimator { comparison, deg } => {
                let off = comparison.off_by(format_args!("{deg:.1}°"));
                write!(f, "The collimator {off}.")
            }
            Self::Mu {
                comparison: Comparison::WithPlan,
                found,
                due,
            } => write!(
                f,
                "The beam was set to {found:.1} MU; the plan has {due:.1}."
            ),
            Self::Mu { found, due, .. } => write!(
                f,
                "The machine gave {found:.1} MU where it meant to give {due:.1}."
            ),
            Self::Energy { found_mv, due_mv } => {
                write!(f, "The energy was {found_mv} MV; the plan has {due_mv} MV.")
            }
            Self::OtherMlc { found } => {
                write!(f, "The machine's MLC, a {found}, is not that of the plan.")
            }
            Self::Fluence { passing_percent } => write!(
                f,
                "Only {passing_percent:.1}% of the fluence passes the gamma analysis."
            ),
            Self::OtherRevision => {
                f.write_str("The machine delivered another revision of this plan.")
            }
        }
    }
}

impl fmt::Display for Unchecked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unreadable(why) => return write!(f, "The log cannot be read: {why}."),
            Self::UnreadableBeam(why) => return write!(f, "The plan cannot be compared: {why}."),
            Self::Partial {
                from_mu,
                to_mu,
                beam_mu,
            } => {
                return write!(
                    f,
                    "Only a part of the beam has been seen, from {from_mu:.1} to {to_mu:.1} of \
                     {beam_mu:.1} MU."
                );
            }
            Self::Imaging => "It is the log of an image, and is passed over.",
            Self::NoPlan => "No stored plan has the log's UID, or its patient and label.",
            Self::SeveralPlans => "Several stored plans fit the log, and nothing tells them apart.",
            Self::OtherUid => {
                "A stored plan has the log's patient and label, but another UID. The log may be \
                 of a verification plan or a replan."
            }
            Self::NoBeam => "The plan has no beam of the name in the log.",
            Self::SeveralBeams => "The plan has several beams of the name in the log.",
            Self::UnstatedAxis => "The plan does not state its jaws or its collimator angle.",
            Self::DynamicWedge => "A dynamic wedge moves a Y jaw in a way that no plan states.",
        })
    }
}
