//! Why training gave no model.

#[derive(Debug, thiserror::Error)]
pub enum TrainError {
    #[error("too little data: {0}")]
    TooLittleData(String),
}
