//! Finding out who a request is from, by its cookie or its token.

use axum::http::{HeaderMap, header};
use chrono::TimeDelta;

use super::headers::header_values;
use super::logins::{Activity, COOKIE};
use super::problem::Problem;
use super::state::ConsoleState;
use super::visit::CurrentLogin;
use crate::app::admin::users;
use crate::domain::digest::Digest;
use crate::store::format::User;
use crate::system::clock;
use crate::system::settings::Settings;

/// Who a request is from.
pub struct Caller {
    pub user: User,
    /// None for a token's bearer.
    pub login: Option<CurrentLogin>,
}

pub fn caller_by_token(console: &ConsoleState, headers: &HeaderMap) -> Result<Caller, Problem> {
    if let Some(token) = bearer_token(headers)
        && let Some(user) = users::bearer_of(&console.app.store, token)?
    {
        return Ok(Caller { user, login: None });
    }
    Err(Problem::unauthorized(
        "send an account's API token as a bearer",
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

pub fn caller_by_cookie(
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
