//! Bounds the memory of the files that are being uploaded. One for which there is no room yet waits
//! unread, and an ordinary form never waits.

use std::sync::Arc;
use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::Request;
use axum::http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::form::{Form, MAX_FORM_BYTES};
use super::problem::Problem;

/// A larger body, or one that does not state its size, takes all of it.
const ROOM_BYTES: u32 = 48 << 20;
/// So that an upload that has stalled does not keep the others out for good.
const UPLOAD_TIME: Duration = Duration::from_secs(600);

pub struct BodyRoom(Arc<Semaphore>);

/// To be kept as long as the form's files.
pub type TakenRoom = Option<OwnedSemaphorePermit>;

impl BodyRoom {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(ROOM_BYTES as usize)))
    }

    pub async fn read_form(&self, request: Request) -> Result<(Form, TakenRoom), Problem> {
        let bytes = request.body().size_hint().upper().unwrap_or(u64::MAX);
        let mut room = None;
        if bytes > MAX_FORM_BYTES as u64 {
            let share = bytes.min(ROOM_BYTES.into()) as u32;
            room = self.0.clone().acquire_many_owned(share).await.ok();
        }

        match timeout(UPLOAD_TIME, Form::from_body(request)).await {
            Ok(form) => Ok((form?, room)),
            Err(_) => {
                let minutes = UPLOAD_TIME.as_secs() / 60;
                let why = format!("the upload took over {minutes} minutes");
                Err(Problem::new(StatusCode::REQUEST_TIMEOUT, why))
            }
        }
    }
}
