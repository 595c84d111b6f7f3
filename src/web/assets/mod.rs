//! The console's style sheet and script, which are built into the program.

use axum::http::header;
use axum::response::IntoResponse;

use crate::formats::report::html;

/// The reports' style, and after it what only the console needs.
pub async fn style() -> impl IntoResponse {
    let style = [
        html::STYLE,
        include_str!("console.css"),
        include_str!("settings.css"),
        include_str!("models.css"),
        include_str!("results.css"),
        include_str!("lists.css"),
        include_str!("complexity.css"),
    ]
    .concat();
    ([(header::CONTENT_TYPE, "text/css; charset=utf-8")], style)
}

pub async fn script() -> impl IntoResponse {
    (
        [(header::CONTENT_TYPE, "text/javascript; charset=utf-8")],
        include_str!("console.js"),
    )
}
