//! Every request for patient data passes here: who it is, their role, and for a change the form's token.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{ConnectInfo, Multipart, Path, Query, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Form, Json, RequestExt};
use maud::html;
use serde::de::{DeserializeOwned, IntoDeserializer, value};
use tracing::error;

use super::logins::Message;
use super::{App, frame};
use crate::app::{Op, OpError};
use crate::domain::digest::Digest;
use crate::domain::time::Moment;
use crate::formats::report::plot::DrawError;
use crate::store::{Role, User};
use crate::system::clock;

pub const COOKIE: &str = "psqa_login";
pub const FORM_TOKEN: &str = "form_token";

pub struct Visit {
    pub app: Arc<App>,
    pub user: User,
    pub address: SocketAddr,
    /// The login's key and its token for forms; none for the API.
    pub login: Option<(Digest, String)>,
    /// The `{id}` of the route.
    pub id: String,
    /// The query, or the form.
    pub fields: Vec<(String, String)>,
    pub file: Vec<u8>,
    pub now: Moment,
}

#[derive(Debug)]
pub struct Problem(pub StatusCode, pub String);

pub type Answer = Result<Response, Problem>;
type Handler = fn(&Visit) -> Answer;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Page,
    Refresh,
    Action,
    Api,
}

impl From<OpError> for Problem {
    fn from(error: OpError) -> Self {
        match error {
            OpError::Refused(why) => Self(StatusCode::BAD_REQUEST, why),
            OpError::Unknown(what) => Self(StatusCode::NOT_FOUND, what),
            OpError::Store(error) => {
                error!("the console cannot use the store: {error}");
                Self(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
            }
        }
    }
}

impl From<DrawError> for Problem {
    fn from(error: DrawError) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
    }
}

impl From<String> for Problem {
    fn from(why: String) -> Self {
        Self(StatusCode::BAD_REQUEST, why)
    }
}

impl Visit {
    pub fn run<O: Op>(&self, op: O) -> Result<O::Reply, Problem> {
        Ok(op.run(&self.app.ops, self.now)?)
    }

    pub fn may_act(&self) -> bool {
        self.user.role >= Role::Physicist
    }

    pub fn by(&self) -> String {
        self.user.name.clone()
    }

    /// As typed; empty if absent.
    pub fn raw(&self, name: &str) -> &str {
        self.fields
            .iter()
            .find(|(own, _)| own == name)
            .map_or("", |(_, value)| value)
    }

    pub fn field(&self, name: &str) -> String {
        self.raw(name).trim().into()
    }

    pub fn filled(&self, name: &str) -> Option<String> {
        Some(self.field(name)).filter(|value| !value.is_empty())
    }

    pub fn choice<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Problem> {
        let chosen = self.filled(name).map(|value| {
            T::deserialize(IntoDeserializer::<value::Error>::into_deserializer(value))
        });
        Ok(chosen
            .transpose()
            .map_err(|error| format!("{name}: {error}"))?)
    }

    /// Goes on to `path`, which then says how it went; reloading it repeats nothing.
    pub fn then_show(&self, path: &str, outcome: Result<Vec<String>, Problem>) -> Answer {
        let message = match outcome {
            Ok(lines) => Message {
                text: lines.join("\n"),
                is_refusal: false,
            },
            Err(Problem(status, why)) if status.is_client_error() => Message {
                text: format!("Not done: {why}"),
                is_refusal: true,
            },
            Err(failure) => return Err(failure),
        };
        self.login.iter().for_each(|(key, _)| {
            _ = self.app.logins.update(*key, |login| {
                login.message = Some(message.clone()).filter(|message| !message.text.is_empty())
            })
        });
        Ok(Redirect::to(path).into_response())
    }
}

pub fn page(role: Role, handler: Handler) -> MethodRouter<Arc<App>> {
    get(move |State(app), request| answer(app, request, Kind::Page, role, handler))
}

pub fn refresh(role: Role, handler: Handler) -> MethodRouter<Arc<App>> {
    get(move |State(app), request| answer(app, request, Kind::Refresh, role, handler))
}

pub fn action(role: Role, handler: Handler) -> MethodRouter<Arc<App>> {
    post(move |State(app), request| answer(app, request, Kind::Action, role, handler))
}

pub fn api(role: Role, handler: Handler) -> MethodRouter<Arc<App>> {
    get(move |State(app), request| answer(app, request, Kind::Api, role, handler))
}

pub fn no_such_page() -> Problem {
    Problem(StatusCode::NOT_FOUND, "there is no such page".into())
}

pub async fn not_found() -> Response {
    problem_page(no_such_page())
}

pub fn problem_page(Problem(status, why): Problem) -> Response {
    let title = status.canonical_reason().unwrap_or("Error");
    (status, frame::bare(title, html! { h1 { (title) } p.message.refusal { (crate::qa::verdict::sentence(&why)) } p { a href="/" { "Back to the worklist" } } })).into_response()
}

async fn answer(
    app: Arc<App>,
    request: Request,
    kind: Kind,
    role: Role,
    handler: Handler,
) -> Response {
    let outcome = match admit(app, request, kind, role).await {
        Ok(visit) => tokio::task::spawn_blocking(move || handler(&visit))
            .await
            .unwrap_or(Err(Problem(
                StatusCode::INTERNAL_SERVER_ERROR,
                "the program failed; please report it".into(),
            ))),
        Err(problem) => Err(problem),
    };
    outcome.unwrap_or_else(|problem| match (kind, problem) {
        (Kind::Api, Problem(status, why)) => (
            status,
            [(header::WWW_AUTHENTICATE, "Bearer")],
            Json(serde_json::json!({"error": why})),
        )
            .into_response(),
        (Kind::Page, Problem(StatusCode::UNAUTHORIZED, _)) => {
            Redirect::to("/login").into_response()
        }
        (_, problem) => problem_page(problem),
    })
}

