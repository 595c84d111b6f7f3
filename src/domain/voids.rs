//! A result that a person has struck out. It stays on record, and no longer counts.

use std::fmt;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};

use super::gamma::Criterion;
use super::plan::PlanId;

// Why a result was struck out. The doc comments of the variants are help text on the command line.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum VoidKind {
    /// It was typed or copied wrongly
    #[default]
    Typo,
    /// It belongs to another plan, and goes to the waiting results
    WrongPlan,
    /// The phantom or the device was set up wrongly; it takes a passing repeat
    SetUp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct VoidedResult {
    pub plan: PlanId,
    pub criterion: Criterion,
    pub gpr: f64,
    /// Whether the result failed the clinic's action limit or the model's.
    pub has_failed: bool,
    pub kind: VoidKind,
    /// Who struck it out.
    pub by: String,
    pub on: NaiveDate,
    pub why: String,
}

impl fmt::Display for VoidKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Typo => "typing error",
            Self::WrongPlan => "wrong plan",
            Self::SetUp => "set-up error",
        })
    }
}
