//! Every route, with who may use it. The router is built from this table.

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::handler::Handler as AxumHandler;
use axum::http::Method;
use axum::middleware::map_response;
use axum::routing::{MethodRouter, get, post};

use super::form::MAX_UPLOAD_BYTES;
use super::gate::{Gate, Handler, Kind};
use super::headers::with_safe_headers;
use super::pages::{account, admin, model, models, plan, plan_actions, results, upload, worklist};
use super::problem::Problem;
use super::state::ConsoleState;
use super::{api, assets, frame, monitoring};
use crate::store::format::Role::{self, Admin, Physicist, Viewer};

const MAX_FORM_BYTES: usize = 256 << 10;

/// Who may use a route. A role admits the roles above it too.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Anyone, so it shows no patient data.
    Open,
    /// Someone who has logged in to the console.
    Login(Role),
    /// The bearer of an API token.
    Token(Role),
}

/// One method on one path.
pub struct Route {
    pub path: &'static str,
    pub method: Method,
    pub access: Access,
    service: MethodRouter<Arc<ConsoleState>>,
}

/// Every route of the console and the API.
pub fn route_table() -> Vec<Route> {
    vec![
        // Without a login
        open_get("/login", account::login_form),
        open_post("/login", account::log_in),
        open_get("/healthz", monitoring::health),
        open_get("/metrics", monitoring::metrics),
        open_get("/console.css", assets::style),
        open_get("/console.js", assets::script),
        // Reading, and one's own account
        page("/", Viewer, worklist::page),
        refresh("/worklist/rows", Viewer, worklist::rows),
        page("/plans/{id}", Viewer, plan::page),
        page("/plans/{id}/report.pdf", Viewer, plan::pdf),
        page("/plans/{id}/qa-report.pdf", Viewer, results::pdf),
        page("/models", Viewer, models::page),
        page("/models/{id}", Viewer, model::page),
        page("/models/{id}/commissioning", Viewer, model::commissioning),
        page("/models/{id}/check", Viewer, model::check),
        page("/account", Viewer, account::page),
        action("/account", Viewer, account::change_password),
        action("/logout", Viewer, account::log_out),
        // A physicist's work
        action("/plans/{id}/measure", Physicist, results::measure),
        action("/plans/{id}/void", Physicist, results::void),
        action("/plans/{id}/review", Physicist, plan_actions::review),
        action("/plans/{id}/resend", Physicist, plan_actions::resend),
        action("/plans/{id}/reassess", Physicist, plan_actions::reassess),
        action("/models/{id}/state", Physicist, model::change_state),
        action("/qa/event", Physicist, models::event),
        action("/qa/acknowledge", Physicist, models::acknowledge),
        page("/upload", Physicist, upload::page),
        action("/upload", Physicist, upload::hold).with_room_for_a_file(),
        action("/upload/import", Physicist, upload::import),
        page("/upload/problems.csv", Physicist, upload::problems),
        // Running the node
        page("/admin", Admin, admin::page),
        page("/admin/audit", Admin, admin::audit),
        action("/admin/echo", Admin, admin::echo),
        // The API, which only reads
        api("/api/plans", Viewer, api::plans),
        api("/api/plans/{id}", Viewer, api::plan),
        api("/api/plans/{id}/report.pdf", Viewer, plan::pdf),
        api("/api/models", Viewer, api::models),
        api("/api/models/{id}", Viewer, api::model),
        api("/api/qa", Viewer, api::qa),
        api("/api/node", Admin, api::node),
        api("/api/audit", Admin, api::audit),
    ]
}

pub(super) fn router() -> Router<Arc<ConsoleState>> {
    let mut router = Router::new();
    for route in route_table() {
        router = router.route(route.path, route.service);
    }

    // Under /api, an unknown path too asks for a token and answers in JSON.
    let unknown_in_api = api("/api", Viewer, |_| Err(Problem::no_such_page()));
    router
        .nest(
            unknown_in_api.path,
            Router::new().fallback(unknown_in_api.service),
        )
        .fallback(async || frame::problem_page(Problem::no_such_page()))
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
        .layer(map_response(with_safe_headers))
}

impl Route {
    fn with_room_for_a_file(mut self) -> Self {
        self.service = self.service.layer(DefaultBodyLimit::max(MAX_UPLOAD_BYTES));
        self
    }
}

fn open_get<T: 'static>(
    path: &'static str,
    handler: impl AxumHandler<T, Arc<ConsoleState>>,
) -> Route {
    Route {
        path,
        method: Method::GET,
        access: Access::Open,
        service: get(handler),
    }
}

fn open_post<T: 'static>(
    path: &'static str,
    handler: impl AxumHandler<T, Arc<ConsoleState>>,
) -> Route {
    Route {
        path,
        method: Method::POST,
        access: Access::Open,
        service: post(handler),
    }
}

fn page(path: &'static str, role: Role, handler: Handler) -> Route {
    guarded(Kind::Page, path, role, handler)
}

fn refresh(path: &'static str, role: Role, handler: Handler) -> Route {
    guarded(Kind::Refresh, path, role, handler)
}

fn action(path: &'static str, role: Role, handler: Handler) -> Route {
    guarded(Kind::Action, path, role, handler)
}

fn api(path: &'static str, role: Role, handler: Handler) -> Route {
    guarded(Kind::Api, path, role, handler)
}

fn guarded(kind: Kind, path: &'static str, role: Role, handler: Handler) -> Route {
    let gate = Gate {
        kind,
        role,
        handler,
    };
    let answer = move |State(state), request| gate.answer(state, request);

    let (method, service) = match kind {
        Kind::Action => (Method::POST, post(answer)),
        Kind::Page | Kind::Refresh | Kind::Api => (Method::GET, get(answer)),
    };
    let access = match kind {
        Kind::Api => Access::Token(role),
        Kind::Page | Kind::Refresh | Kind::Action => Access::Login(role),
    };
    Route {
        path,
        method,
        access,
        service,
    }
}
