//! Every request for patient data passes here. The gate checks who asks, their role, and for a
//! change that the form came from our own page.

use std::sync::Arc;

use axum::extract::{ConnectInfo, Path, Request};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::{Json, RequestExt};
use chrono::TimeDelta;
use serde_json::json;
use tokio::task::spawn_blocking;

use super::form::{FORM_TOKEN, Form};
use super::frame;
use super::headers::{header_values, is_from_another_site};
use super::logins::{Activity, COOKIE};
use super::problem::{Answer, Problem};
use super::state::ConsoleState;
use super::visit::{CurrentLogin, Visit};
use crate::app::admin::users;
use crate::domain::digest::Digest;
use crate::store::format::{Role, User};
use crate::system::clock;
use crate::system::settings::Settings;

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

/// Who a request is from.
struct Caller {
    user: User,
    /// None for a token's bearer.
    login: Option<CurrentLogin>,
}

impl Gate {
    pub async fn answer(self, console: Arc<ConsoleState>, request: Request) -> Response {
        match self.admit_and_handle(console, request).await {
            Ok(response) => response,
            Err(problem) => self.show_problem(problem),
        }
    }

    async fn admit_and_handle(self, console: Arc<ConsoleState>, request: Request) -> Answer {
        let visit = self.admit(console, request).await?;
        match spawn_blocking(move || (self.handler)(&visit)).await {
            Ok(answer) => answer,
            Err(_panic) => Err(Problem::internal("the program failed; please report it")),
        }
    }

    /// The body is read only once the role is known to allow it.
    async fn admit(
        self,
        console: Arc<ConsoleState>,
        mut request: Request,
    ) -> Result<Visit, Problem> {
        let is_action = self.kind == Kind::Action;
        let caller = self.identify(&console, request.headers())?;
        self.check_role(&caller.user)?;
        if is_action && is_from_another_site(request.headers()) {
            return Err(Problem::forbidden("the form came from another site"));
        }

        let Ok(ConnectInfo(address)) = request.extract_parts().await else {
            return Err(Problem::bad_request("the connection has no address"));
        };
        let path = request.uri().path().to_string();
        let id = id_in_path(&mut request).await?;
        let form = if is_action {
            Form::from_body(request).await?
        } else {
            Form::from_query(request.uri())?
        };
        if is_action && !has_form_token(&caller, &form) {
            return Err(Problem::forbidden(
                "the form is not from this login. Open the page again",
            ));
        }

        Ok(Visit {
            console,
            user: caller.user,
            address,
            login: caller.login,
            path,
            id,
            form,
            now: clock::now(),
        })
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
            Kind::Page if problem.status == StatusCode::UNAUTHORIZED => {
                Redirect::to("/login").into_response()
            }
            Kind::Page | Kind::Refresh | Kind::Action => frame::problem_page(problem),
        }
    }
}

fn caller_by_token(console: &ConsoleState, headers: &HeaderMap) -> Result<Caller, Problem> {
    if let Some(token) = bearer_token(headers)
        && let Some(user) = users::bearer_of(&console.app.store, token)?
    {
        return Ok(Caller { user, login: None });
    }
    Err(Problem::unauthorized(
        "send a token from `psqa users token` as a bearer",
    ))
}

fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    for value in header_values(headers, header::AUTHORIZATION) {
        if let Some((scheme, token)) = value.split_once(' ')
            && scheme.eq_ignore_ascii_case("bearer")
        {
            return Some(token.trim());
        }
    }
    None
}

fn caller_by_cookie(
    console: &ConsoleState,
    headers: &HeaderMap,
    activity: Activity,
) -> Result<Caller, Problem> {
    let now = clock::now();
    let idle_limit = idle_limit(&console.app.settings());

    for cookie in login_cookies(headers) {
        let key = Digest::of(cookie.as_bytes());
        let Some(login) = console.logins.find(key, idle_limit, activity, now) else {
            continue;
        };
        // The account is read each time, so that removing it or changing its password ends the
        // login at once.
        if let Some(user) = users::user(&console.app.store, &login.name)?
            && user.password_hash == login.password_hash
        {
            let form_token = login.form_token;
            let login = Some(CurrentLogin { key, form_token });
            return Ok(Caller { user, login });
        }
    }
    Err(Problem::unauthorized(
        "you are not logged in, so nothing was done. Log in and try again",
    ))
}

/// If the console has left the settings, every login counts as idle for too long.
fn idle_limit(settings: &Settings) -> TimeDelta {
    match &settings.web {
        Some(web) => TimeDelta::minutes(web.idle_minutes.get().into()),
        None => TimeDelta::zero(),
    }
}

/// The value of each cookie that has our name.
fn login_cookies(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    header_values(headers, header::COOKIE)
        .flat_map(|line| line.split(';'))
        .filter_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('='))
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

fn has_form_token(caller: &Caller, form: &Form) -> bool {
    let Some(login) = &caller.login else {
        return false;
    };
    // Compared as hashes, so that the time taken says nothing of the token.
    Digest::of(login.form_token.as_bytes()) == Digest::of(form.as_typed(FORM_TOKEN).as_bytes())
}
