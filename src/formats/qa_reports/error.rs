//! Why a PDF file is refused. No reason quotes the file, whose text may name a patient.

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum ReportError {
    #[error("it is a PDF file that is cut short; save it again")]
    CutShort,
    #[error("it is a damaged PDF file: {0}")]
    Damaged(&'static str),
    #[error("it is an encrypted PDF file; save it without a password or restrictions")]
    Encrypted,
    #[error("it is a PDF file that is over the limit for {0}")]
    OverLimit(&'static str),
    #[error("it is a PDF file without text, such as a scan; save the report from its QA program")]
    NoText,
    #[error("it is a PDF file in an unknown layout; those known are {0}")]
    UnknownLayout(String),
    #[error("it is a PDF file with reports of both {0} and {1}; save each by itself")]
    SeveralPrograms(&'static str, &'static str),
    #[error("it looks like a report of {program}, but {fault}")]
    NotAsExpected { program: &'static str, fault: Fault },
}

/// What is wrong with a report in a known layout.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Fault {
    #[error("{0:?} is not found in it")]
    Missing(&'static str),
    #[error("it has {0:?} more than once")]
    Repeated(&'static str),
    #[error("its passing rate does not fit its counts of points")]
    RateAgainstCounts,
}
