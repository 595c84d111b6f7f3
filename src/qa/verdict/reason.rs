//! Why a plan is not low risk: a code for rules and scripts, and a text for people.

use serde::{Deserialize, Serialize};

use crate::domain::plan::{BeamFault, Declined};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reason {
    pub code: ReasonCode,
    pub text: String,
}

/// Stored assessments hold these codes and scripts read them, so never rename or remove one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReasonCode {
    // The plan has no metrics. These are the codes of `Declined`.
    DamagedFile,
    OverLimit,
    NotAPlan,
    IonPlan,
    BrachytherapyPlan,
    UnsupportedDelivery,
    NoTreatmentBeam,
    NoMeterset,
    NotPhotons,
    NoMlc,
    UnsupportedMlc,
    InvalidBeam,
    InternalError,

    // No model can be asked about the plan.
    SeveralFractionGroups,
    /// The beams are on different machines, or give different names for one machine.
    SeveralMachines,
    VerificationPlan,
    UnknownMachine,
    NoModel,

    // A model cannot predict the plan.
    ModelUnreadable,
    OutOfScope,
    MachineLimitsChanged,
    MetricRevised,
    MetricUndefined,
    /// Its prediction is not a finite number.
    ModelFailed,

    // A model flags the plan.
    BelowActionLimit,
    /// The prediction is not above the model's threshold, or is below the model's own limit.
    BelowThreshold,
    LowerBoundFails,
    Unfamiliar,

    // A model predicts the plan, but may not clear it.
    ModelInShadow,
    ModelSuspended,
    PlanningSystemChanged,
    NoDecidingCriterion,
    ActionLimitChanged,
    SampleTooSmall,

    // The plan is measured whatever is predicted.
    SimulatedModel,
    BeamLeftOut,
    NeverCleared,
    AlwaysMeasure,
    Ordered,
    NoPatientId,
    RandomSample,

    // A result speaks against the plan.
    MeasurementFailed,
    MeasurementVoided,
    MeasurementUnjudged,
    RelatedPlanFailed,
    FailureWaiting,
    /// A trajectory log does.
    DeliveryDeviated,

    // The plan's stored record cannot be read. Only lists of plans show this.
    DamagedRecord,
}

impl Reason {
    pub fn new(code: ReasonCode, text: impl Into<String>) -> Self {
        Self {
            code,
            text: text.into(),
        }
    }
}

impl From<&Declined> for Reason {
    fn from(declined: &Declined) -> Self {
        Self::new(declined.into(), sentence(&declined.to_string()))
    }
}

impl ReasonCode {
    /// As it is stored, and as JSON gives it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::DamagedFile => "damaged_file",
            Self::OverLimit => "over_limit",
            Self::NotAPlan => "not_a_plan",
            Self::IonPlan => "ion_plan",
            Self::BrachytherapyPlan => "brachytherapy_plan",
            Self::UnsupportedDelivery => "unsupported_delivery",
            Self::NoTreatmentBeam => "no_treatment_beam",
            Self::NoMeterset => "no_meterset",
            Self::NotPhotons => "not_photons",
            Self::NoMlc => "no_mlc",
            Self::UnsupportedMlc => "unsupported_mlc",
            Self::InvalidBeam => "invalid_beam",
            Self::InternalError => "internal_error",
            Self::SeveralFractionGroups => "several_fraction_groups",
            Self::SeveralMachines => "several_machines",
            Self::VerificationPlan => "verification_plan",
            Self::UnknownMachine => "unknown_machine",
            Self::NoModel => "no_model",
            Self::ModelUnreadable => "model_unreadable",
            Self::OutOfScope => "out_of_scope",
            Self::MachineLimitsChanged => "machine_limits_changed",
            Self::MetricRevised => "metric_revised",
            Self::MetricUndefined => "metric_undefined",
            Self::ModelFailed => "model_failed",
            Self::BelowActionLimit => "below_action_limit",
            Self::BelowThreshold => "below_threshold",
            Self::LowerBoundFails => "lower_bound_fails",
            Self::Unfamiliar => "unfamiliar",
            Self::ModelInShadow => "model_in_shadow",
            Self::ModelSuspended => "model_suspended",
            Self::PlanningSystemChanged => "planning_system_changed",
            Self::NoDecidingCriterion => "no_deciding_criterion",
            Self::ActionLimitChanged => "action_limit_changed",
            Self::SampleTooSmall => "sample_too_small",
            Self::SimulatedModel => "simulated_model",
            Self::BeamLeftOut => "beam_left_out",
            Self::NeverCleared => "never_cleared",
            Self::AlwaysMeasure => "always_measure",
            Self::Ordered => "ordered",
            Self::NoPatientId => "no_patient_id",
            Self::RandomSample => "random_sample",
            Self::MeasurementFailed => "measurement_failed",
            Self::MeasurementVoided => "measurement_voided",
            Self::MeasurementUnjudged => "measurement_unjudged",
            Self::RelatedPlanFailed => "related_plan_failed",
            Self::FailureWaiting => "failure_waiting",
            Self::DeliveryDeviated => "delivery_deviated",
            Self::DamagedRecord => "damaged_record",
        }
    }

    /// Such as `out of scope`.
    pub fn in_words(self) -> String {
        self.as_str().replace('_', " ")
    }

    /// Whether it names a result or a log of the plan or of a related plan. A waiting failure
    /// does not, since nobody knows yet which plan it belongs to.
    pub(super) fn names_a_result(self) -> bool {
        matches!(
            self,
            Self::MeasurementFailed
                | Self::RelatedPlanFailed
                | Self::MeasurementUnjudged
                | Self::MeasurementVoided
                | Self::DeliveryDeviated
        )
    }
}

