//! Each finding's headlines and code. Only two of them say "passed".

use crate::qa::record::Finding;

pub struct FindingWords {
    /// The headline of a signed record.
    pub signed: &'static str,
    /// To follow "Not signed off:".
    pub unsigned: &'static str,
    /// Short enough to follow the plan's label in a series description.
    pub brief: &'static str,
    /// It never changes its meaning.
    pub code: &'static str,
}

pub fn finding_words(finding: Finding) -> FindingWords {
    let words = |signed, unsigned, brief, code| FindingWords {
        signed,
        unsigned,
        brief,
        code,
    };
    match finding {
        Finding::MeasurementFailed => words(
            "Signed off despite a failed measurement",
            "a measurement has failed",
            "measurement FAILED",
            "QA_FAILED",
        ),
        Finding::DoseCheckFailed => words(
            "Signed off despite a failed dose calculation",
            "the dose calculation has failed",
            "dose calculation FAILED",
            "QA_DOSE_FAILED",
        ),
        Finding::LogDeviates => words(
            "Signed off despite a deviating log",
            "a trajectory log deviates",
            "a log DEVIATES",
            "QA_LOG_DEVIATES",
        ),
        Finding::FailureWaiting => words(
            "Signed off despite an unmatched failure",
            "a failure may be this plan's",
            "unmatched failure",
            "QA_FAILURE_WAITS",
        ),
        Finding::MeasurementIncomplete => words(
            "Signed off with an incomplete measurement",
            "the measurement is incomplete",
            "measurement incomplete",
            "QA_INCOMPLETE",
        ),
        Finding::NotMeasured => words(
            "Signed off without a measurement",
            "not measured",
            "not measured",
            "QA_NOT_MEASURED",
        ),
        Finding::LowRiskWithoutDoseCheck => words(
            "Signed off, but the dose calculation is missing",
            "the dose calculation is missing",
            "dose calculation MISSING",
            "QA_DOSE_MISSING",
        ),
        Finding::LowRisk => words(
            "Signed off on low predicted risk",
            "low predicted risk",
            "low risk, signed off",
            "QA_LOW_RISK",
        ),
        Finding::UnderTolerance => words(
            "QA passed, under a tolerance limit",
            "measured under a tolerance limit",
            "passed, under tolerance",
            "QA_PASSED_LOW",
        ),
        Finding::WithinLimits => words(
            "QA passed",
            "measured within the limits",
            "passed",
            "QA_PASSED",
        ),
    }
}
