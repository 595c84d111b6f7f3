//! `/healthz` and Prometheus metrics. They need no login, so they hold only counts.

use std::sync::Arc;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use prometheus_client::encoding::text::encode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use super::App;
use crate::app::admin::NodeStatus;
use crate::app::models::ListModels;
use crate::app::{self, Op, Ops};
use crate::qa::clearance::Stage;
use crate::qa::verdict::Verdict;
use crate::system::clock;

type Labels = [(&'static str, String); 1];

async fn answer(
    app: Arc<App>,
    content_type: &'static str,
    look: fn(&Ops) -> app::Result<String>,
) -> Response {
    match tokio::task::spawn_blocking(move || look(&app.ops)).await {
        Ok(Ok(text)) => ([(header::CONTENT_TYPE, content_type)], text).into_response(),
        _ => (
            StatusCode::SERVICE_UNAVAILABLE,
            "the store cannot take plans; see the log\n",
        )
            .into_response(),
    }
}

pub async fn health(State(app): State<Arc<App>>) -> Response {
    answer(app, "text/plain", |ops| {
        ops.check_room_for(0).map(|()| "ok\n".into())
    })
    .await
}

pub async fn metrics(State(app): State<Arc<App>>) -> Response {
    answer(
        app,
        "application/openmetrics-text; version=1.0.0; charset=utf-8",
        exposition,
    )
    .await
}

/// One gauge for each value of a label. Those in `always` show even at 0.
fn counts(
    label: &'static str,
    always: impl IntoIterator<Item = String>,
    seen: impl IntoIterator<Item = String>,
) -> Family<Labels, Gauge> {
    let family = Family::<Labels, Gauge>::default();
    // Label values are written as they are, so what would end one is replaced.
    let gauge = |value: String| {
        family
            .get_or_create(&[(label, value.replace(['"', '\\', '\n'], "_"))])
            .clone()
    };
    always.into_iter().for_each(|value| drop(gauge(value)));
    seen.into_iter().for_each(|value| _ = gauge(value).inc());
    family
}

fn exposition(ops: &Ops) -> app::Result<String> {
    let (now, settings) = (clock::now(), ops.settings());
    let (node, models, alerts) = (
        NodeStatus.run(ops, now)?,
        ListModels.run(ops, now)?,
        ops.open_alerts()?,
    );
    let mut registry = Registry::with_prefix("psqa");
    for (name, help, value) in [
        (
            "queued_plans",
            "Plans waiting to be assessed",
            node.queued_plans as i64,
        ),
        (
            "open_alerts",
            "Alerts that nobody has acknowledged",
            alerts.len() as i64,
        ),
        (
            "disk_free_bytes",
            "Room in the data directory",
            node.free_bytes as i64,
        ),
    ] {
        let gauge: Gauge = Gauge::default();
        gauge.set(value);
        registry.register(name, help, gauge);
    }
    let destinations = || {
        settings
            .destinations
            .iter()
            .map(|destination| destination.name.clone())
    };
    registry.register(
        "pending_deliveries",
        "Reports waiting to go out",
        counts(
            "destination",
            destinations(),
            node.pending.into_iter().map(|own| own.destination),
        ),
    );
    registry.register(
        "failed_deliveries",
        "Current reports that were refused",
        counts(
            "destination",
            destinations(),
            node.failed.into_iter().map(|own| own.destination),
        ),
    );
    registry.register(
        "alerts",
        "Open alerts of each kind",
        counts("kind", [], alerts.into_iter().map(|alert| alert.kind)),
    );
    registry.register(
        "models",
        "Models in each state",
        counts(
            "state",
            ["live", "shadow", "suspended"].map(String::from),
            models.iter().map(|model| model.state.clone()),
        ),
    );
    // A model that is live on one linac and suspended on another counts as live above.
    let in_use = models
        .iter()
        .filter(|model| matches!(model.stage, Stage::Live | Stage::Shadow));
    let machine_states = in_use
        .flat_map(|model| &model.machines)
        .map(|machine| machine.state.clone());
    registry.register(
        "model_machines",
        "The machines of the models in use, in each state",
        counts(
            "state",
            ["live", "shadow", "suspended"].map(String::from),
            machine_states,
        ),
    );
    let reports = Family::<Labels, Counter>::default();
    for verdict in Verdict::ALL.map(Verdict::as_str) {
        reports
            .get_or_create(&[("verdict", verdict.into())])
            .inc_by(
                node.recent
                    .reports_by_verdict
                    .get(verdict)
                    .copied()
                    .unwrap_or(0),
            );
    }
    registry.register(
        "reports",
        "Received plans that were reported since the node started",
        reports,
    );
    let mut text = String::new();
    encode(&mut text, &registry).map_err(|error| app::OpError::Refused(error.to_string()))?;
    Ok(text)
}
