//! Why training gave no model.

use super::progress::Cancelled;

#[derive(Debug, thiserror::Error)]
pub enum TrainError {
    #[error("too little data: {0}")]
    TooLittleData(String),
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
