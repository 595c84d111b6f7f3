//! The page behind the one-time link, on which the first admin chooses a name and a password.

use std::sync::Arc;

use axum::Form;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use maud::html;
use serde::Deserialize;
use tokio::task::spawn_blocking;

use super::account::start_login;
use crate::app::admin::first_admin::{accept, check_invitation};
use crate::app::admin::users::PASSWORD_CHARS;
use crate::qa::verdict::sentence;
use crate::store::format::User;
use crate::system::clock;
use crate::web::frame;
use crate::web::headers::is_from_another_site;
use crate::web::problem::Problem;
use crate::web::route::{Route, open_get, open_post};
use crate::web::state::ConsoleState;

const PATH: &str = "/first-admin";
const CHECKLIST: &str = "/setup";

pub fn routes() -> Vec<Route> {
    vec![open_get(PATH, form), open_post(PATH, make_account)]
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Given {
    token: String,
    name: String,
    password: String,
    password_again: String,
}

async fn form(State(console): State<Arc<ConsoleState>>, Query(given): Query<Given>) -> Response {
    match check_token(&console, &given) {
        Ok(()) => page(&given, None),
        Err(problem) => frame::problem_page(problem),
    }
}

async fn make_account(
    State(console): State<Arc<ConsoleState>>,
    headers: HeaderMap,
    Form(given): Form<Given>,
) -> Response {
    if is_from_another_site(&headers) {
        return frame::problem_page(Problem::forbidden("the form came from another site"));
    }
    if let Err(problem) = check_token(&console, &given) {
        return frame::problem_page(problem);
    }

    let _turn = console.password_checks.acquire().await;
    let adding = {
        let (console, given) = (console.clone(), given.clone());
        spawn_blocking(move || add_admin(&console, &given))
    };
    match adding.await {
        Ok(Ok(admin)) => start_login(&console, &admin, CHECKLIST),
        Ok(Err(problem)) => (problem.status, page(&given, Some(&problem.why))).into_response(),
        Err(_panic) => frame::problem_page(Problem::internal("the program failed")),
    }
}

fn check_token(console: &ConsoleState, given: &Given) -> Result<(), Problem> {
    check_invitation(&console.app, given.token.trim())
        .map_err(|error| Problem::forbidden(Problem::from(error).why))
}

fn add_admin(console: &ConsoleState, given: &Given) -> Result<User, Problem> {
    if given.password != given.password_again {
        return Err(Problem::bad_request("the two passwords differ"));
    }
    let (token, name) = (given.token.trim(), given.name.trim());
    Ok(accept(
        &console.app,
        token,
        name,
        &given.password,
        clock::now(),
    )?)
}

fn page(given: &Given, refusal: Option<&str>) -> Response {
    let fewest_chars = PASSWORD_CHARS.start();
    let content = html! {
        form.login method="post" action=(PATH) {
            h1 { "Welcome to psqa" }
            p { "Make the first account. It is an admin's, and can add everyone else." }
            @if let Some(why) = refusal { p.message.refusal role="alert" { (sentence(why)) } }
            input type="hidden" name="token" value=(given.token);
            label {
                "Your name"
                input name="name" value=(given.name) autocomplete="username" autofocus required;
                span.hint { "You log in with it, and it signs what you do." }
            }
            label {
                "Password"
                input name="password" type="password" autocomplete="new-password"
                    minlength=(fewest_chars) required;
                span.hint { "At least " (fewest_chars) " characters." }
            }
            label {
                "Password again"
                input name="password_again" type="password" autocomplete="new-password" required;
            }
            button.primary { "Make the account" }
        }
    };
    frame::bare_page("The first admin", content).into_response()
}