impl From<&Declined> for ReasonCode {
    fn from(declined: &Declined) -> Self {
        match declined {
            Declined::Damaged(_) => Self::DamagedFile,
            Declined::OverLimit { .. } => Self::OverLimit,
            Declined::NotAPlan => Self::NotAPlan,
            Declined::Ions => Self::IonPlan,
            Declined::Brachytherapy => Self::BrachytherapyPlan,
            Declined::OtherDelivery(_) => Self::UnsupportedDelivery,
            Declined::NoBeams | Declined::NoTreatmentBeam(_) => Self::NoTreatmentBeam,
            Declined::NoFractionGroup => Self::NoMeterset,
            Declined::Crashed => Self::InternalError,
            Declined::Beam { fault, .. } => fault.into(),
        }
    }
}

impl From<&BeamFault> for ReasonCode {
    fn from(fault: &BeamFault) -> Self {
        match fault {
            BeamFault::NotPhotons(_) => Self::NotPhotons,
            BeamFault::NoMeterset | BeamFault::NotInAnyGroup | BeamFault::NotInMu(_) => {
                Self::NoMeterset
            }
            BeamFault::NoMlc => Self::NoMlc,
            BeamFault::LeafLayout(_) => Self::UnsupportedMlc,
            BeamFault::Missing
            | BeamFault::ListedTwice
            | BeamFault::BadMeterset(_)
            | BeamFault::ChangesEnergy
            | BeamFault::TooFewControlPoints
            | BeamFault::ControlPointCount { .. }
            | BeamFault::NoStartValue(_)
            | BeamFault::PositionCount { .. }
            | BeamFault::PositionOutOfRange(_)
            | BeamFault::BadMetersetWeights
            | BeamFault::FinalWeightDiffers { .. }
            | BeamFault::CrossedLeaves { .. }
            | BeamFault::NeverOpen => Self::InvalidBeam,
        }
    }
}

/// Gives a clause a capital letter and a full stop.
pub fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    let mut sentence = String::new();
    if let Some(first) = letters.next() {
        sentence.extend(first.to_uppercase());
    }
    sentence.extend(letters);
    sentence.push('.');
    sentence
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every code that a release has given.
    const STORED_CODES: &str = "\
        action_limit_changed always_measure beam_left_out below_action_limit below_threshold \
        brachytherapy_plan damaged_file damaged_record failure_waiting internal_error \
        invalid_beam ion_plan lower_bound_fails machine_limits_changed measurement_failed \
        measurement_unjudged measurement_voided metric_revised metric_undefined model_failed \
        model_in_shadow model_suspended model_unreadable never_cleared no_deciding_criterion \
        no_meterset no_mlc no_model no_patient_id no_treatment_beam not_a_plan not_photons \
        ordered out_of_scope over_limit planning_system_changed random_sample \
        related_plan_failed sample_too_small several_fraction_groups several_machines \
        simulated_model unfamiliar unknown_machine unsupported_delivery unsupported_mlc \
        verification_plan";

    #[test]
    fn every_stored_code_loads_and_keeps_its_spelling() {
        for text in STORED_CODES.split_whitespace() {
            let code: ReasonCode = serde_json::from_value(text.into()).expect(text);
            assert_eq!(code.as_str(), text);
            assert_eq!(serde_json::to_value(code).unwrap(), text);
        }
        assert_eq!(ReasonCode::OutOfScope.in_words(), "out of scope");
    }

    #[test]
    fn each_way_of_declining_a_plan_keeps_its_code() {
        let cases = [
            (Declined::Damaged(String::new()), "damaged_file"),
            (Declined::OverLimit { what: "", limit: 1 }, "over_limit"),
            (Declined::NotAPlan, "not_a_plan"),
            (Declined::Ions, "ion_plan"),
            (Declined::Brachytherapy, "brachytherapy_plan"),
            (Declined::OtherDelivery(""), "unsupported_delivery"),
            (Declined::NoBeams, "no_treatment_beam"),
            (Declined::NoFractionGroup, "no_meterset"),
            (Declined::NoTreatmentBeam(1), "no_treatment_beam"),
            (Declined::Crashed, "internal_error"),
            (
                BeamFault::NotPhotons(String::new()).in_beam(1),
                "not_photons",
            ),
            (BeamFault::NoMeterset.in_beam(1), "no_meterset"),
            (BeamFault::NotInAnyGroup.in_beam(1), "no_meterset"),
            (BeamFault::NotInMu(String::new()).in_beam(1), "no_meterset"),
            (BeamFault::NoMlc.in_beam(1), "no_mlc"),
            (
                BeamFault::LeafLayout(String::new()).in_beam(1),
                "unsupported_mlc",
            ),
            (BeamFault::NeverOpen.in_beam(1), "invalid_beam"),
        ];
        for (declined, code) in cases {
            assert_eq!(ReasonCode::from(&declined).as_str(), code);
        }
    }
}
