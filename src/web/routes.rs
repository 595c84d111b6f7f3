//! The table of all routes, and the router that is built from it.

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::middleware::map_response;

use super::form::MAX_FORM_BYTES;
use super::headers::with_safe_headers;
use super::problem::Problem;
use super::route::{Route, api, open_get};
use super::state::ConsoleState;
use super::{api, assets, frame, monitoring, pages};
use crate::store::format::Role::{Admin, Viewer};

/// Every route of the console and the API.
pub fn route_table() -> Vec<Route> {
    let mut routes = pages::routes();
    routes.extend([
        // Without a login
        open_get("/healthz", monitoring::health),
        open_get("/metrics", monitoring::metrics),
        open_get("/console.css", assets::style),
        open_get("/console.js", assets::script),
        // The API, which only reads
        api("/api/plans", Viewer, api::plans),
        api("/api/plans/{id}", Viewer, api::plan),
        api("/api/plans/{id}/report.pdf", Viewer, pages::plan::pdf),
        api("/api/models", Viewer, api::models),
        api("/api/models/{id}", Viewer, api::model),
        api("/api/qa", Viewer, api::qa),
        api("/api/node", Admin, api::node),
        api("/api/audit", Admin, api::audit),
    ]);
    routes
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
