//! Logging in and out, and changing one's password.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Form;
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use serde::Deserialize;
use tracing::warn;

use crate::app::users::{ChangeUser, PASSWORD_CHARS, UserAction};
use crate::store::User;
use crate::system::clock;
use crate::web::logins::LOCK_OUT;
use crate::web::visit::{Answer, COOKIE, Problem, Visit, is_from_another_site};
use crate::web::{App, frame};

#[derive(Deserialize)]
pub struct Credentials {
    name: String,
    password: String,
}

fn login_page(refusal: Option<&str>) -> Response {
    let content = html! {
        form.login method="post" action="/login" {
            h1 { "Log in" }
            @if let Some(why) = refusal { p.message.refusal role="alert" { (why) } }
            label { "Name" input name="name" autocomplete="username" autofocus required; }
            label { "Password" input name="password" type="password" autocomplete="current-password" required; }
            button.primary { "Log in" }
            p.small { "An administrator makes accounts with " code { "psqa users add" } "." }
        }
    };
    frame::bare("Log in", content).into_response()
}

pub async fn login_form() -> Response {
    login_page(None)
}

fn check_password(
    app: &App,
    name: &str,
    password: &str,
    address: SocketAddr,
) -> Result<User, Problem> {
    let password_hash = app
        .ops
        .user(name)?
        .map(|user| user.password_hash)
        .unwrap_or_default();
    if !app
        .logins
        .may_try(name, &password_hash, address.ip(), clock::now())
    {
        return Err(Problem(
            StatusCode::TOO_MANY_REQUESTS,
            format!(
                "Too many failed attempts. Try again in {} minutes.",
                LOCK_OUT.num_minutes()
            ),
        ));
    }
    app.ops.log_in(name, password)?.ok_or_else(|| {
        // Not the name: people type their password there by mistake.
        warn!("a login from {} failed", address.ip());
        Problem(
            StatusCode::UNAUTHORIZED,
            "The name or the password is wrong.".into(),
        )
    })
}

fn with_cookie(app: &App, value: &str, response: impl IntoResponse) -> Response {
    let (secure, expiry) = (
        if app.has_tls { "; Secure" } else { "" },
        if value.is_empty() { "; Max-Age=0" } else { "" },
    );
    (
        [(
            header::SET_COOKIE,
            format!("{COOKIE}={value}; Path=/; HttpOnly; SameSite=Strict{secure}{expiry}"),
        )],
        response,
    )
        .into_response()
}

pub async fn log_in(
    State(app): State<Arc<App>>,
    ConnectInfo(address): ConnectInfo<SocketAddr>,
    headers: HeaderMap,
    Form(given): Form<Credentials>,
) -> Response {
    if is_from_another_site(&headers) {
        return (
            StatusCode::FORBIDDEN,
            login_page(Some("The form came from another site.")),
        )
            .into_response();
    }
    let (_turn, checker) = (app.logins.hashing.acquire().await, app.clone());
    match tokio::task::spawn_blocking(move || {
        check_password(&checker, &given.name, &given.password, address)
    })
    .await
    {
        Ok(Ok(user)) => with_cookie(
            &app,
            &app.logins.start(&user, clock::now()),
            Redirect::to("/"),
        ),
        Ok(Err(Problem(status, why))) => (status, login_page(Some(&why))).into_response(),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

pub fn log_out(visit: &Visit) -> Answer {
    visit
        .login
        .iter()
        .for_each(|(key, _)| visit.app.logins.end(*key));
    Ok(with_cookie(&visit.app, "", Redirect::to("/login")))
}

pub fn page(visit: &Visit) -> Answer {
    let fields = html! {
        label { "Current password" input name="current" type="password" autocomplete="current-password" required; }
        label { "New password" input name="new" type="password" autocomplete="new-password" minlength=(PASSWORD_CHARS.start()) required; }
        label { "New password again" input name="again" type="password" autocomplete="new-password" required; }
        button.primary { "Change password" }
    };
    let content = html! {
        h1 { "Your account" }
        p { "A password takes at least " (PASSWORD_CHARS.start()) " characters. Changing it ends all your logins and any API token, so you will log in again." }
        (visit.form("/account", fields))
    };
    visit.show("/account", "Your account", content)
}

pub fn change_password(visit: &Visit) -> Answer {
    if visit.raw("new") != visit.raw("again") {
        return visit.then_show(
            "/account",
            Err("the two new passwords differ".to_string().into()),
        );
    }
    let changed = check_password(
        &visit.app,
        &visit.user.name,
        visit.raw("current"),
        visit.address,
    )
    .and_then(|user| {
        visit.run(ChangeUser {
            name: user.name,
            action: UserAction::SetPassword(visit.raw("new").into()),
            by: visit.by(),
        })
    });
    changed.map_or_else(
        |problem| visit.then_show("/account", Err(problem)),
        |()| log_out(visit),
    )
}
