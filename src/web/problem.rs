//! Why a request gets no proper answer, with its HTTP status.

use axum::http::StatusCode;
use axum::response::Response;
use tracing::error;

use crate::app::{OpError, Refusal};
use crate::formats::report::plot::DrawError;
use crate::words;

pub type Answer = Result<Response, Problem>;

#[derive(Debug)]
pub struct Problem {
    pub status: StatusCode,
    pub why: String,
}

impl Problem {
    pub fn new(status: StatusCode, why: impl Into<String>) -> Self {
        Self {
            status,
            why: why.into(),
        }
    }

    pub fn bad_request(why: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, why)
    }

    /// The request is from nobody who is known.
    pub fn unauthorized(why: impl Into<String>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, why)
    }

    pub fn forbidden(why: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, why)
    }

    pub fn internal(why: impl Into<String>) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, why)
    }

    pub fn no_such_page() -> Self {
        Self::new(StatusCode::NOT_FOUND, "there is no such page")
    }
}

impl From<OpError> for Problem {
    fn from(error: OpError) -> Self {
        let status = match &error {
            OpError::Refused(refusal) if matches!(**refusal, Refusal::UnknownId { .. }) => {
                StatusCode::NOT_FOUND
            }
            OpError::Refused(_) => StatusCode::BAD_REQUEST,
            OpError::Failed(_) => StatusCode::INTERNAL_SERVER_ERROR,
            OpError::Store(error) => {
                error!("the console cannot use the store: {error}");
                StatusCode::INTERNAL_SERVER_ERROR
            }
        };
        Self::new(status, words::console::op_error(&error))
    }
}

impl From<DrawError> for Problem {
    fn from(error: DrawError) -> Self {
        Self::internal(error.to_string())
    }
}

impl From<serde_json::Error> for Problem {
    fn from(error: serde_json::Error) -> Self {
        Self::internal(error.to_string())
    }
}
