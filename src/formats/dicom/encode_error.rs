//! The error for an object, or a file's header, that could not be written.

#[derive(Debug, thiserror::Error)]
#[error("cannot encode a DICOM object: {0}")]
pub struct EncodeError(pub(super) String);

impl EncodeError {
    pub(super) fn from_error(error: impl std::error::Error) -> Self {
        Self(error.to_string())
    }
}