fn text_of(headers: &HeaderMap, name: impl header::AsHeaderName) -> impl Iterator<Item = &str> {
    headers
        .get_all(name)
        .into_iter()
        .filter_map(|value| value.to_str().ok())
}

/// Browsers say where a request comes from; other clients hold no victim's cookie.
pub fn is_from_another_site(headers: &HeaderMap) -> bool {
    match text_of(headers, "sec-fetch-site").next() {
        Some(site) => site != "same-origin",
        None => text_of(headers, header::ORIGIN).any(|origin| {
            origin.split_once("://").map(|(_, host)| host) != text_of(headers, header::HOST).next()
        }),
    }
}

fn identify(
    app: &App,
    headers: &HeaderMap,
    kind: Kind,
    now: Moment,
) -> Result<(User, Option<(Digest, String)>), Problem> {
    if kind == Kind::Api {
        let token = text_of(headers, header::AUTHORIZATION)
            .filter_map(|value| value.split_once(' '))
            .find(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let user = token
            .map(|(_, token)| app.ops.bearer_of(token.trim()))
            .transpose()?
            .flatten();
        return Ok((
            user.ok_or(Problem(
                StatusCode::UNAUTHORIZED,
                "send a token from `psqa users token` as a bearer".into(),
            ))?,
            None,
        ));
    }
    let idle = chrono::TimeDelta::minutes(
        app.ops
            .settings()
            .web
            .as_ref()
            .map_or(0, |web| web.idle_minutes.get().into()),
    );
    let cookies = text_of(headers, header::COOKIE)
        .flat_map(|line| line.split(';'))
        .filter_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('='));
    for key in cookies.map(|cookie| Digest::of(cookie.as_bytes())) {
        // The account is read each time, so that removing it or changing its password counts at once.
        if let Some(login) = app.logins.find(key, idle, kind != Kind::Refresh, now)
            && let Some(user) = app
                .ops
                .user(&login.name)?
                .filter(|user| user.password_hash == login.password_hash)
        {
            return Ok((user, Some((key, login.form_token))));
        }
    }
    Err(Problem(
        StatusCode::UNAUTHORIZED,
        "you are not logged in, so nothing was done. Log in and try again".into(),
    ))
}

/// The body is read only once the role is known to allow it.
async fn admit(
    app: Arc<App>,
    mut request: Request,
    kind: Kind,
    role: Role,
) -> Result<Visit, Problem> {
    let (user, login) = identify(&app, request.headers(), kind, clock::now())?;
    let forbidden = |why: &str| Problem(StatusCode::FORBIDDEN, why.into());
    if user.role < role {
        return Err(forbidden(&format!(
            "this takes the role {}, and yours is {}",
            role.as_str(),
            user.role.as_str()
        )));
    } else if kind == Kind::Action && is_from_another_site(request.headers()) {
        return Err(forbidden("the form came from another site"));
    }
    let ConnectInfo(address) = request
        .extract_parts()
        .await
        .map_err(|_| "the connection has no address".to_string())?;
    let id = request
        .extract_parts::<Path<String>>()
        .await
        .map(|Path(id)| id)
        .unwrap_or_default();
    if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(Problem(StatusCode::NOT_FOUND, "that is not an id".into()));
    }
    let (fields, file) = match kind {
        Kind::Action => read_form(request).await?,
        _ => (
            Query::try_from_uri(request.uri())
                .map_err(|error| error.body_text())?
                .0,
            Vec::new(),
        ),
    };
    let visit = Visit {
        app,
        user,
        address,
        login,
        id,
        fields,
        file,
        now: clock::now(),
    };
    // Compared as hashes, so that the time taken says nothing of the token.
    let has_token = visit.login.as_ref().is_some_and(|(_, token)| {
        Digest::of(token.as_bytes()) == Digest::of(visit.raw(FORM_TOKEN).as_bytes())
    });
    if kind == Kind::Action && !has_token {
        Err(forbidden(
            "the form is not from this login. Open the page again",
        ))
    } else {
        Ok(visit)
    }
}

async fn read_form(request: Request) -> Result<(Vec<(String, String)>, Vec<u8>), Problem> {
    if !text_of(request.headers(), header::CONTENT_TYPE)
        .any(|kind| kind.starts_with("multipart/form-data"))
    {
        let Form(fields) = request
            .extract::<Form<_>, _>()
            .await
            .map_err(|error| Problem(error.status(), error.body_text()))?;
        return Ok((fields, Vec::new()));
    }
    let unreadable = |error: axum::extract::multipart::MultipartError| {
        Problem(
            error.status(),
            format!(
                "the upload is cut off or over {} MiB",
                super::MAX_UPLOAD_BYTES >> 20
            ),
        )
    };
    let mut parts = request
        .extract::<Multipart, _>()
        .await
        .map_err(|error| error.body_text())?;
    let (mut fields, mut file) = (Vec::new(), Vec::new());
    while let Some(part) = parts.next_field().await.map_err(unreadable)? {
        match part.name().unwrap_or_default().to_string() {
            name if name == "file" => file = part.bytes().await.map_err(unreadable)?.into(),
            name => fields.push((name, part.text().await.map_err(unreadable)?)),
        }
    }
    Ok((fields, file))
}
