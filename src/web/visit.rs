//! A request that has passed the gate, as a handler gets it.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::response::{IntoResponse, Redirect};

use super::form::Form;
use super::logins::{Login, Message, MessageKind, Typed};
use super::problem::{Answer, Problem};
use super::state::ConsoleState;
use crate::app::{News, Op};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::store::Store;
use crate::store::format::{Role, User};
use crate::system::settings::Settings;
use crate::words;

pub struct Visit {
    pub console: Arc<ConsoleState>,
    pub user: User,
    pub address: SocketAddr,
    /// None for the API.
    pub login: Option<CurrentLogin>,
    /// Without the query.
    pub path: String,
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
    /// page does not repeat the action. After a refusal, the form there is filled in as it was sent.
    pub fn then_show(&self, path: &str, outcome: Outcome) -> Answer {
        match outcome {
            Ok(lines) => self.redirect(path, MessageKind::Done, lines.join("\n")),
            Err(refusal) => {
                self.keep_typed();
                let text = format!("Not done: {}", refusal.why);
                self.redirect(path, MessageKind::Refusal, text)
            }
        }
    }

    /// Like [`Self::then_show`], for an action that was done and had grave consequences.
    pub fn then_warn(&self, path: &str, lines: Vec<String>) -> Answer {
        self.redirect(path, MessageKind::Warning, lines.join("\n"))
    }

    /// Like [`Self::then_show`], for a use case's news. Grave news is shown as a warning.
    pub fn then_tell(&self, path: &str, outcome: Result<Vec<News>, Problem>) -> Answer {
        match outcome {
            Ok(news) if news.iter().any(words::console::is_grave) => {
                self.then_warn(path, words::console::news(&news))
            }
            _ => self.then_show(path, outcome.map(|news| words::console::news(&news))),
        }
    }

    /// The next page fills this visit's form in again.
    pub fn keep_typed(&self) {
        let typed = Typed {
            action: self.path.clone(),
            form: self.form.to_keep(),
        };
        self.with_login(|login| login.typed = Some(Arc::new(typed)));
    }

    fn redirect(&self, path: &str, kind: MessageKind, text: String) -> Answer {
        let message = Some(Message { text, kind }).filter(|message| !message.text.is_empty());
        self.with_login(|login| login.message = message);
        Ok(Redirect::to(path).into_response())
    }
}
