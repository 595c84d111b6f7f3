//! Why a file cannot be read as a log. Each message continues "The log cannot be read:".

use thiserror::Error;

use super::layout::MAX_BYTES;

#[derive(Debug, Clone, PartialEq, Error)]
pub enum LogError {
    #[error("the file is empty")]
    Empty,
    #[error("it is not a TrueBeam trajectory log")]
    Foreign,
    #[error("it is over the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
    #[error("its version is not one of 2.1 to 4")]
    UnknownVersion,
    #[error("it is cut off")]
    CutOff,
    #[error("it is longer than its header says")]
    TooLong,
    #[error("its CRC is wrong, so it was damaged or changed")]
    WrongCrc,
    #[error("the machine cut it short, as it does after 20 minutes")]
    Truncated,
    #[error("its header has an impossible or unknown {0}")]
    Header(&'static str),
    #[error("it lacks the axis of {0}")]
    MissingAxis(&'static str),
    #[error("it holds a position that no axis reaches")]
    ImpossibleValue,
}
