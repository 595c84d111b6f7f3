//! Why a request about QA records was refused.

use serde::{Deserialize, Serialize};

use crate::qa::record::Outdating;

#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize)]
pub enum QaRecordRefusal {
    #[error("since you opened the page, {0}. Read it as it is now, and decide again")]
    Stale(Outdating),
    #[error("there is no such QA record; the number of this plan's signed ones is {signed}")]
    NoSuchRecord { signed: usize },
    #[error("this plan has no signed QA record, or no destination asks for it")]
    NothingToSend,
    #[error("give the program's name in at most {most_chars} characters")]
    LongProgram { most_chars: usize },
    #[error("a difference of more than {most_percent}% passes only with a note on why (`--why`)")]
    LargeDifference { most_percent: f64 },
    #[error("this plan's last dose calculation failed; add a note on what has changed (`--why`)")]
    PassAfterFailure,
}
