//! Bounds the disk and memory of the files that are being uploaded. One for which there is no room
//! yet waits unread, and an ordinary form never waits.

use std::sync::Arc;
use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::Request;
use axum::http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::form::{Form, MAX_FORM_BYTES, is_multipart};
use super::problem::Problem;
use crate::app::App;
use crate::app::jobs::new_spool;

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

    pub async fn read_form(
        &self,
        app: &App,
        request: Request,
    ) -> Result<(Form, TakenRoom), Problem> {
        let bytes = request.body().size_hint().upper().unwrap_or(u64::MAX);
        let mut room = None;
        if bytes > MAX_FORM_BYTES as u64 {
            let share = bytes.min(ROOM_BYTES.into()) as u32;
            room = self.0.clone().acquire_many_owned(share).await.ok();
        }

        let mut spool = None;
        if is_multipart(&request) {
            spool = Some(new_spool(app)?);
        }

        match timeout(UPLOAD_TIME, Form::from_body(request, spool)).await {
            Ok(form) => Ok((form?, room)),
            Err(_) => {
                let minutes = UPLOAD_TIME.as_secs() / 60;
                let why = format!("the upload took over {minutes} minutes");
                Err(Problem::new(StatusCode::REQUEST_TIMEOUT, why))
            }
        }
    }
}
