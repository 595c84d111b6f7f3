//! Logging in and out, and changing one's password.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{ConnectInfo, Request, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use tokio::task::spawn_blocking;
use tracing::warn;

use crate::app::admin::audit_log::{note_lock_out, note_login};
use crate::app::admin::users::{self, ChangeUser, PASSWORD_CHARS, UserAction};
use crate::domain::digest::Digest;
use crate::store::format::Role::Viewer;
use crate::store::format::User;
use crate::system::clock;
use crate::web::attempts::LOCK_OUT;
use crate::web::caller::caller_by_cookie;
use crate::web::form::Form;
use crate::web::frame;
use crate::web::headers::is_from_another_site;
use crate::web::login_page::{Errand, login_page};
use crate::web::logins::{Activity, COOKIE, Message, MessageKind};
use crate::web::problem::{Answer, Problem};
use crate::web::route::{self, Route, action, open_get, open_post};
use crate::web::state::ConsoleState;
use crate::web::visit::Visit;

/// In the query of the login page, after a change of password.
const CHANGED: &str = "changed";

pub fn routes() -> Vec<Route> {
    vec![
        open_get("/login", login_form),
        open_post("/login", log_in),
        route::page("/account", Viewer, page),
        action("/account", Viewer, change_password),
        open_post("/logout", log_out),
    ]
}

async fn login_form(
    State(console): State<Arc<ConsoleState>>,
    headers: HeaderMap,
    uri: Uri,
) -> Response {
    let query = Form::from_query(&uri).unwrap_or_default();
    // A link must not be able to fill in somebody's form.
    let errand = Errand {
        typed: None,
        ..Errand::carried_by(&query)
    };
    if caller_by_cookie(&console, &headers, Activity::ByPerson).is_ok() {
        return Redirect::to(&errand.page).into_response();
    }
    let message = html! {
        @if query.optional(CHANGED).is_some() {
            p.message role="alert" { "Your password is changed. Log in with the new one." }
        }
    };
    login_page("", &errand, message)
}

async fn log_in(
    State(console): State<Arc<ConsoleState>>,
    ConnectInfo(address): ConnectInfo<SocketAddr>,
    request: Request,
) -> Response {
    if is_from_another_site(request.headers()) {
        return frame::problem_page(Problem::forbidden("the form came from another site"));
    }
    let form = Form::from_stranger(request).await;

    let _turn = console.password_checks.acquire().await;
    let console = console.clone();
    let answer = spawn_blocking(move || answer_login(&console, &form, address)).await;
    answer.unwrap_or_else(|_panic| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

fn answer_login(console: &ConsoleState, form: &Form, address: SocketAddr) -> Response {
    let (name, password) = (form.as_typed("name"), form.as_typed("password"));
    let errand = Errand::carried_by(form);
    let user = match check_password(console, name, password, address) {
        Ok(user) => user,
        Err(problem) => {
            let message = html! { p.message.refusal role="alert" { (problem.why) } };
            return (problem.status, login_page(name, &errand, message)).into_response();
        }
    };

    console.attempts.forget(&user);
    note_login(&console.app, &user, address.ip(), clock::now());
    let cookie = console.logins.start(&user, clock::now());
    if let Some(typed) = errand.typed {
        console
            .logins
            .update(Digest::of(cookie.as_bytes()), |login| {
                login.typed = Some(Arc::new(typed));
                login.message = Some(Message {
                    text: "Not done: your login had ended. Look at the form, and send it again."
                        .into(),
                    kind: MessageKind::Refusal,
                });
            });
    }
    redirect_with_cookie(console, &errand.page, Some(&cookie))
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
        note_lock_out(&console.app, name, address.ip(), clock::now());
        let minutes = LOCK_OUT.num_minutes();
        let why = format!("Too many failed attempts. Try again in {minutes} minutes.");
        return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, why));
    }

    let Some(user) = users::log_in(store, name, password)? else {
        // The name is not logged, since people type their password there by mistake.
        warn!("a login from {} failed", address.ip());
        if attempts.is_locked_out(name, &password_hash, address.ip()) {
            note_lock_out(&console.app, name, address.ip(), clock::now());
        }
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

/// It takes no form token, so that it also works from a page of an earlier login.
async fn log_out(State(console): State<Arc<ConsoleState>>, headers: HeaderMap) -> Response {
    if is_from_another_site(&headers) {
        return frame::problem_page(Problem::forbidden("the form came from another site"));
    }
    if let Ok(caller) = caller_by_cookie(&console, &headers, Activity::Automatic)
        && let Some(login) = caller.login
    {
        console.logins.end(login.key);
    }
    redirect_with_cookie(&console, "/login", None)
}

fn page(visit: &Visit) -> Answer {
    let fewest_chars = PASSWORD_CHARS.start();
    let fields = html! {
        label {
            "Current password"
            input name="password" type="password" autocomplete="current-password" required;
        }
        label {
            "New password"
            input name="new_password" type="password" autocomplete="new-password"
                minlength=(fewest_chars) required;
        }
        label {
            "New password again"
            input name="password_again" type="password" autocomplete="new-password" required;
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

fn change_password(visit: &Visit) -> Answer {
    match set_new_password(visit) {
        Ok(()) => Ok(redirect_with_cookie(
            &visit.console,
            &format!("/login?{CHANGED}=1"),
            None,
        )),
        Err(problem) => visit.then_show("/account", Err(problem)),
    }
}

fn set_new_password(visit: &Visit) -> Result<(), Problem> {
    let new = visit.form.as_typed("new_password");
    if new != visit.form.as_typed("password_again") {
        return Err(Problem::bad_request("the two new passwords differ"));
    }

    let current = visit.form.as_typed("password");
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
