//! Why a request about background jobs was refused.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, thiserror::Error, Serialize, Deserialize)]
pub enum JobRefusal {
    #[error("{most} jobs are waiting already; let some end, or cancel them")]
    TooManyJobs { most: usize },
    #[error("this job has ended already")]
    EndedAlready,
    #[error("name at most {most} patients in one fetch")]
    TooManyPatients { most: usize },
    #[error("upload at most {most} files at a time, those inside ZIP archives included")]
    TooManyFiles { most: usize },
    #[error("none of these files is a DICOM RT Plan or a ZIP archive")]
    NoPlanUploaded,
    /// With what the settings do not allow.
    #[error("{0}")]
    CannotTrain(String),
}
