//! Why a patient was not erased.

use serde::{Deserialize, Serialize};

use crate::domain::digest::Digest;
use crate::domain::plan::PlanId;

#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize)]
pub enum ErasureRefusal {
    #[error("give the patient's id")]
    NoId,
    #[error("nothing is stored for the patient id {0:?}")]
    UnknownPatient(String),
    #[error(
        "nothing is stored for the patient id {id:?}. It has to be given exactly; there is {}",
        .similar.iter().map(|id| format!("{id:?}")).collect::<Vec<_>>().join(", ")
    )]
    OnlySimilarIds { id: String, similar: Vec<String> },
    #[error(
        "{destination} holds an all-clear or a QA record of plan {} that no longer stands, and has \
         not had its correction. Get that delivered, or correct the chart by hand, drop the queue \
         and acknowledge the alert",
        .plan.short()
    )]
    CorrectionUndelivered { plan: PlanId, destination: String },
    #[error(
        "the waiting result {} may be a failure of plan {}, which a model has predicted. Assign or \
         discard it first",
        .waiting.short(), .plan.short()
    )]
    FailureWaits { waiting: Digest, plan: PlanId },
    #[error(
        "a job of the console that imports, fetches or commissions is open, and may hold this \
         patient. Let the node finish it, or cancel it"
    )]
    JobIsOpen,
    #[error("a result or an order for this patient has only just come; try again")]
    JustChanged,
    #[error("erasing copies the index, and the disk has too little room for that; free some")]
    NoRoom,
    #[error("a backup, a check of the files or another erasure is running; try again after it")]
    FilesInUse,
}
