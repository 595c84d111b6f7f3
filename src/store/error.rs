//! What can go wrong with the data directory.

use std::io;
use std::path::{Path, PathBuf};

use super::format::FORMAT;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot use {path}: {error}")]
    File { path: PathBuf, error: io::Error },
    #[error("another psqa process has the data directory open")]
    Busy,
    #[error(
        "the data directory has format {0}, but this version of psqa knows none after {FORMAT}; \
         upgrade psqa"
    )]
    Format(u32),
    #[error("the data directory is damaged: {0}; restore it from a backup")]
    Damaged(String),
    #[error("no plan is cleared until every record has been checked")]
    RecordsInDoubt,
    #[error("the disk of the data directory is full")]
    Full,
    #[error(
        "the data directory can no longer be written ({0}); mend that and start again, and \
         nothing that was accepted is lost"
    )]
    Unsound(String),
    #[error(
        "a restore into {0} is running or was cut off. If it has ended, run `psqa restore` again"
    )]
    HalfRestored(PathBuf),
    #[error("{0}")]
    Backup(String),
    #[error("the store's index failed: {0}")]
    Index(sled::Error),
    #[error(
        "{0} belongs to another user, who could not use what root writes there; run this as that \
         user, as with `sudo -u psqa`"
    )]
    OtherOwner(PathBuf),
    #[error(
        "there is no data directory at {0}. If there should be one, check data_dir and its disk; \
         otherwise `psqa serve` makes it"
    )]
    Absent(PathBuf),
}

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// For `map_err`: says at which path an I/O error happened.
pub fn at(path: &Path) -> impl FnOnce(io::Error) -> StoreError {
    move |error| StoreError::File {
        path: path.into(),
        error,
    }
}

impl From<sled::Error> for StoreError {
    fn from(error: sled::Error) -> Self {
        match error {
            sled::Error::Corruption { .. } => Self::Damaged("its index cannot be read".into()),
            other => Self::Index(other),
        }
    }
}

impl From<serde_json::Error> for StoreError {
    /// The message could quote a patient's name, so only its place is kept.
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(format!(
            "a record cannot be read at column {}",
            error.column()
        ))
    }
}
