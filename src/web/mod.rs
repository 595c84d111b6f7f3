//! The console and the JSON API, over the same `ops` as the command line. This table says who may do what.

mod api;
mod frame;
mod logins;
mod monitoring;
mod pages;
mod server;
mod visit;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderValue, header};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::get;

use crate::app::Ops;
use crate::formats::report::html;
use crate::store::Role::{Admin, Physicist, Viewer};
use logins::Logins;
use pages::{account, admin, models, plan, plan_actions, upload, worklist};
pub use server::Console;
use visit::{action, api, page};

const MAX_UPLOAD_BYTES: usize = 32 << 20;
const MAX_FORM_BYTES: usize = 256 << 10;
/// Nothing is loaded from elsewhere, and no text can become a script.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

struct App {
    ops: Arc<Ops>,
    logins: Logins,
    has_tls: bool,
}

fn routes() -> Router<Arc<App>> {
    let style = format!("{}{}", html::STYLE, include_str!("assets/console.css"));
    Router::new()
        .route("/login", get(account::login_form).post(account::log_in))
        .route("/healthz", get(monitoring::health))
        .route("/metrics", get(monitoring::metrics))
        .route(
            "/console.css",
            get(([(header::CONTENT_TYPE, "text/css; charset=utf-8")], style)),
        )
        .route(
            "/console.js",
            get((
                [(header::CONTENT_TYPE, "text/javascript; charset=utf-8")],
                include_str!("assets/console.js"),
            )),
        )
        .route("/", page(Viewer, worklist::page))
        .route("/worklist/rows", visit::refresh(Viewer, worklist::rows))
        .route("/plans/{id}", page(Viewer, plan::page))
        .route("/plans/{id}/report.pdf", page(Viewer, plan::pdf))
        .route("/models", page(Viewer, models::overview))
        .route("/models/{id}", page(Viewer, models::page))
        .route(
            "/models/{id}/commissioning",
            page(Viewer, models::commissioning),
        )
        .route("/models/{id}/check", page(Viewer, models::check))
        .route(
            "/account",
            page(Viewer, account::page).merge(action(Viewer, account::change_password)),
        )
        .route("/logout", action(Viewer, account::log_out))
        .route(
            "/plans/{id}/measure",
            action(Physicist, plan_actions::measure),
        )
        .route("/plans/{id}/void", action(Physicist, plan_actions::void))
        .route(
            "/plans/{id}/review",
            action(Physicist, plan_actions::review),
        )
        .route(
            "/plans/{id}/resend",
            action(Physicist, plan_actions::resend),
        )
        .route(
            "/plans/{id}/reassess",
            action(Physicist, plan_actions::reassess),
        )
        .route(
            "/models/{id}/state",
            action(Physicist, models::change_state),
        )
        .route("/qa/event", action(Physicist, models::event))
        .route("/qa/acknowledge", action(Physicist, models::acknowledge))
        .route(
            "/upload",
            page(Physicist, upload::page).merge(
                action(Physicist, upload::hold).layer(DefaultBodyLimit::max(MAX_UPLOAD_BYTES)),
            ),
        )
        .route("/upload/import", action(Physicist, upload::import))
        .route("/upload/problems.csv", page(Physicist, upload::problems))
        .route("/admin", page(Admin, admin::page))
        .route("/admin/audit", page(Admin, admin::audit))
        .route("/admin/echo", action(Admin, admin::echo))
        .route("/api/plans", api(Viewer, api::plans))
        .route("/api/plans/{id}", api(Viewer, api::plan))
        .route("/api/plans/{id}/report.pdf", api(Viewer, plan::pdf))
        .route("/api/models", api(Viewer, api::models))
        .route("/api/models/{id}", api(Viewer, api::model))
        .route("/api/qa", api(Viewer, api::qa))
        .route("/api/node", api(Admin, api::node))
        .route("/api/audit", api(Admin, api::audit))
        .nest(
            "/api",
            Router::new().fallback(api(Viewer, |_| Err(visit::no_such_page()))),
        )
        .fallback(visit::not_found)
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
        .layer(map_response(with_safe_headers))
}

async fn with_safe_headers(mut response: Response) -> Response {
    let is_pdf = response
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|kind| kind == "application/pdf");
    for (name, value) in [
        // A browser's own PDF viewer does not start under the full policy.
        (
            header::CONTENT_SECURITY_POLICY,
            if is_pdf {
                "frame-ancestors 'none'"
            } else {
                CONTENT_POLICY
            },
        ),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
    ] {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}
