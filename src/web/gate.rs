//! Every request for patient data passes here. The gate checks who asks, their role, and for a
//! change that the form came from our own page.

use std::sync::Arc;

use axum::extract::{ConnectInfo, Path, Request};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, RequestExt};
use serde_json::json;
use tokio::task::spawn_blocking;

use super::bodies::TakenRoom;
use super::caller::{Caller, caller_by_cookie, caller_by_token};
use super::form::{FORM_TOKEN, Form};
use super::frame;
use super::headers::is_from_another_site;
use super::login_page::{Errand, log_in_first, login_page, referring_page};
use super::logins::{Activity, Typed};
use super::problem::{Answer, Problem};
use super::state::ConsoleState;
use super::visit::Visit;
use crate::app::OpError;
use crate::domain::digest::Digest;
use crate::store::format::{Role, User};
use crate::system::clock;
use maud::html;

/// It runs on a thread that may block.
pub type Handler = fn(&Visit) -> Answer;

/// Stands before one handler.
#[derive(Clone, Copy)]
pub struct Gate {
    pub kind: Kind,
    /// The lowest that may pass.
    pub role: Role,
    pub handler: Handler,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A person opens it.
    Page,
    /// An open page fetches it by itself.
    Refresh,
    /// A posted form, which changes something.
    Action,
    /// A program reads it, with a token.
    Api,
}

impl Gate {
    pub async fn answer(self, console: Arc<ConsoleState>, request: Request) -> Response {
        let caller = match self.identify(&console, request.headers()) {
            Ok(caller) => caller,
            Err(problem) => return self.turn_away(problem, request).await,
        };
        let referrer = referring_page(request.headers());
        let (visit, room) = match self.admit(console, caller, request).await {
            Ok(admitted) => admitted,
            Err(problem) => return self.show_problem(problem),
        };

        let handling = spawn_blocking(move || {
            let answer = self.handle(&visit, referrer.as_deref());
            let response =
                answer.unwrap_or_else(|problem| self.show_problem_to(&visit, referrer, problem));
            drop((visit, room));
            response
        });
        handling.await.unwrap_or_else(|_panic| {
            self.show_problem(Problem::internal("the program failed; please report it"))
        })
    }

    /// The body is read only once the role is known to allow it.
    async fn admit(
        self,
        console: Arc<ConsoleState>,
        caller: Caller,
        mut request: Request,
    ) -> Result<(Visit, TakenRoom), Problem> {
        let is_action = self.kind == Kind::Action;
        self.check_role(&caller.user)?;
        if is_action && is_from_another_site(request.headers()) {
            return Err(Problem::forbidden("the form came from another site"));
        }

        let Ok(ConnectInfo(address)) = request.extract_parts().await else {
            return Err(Problem::bad_request("the connection has no address"));
        };
        let path = request.uri().path().to_string();
        let id = id_in_path(&mut request).await?;
        let (form, room) = if is_action {
            console.bodies.read_form(&console.app, request).await?
        } else {
            (Form::from_query(request.uri())?, None)
        };

        let visit = Visit {
            console,
            user: caller.user,
            address,
            login: caller.login,
            path,
            id,
            form,
            now: clock::now(),
        };
        Ok((visit, room))
    }

    fn handle(self, visit: &Visit, referrer: Option<&str>) -> Answer {
        if self.kind == Kind::Action && !has_form_token(visit) {
            let advice = match referrer {
                Some(_) => "Look at it again, and send it once more",
                None => "Open the page again",
            };
            return Err(Problem::forbidden(format!(
                "the form was opened under an earlier login. {advice}"
            )));
        }
        let response = (self.handler)(visit)?;
        // It may show an assessment or a delivery that a crash could still undo.
        visit.store().sync().map_err(OpError::from)?;
        Ok(response)
    }

    /// Someone who is not logged in gets to do so, and then to go on where they were.
    async fn turn_away(self, problem: Problem, request: Request) -> Response {
        let needs_login = problem.status == StatusCode::UNAUTHORIZED;
        match self.kind {
            Kind::Page if needs_login => {
                let page = request.uri().path_and_query();
                log_in_first(page.map_or("/", |page| page.as_str()))
            }
            Kind::Action if needs_login && !is_from_another_site(request.headers()) => {
                let page = referring_page(request.headers()).unwrap_or("/".into());
                let action = request.uri().path().to_string();
                let form = Form::from_stranger(request).await.to_keep();
                let typed = Some(Typed { action, form });
                let message = html! {
                    p.message.refusal role="alert" {
                        "Your login has ended, so nothing was done. Log in to go on with what you typed."
                    }
                };
                let page = login_page("", &Errand { page, typed }, message);
                (problem.status, page).into_response()
            }
            _ => self.show_problem(problem),
        }
    }

    /// A form that cannot be carried out goes back to its page, with what was typed.
    fn show_problem_to(
        self,
        visit: &Visit,
        referrer: Option<String>,
        problem: Problem,
    ) -> Response {
        match (self.kind, referrer) {
            (Kind::Action, Some(page)) if problem.status != StatusCode::NOT_FOUND => visit
                .then_show(&page, Err(problem))
                .unwrap_or_else(frame::problem_page),
            (Kind::Action | Kind::Page, _) => frame::problem_page_for(visit, problem),
            (Kind::Refresh | Kind::Api, _) => self.show_problem(problem),
        }
    }

    fn identify(self, console: &ConsoleState, headers: &HeaderMap) -> Result<Caller, Problem> {
        match self.kind {
            Kind::Page | Kind::Action => caller_by_cookie(console, headers, Activity::ByPerson),
            Kind::Refresh => caller_by_cookie(console, headers, Activity::Automatic),
            Kind::Api => caller_by_token(console, headers),
        }
    }

    fn check_role(self, user: &User) -> Result<(), Problem> {
        if user.role < self.role {
            return Err(Problem::forbidden(format!(
                "this takes the role {}, and yours is {}",
                self.role.as_str(),
                user.role.as_str()
            )));
        }
        Ok(())
    }

    fn show_problem(self, problem: Problem) -> Response {
        match self.kind {
            Kind::Api => {
                let headers = [(header::WWW_AUTHENTICATE, "Bearer")];
                let body = Json(json!({"error": problem.why}));
                (problem.status, headers, body).into_response()
            }
            Kind::Page | Kind::Refresh | Kind::Action => frame::problem_page(problem),
        }
    }
}

/// Empty if the route has no `{id}`.
async fn id_in_path(request: &mut Request) -> Result<String, Problem> {
    let Ok(Path(id)) = request.extract_parts::<Path<String>>().await else {
        return Ok(String::new());
    };
    if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Problem::new(StatusCode::NOT_FOUND, "that is not an id"));
    }
    Ok(id)
}

fn has_form_token(visit: &Visit) -> bool {
    let Some(login) = &visit.login else {
        return false;
    };
    // Compared as hashes, so that the time taken says nothing of the token.
    Digest::of(login.form_token.as_bytes())
        == Digest::of(visit.form.as_typed(FORM_TOKEN).as_bytes())
}
