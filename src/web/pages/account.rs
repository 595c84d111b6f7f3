//! Logging in and out, and changing one's password.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Form;
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use serde::Deserialize;
use tokio::task::spawn_blocking;
use tracing::warn;

use crate::app::admin::users::{self, ChangeUser, PASSWORD_CHARS, UserAction};
use crate::store::format::Role::Viewer;
use crate::store::format::User;
use crate::system::clock;
use crate::web::attempts::LOCK_OUT;
use crate::web::frame;
use crate::web::headers::is_from_another_site;
use crate::web::logins::COOKIE;
use crate::web::problem::{Answer, Problem};
use crate::web::route::{self, Route, action, open_get, open_post};
use crate::web::state::ConsoleState;
use crate::web::visit::Visit;

pub fn routes() -> Vec<Route> {
    vec![
        open_get("/login", login_form),
        open_post("/login", log_in),
        route::page("/account", Viewer, page),
        action("/account", Viewer, change_password),
        action("/logout", Viewer, log_out),
    ]
}

#[derive(Deserialize)]
pub struct Credentials {
    name: String,
    password: String,
}

pub async fn login_form() -> Response {
    login_page(None)
}

fn login_page(refusal: Option<&str>) -> Response {
    let content = html! {
        form.login method="post" action="/login" {
            h1 { "Log in" }
            @if let Some(why) = refusal { p.message.refusal role="alert" { (why) } }
            label { "Name" input name="name" autocomplete="username" autofocus required; }
            label {
                "Password"
                input name="password" type="password" autocomplete="current-password" required;
            }
            button.primary { "Log in" }
            p.small { "An administrator makes accounts with " code { "psqa users add" } "." }
        }
    };
    frame::bare_page("Log in", content).into_response()
}

pub async fn log_in(
    State(console): State<Arc<ConsoleState>>,
    ConnectInfo(address): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Form(given): Form<Credentials>,
) -> Response {
    if is_from_another_site(&headers) {
        return refuse_login(Problem::forbidden("The form came from another site."));
    }

    let _turn = console.password_checks.acquire().await;
    let check = {
        let console = console.clone();
        spawn_blocking(move || check_password(&console, &given.name, &given.password, address))
    };
    match check.await {
        Ok(Ok(user)) => {
            console.attempts.forget(&user);
            let cookie = console.logins.start(&user, clock::now());
            redirect_with_cookie(&console, "/", Some(&cookie))
        }
        Ok(Err(problem)) => refuse_login(problem),
        Err(_panic) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

fn refuse_login(problem: Problem) -> Response {
    (problem.status, login_page(Some(&problem.why))).into_response()
}

/// The account, if the password is right and there have not been too many wrong ones.
fn check_password(
    console: &ConsoleState,
    name: &str,
    password: &str,
    address: SocketAddr,
) -> Result<User, Problem> {
    let store = &console.app.store;
    let account = users::user(store, name)?;
    let password_hash = account.map(|user| user.password_hash).unwrap_or_default();

    let attempts = &console.attempts;
    if !attempts.may_try(name, &password_hash, address.ip(), clock::now()) {
        let minutes = LOCK_OUT.num_minutes();
        let why = format!("Too many failed attempts. Try again in {minutes} minutes.");
        return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, why));
    }

    let Some(user) = users::log_in(store, name, password)? else {
        // The name is not logged, since people type their password there by mistake.
        warn!("a login from {} failed", address.ip());
        return Err(Problem::unauthorized("The name or the password is wrong."));
    };
    Ok(user)
}

/// With None, the browser deletes its cookie.
fn redirect_with_cookie(console: &ConsoleState, path: &str, value: Option<&str>) -> Response {
    let secure = if console.has_tls { "; Secure" } else { "" };
    let expiry = if value.is_none() { "; Max-Age=0" } else { "" };
    let value = value.unwrap_or_default();
    let cookie = format!("{COOKIE}={value}; Path=/; HttpOnly; SameSite=Strict{secure}{expiry}");
    ([(header::SET_COOKIE, cookie)], Redirect::to(path)).into_response()
}

pub fn log_out(visit: &Visit) -> Answer {
    if let Some(login) = &visit.login {
        visit.console.logins.end(login.key);
    }
    Ok(redirect_with_cookie(&visit.console, "/login", None))
}

pub fn page(visit: &Visit) -> Answer {
    let fewest_chars = PASSWORD_CHARS.start();
    let fields = html! {
        label {
            "Current password"
            input name="current" type="password" autocomplete="current-password" required;
        }
        label {
            "New password"
            input name="new" type="password" autocomplete="new-password"
                minlength=(fewest_chars) required;
        }
        label {
            "New password again"
            input name="again" type="password" autocomplete="new-password" required;
        }
        button.primary { "Change password" }
    };
    let content = html! {
        h1 { "Your account" }
        p {
            "A password takes at least " (fewest_chars) " characters. Changing it ends all your \
             logins and any API token, so you will log in again."
        }
        (frame::form(visit, "/account", fields))
    };
    frame::page(visit, "/account", "Your account", content)
}

pub fn change_password(visit: &Visit) -> Answer {
    match set_new_password(visit) {
        Ok(()) => log_out(visit),
        Err(problem) => visit.then_show("/account", Err(problem)),
    }
}

fn set_new_password(visit: &Visit) -> Result<(), Problem> {
    let new = visit.form.as_typed("new");
    if new != visit.form.as_typed("again") {
        return Err(Problem::bad_request("the two new passwords differ"));
    }

    let current = visit.form.as_typed("current");
    let user = check_password(&visit.console, &visit.user.name, current, visit.address)?;
    visit.run(ChangeUser {
        name: user.name,
        action: UserAction::SetPassword(new.into()),
        by: visit.by(),
    })
}

/// Logs in someone who has just proved who they are, and leads them to `path`.
pub fn start_login(console: &ConsoleState, user: &User, path: &str) -> Response {
    let cookie = console.logins.start(user, clock::now());
    redirect_with_cookie(console, path, Some(&cookie))
}
