//! What all requests to the console share.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::attempts::Attempts;
use super::bodies::BodyRoom;
use super::logins::Logins;
use super::uploads::HeldUploads;
use crate::app::App;

/// Each check of a password takes 19 MB.
const PASSWORD_CHECKS_AT_ONCE: usize = 2;

pub struct ConsoleState {
    pub app: Arc<App>,
    pub has_tls: bool,
    pub logins: Logins,
    pub attempts: Attempts,
    pub uploads: HeldUploads,
    pub bodies: BodyRoom,
    /// A login waits here for its turn to have its password checked.
    pub password_checks: Semaphore,
}

impl ConsoleState {
    pub fn new(app: Arc<App>, has_tls: bool) -> Self {
        Self {
            app,
            has_tls,
            logins: Logins::default(),
            uploads: HeldUploads::default(),
            bodies: BodyRoom::new(),
            attempts: Attempts::default(),
            password_checks: Semaphore::new(PASSWORD_CHECKS_AT_ONCE),
        }
    }
}
