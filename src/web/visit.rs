//! A request that has passed the gate, as a handler gets it.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::response::{IntoResponse, Redirect};

use super::form::Form;
use super::logins::{Login, Message};
use super::problem::{Answer, Problem};
use super::state::ConsoleState;
use crate::app::Op;
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::store::Store;
use crate::store::format::{Role, User};
use crate::system::settings::Settings;

pub struct Visit {
    pub console: Arc<ConsoleState>,
    pub user: User,
    pub address: SocketAddr,
    /// None for the API.
    pub login: Option<CurrentLogin>,
    /// The `{id}` in the route's path; empty if it has none.
    pub id: String,
    /// The posted form, or else the query.
    pub form: Form,
    pub now: Moment,
}

/// The login under which a request came.
pub struct CurrentLogin {
    /// Finds it among the open logins.
    pub key: Digest,
    pub form_token: String,
}

/// What came of an action: the lines that tell what was done, or why nothing was.
pub type Outcome = Result<Vec<String>, Problem>;

impl Visit {
    pub fn run<O: Op>(&self, op: O) -> Result<O::Reply, Problem> {
        Ok(op.run(&self.console.app, self.now)?)
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.console.app.settings()
    }

    pub fn store(&self) -> &Store {
        &self.console.app.store
    }

    /// Whether to show a physicist's forms. Who may send them is decided in the route table.
    pub fn may_act(&self) -> bool {
        self.user.role >= Role::Physicist
    }

    /// The name that signs what this visit does.
    pub fn by(&self) -> String {
        self.user.name.clone()
    }

    /// Reads or changes what the login keeps between pages. None if there is no open login.
    pub fn with_login<T>(&self, change: impl FnOnce(&mut Login) -> T) -> Option<T> {
        let key = self.login.as_ref()?.key;
        self.console.logins.update(key, change)
    }

    /// Ends an action by redirecting to `path`, where the outcome is then shown. So reloading that
    /// page does not repeat the action. A failure of the node itself gets an error page instead.
    pub fn then_show(&self, path: &str, outcome: Outcome) -> Answer {
        let message = match outcome {
            Ok(lines) => Message {
                text: lines.join("\n"),
                is_refusal: false,
            },
            Err(refusal) if refusal.status.is_client_error() => Message {
                text: format!("Not done: {}", refusal.why),
                is_refusal: true,
            },
            Err(failure) => return Err(failure),
        };

        let message = Some(message).filter(|message| !message.text.is_empty());
        self.with_login(|login| login.message = message);
        Ok(Redirect::to(path).into_response())
    }
}
