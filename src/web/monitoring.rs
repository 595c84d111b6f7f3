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
use tokio::task::spawn_blocking;

use super::state::ConsoleState;
use crate::app::admin::{NodeState, NodeStatus};
use crate::app::alerts::open_alerts;
use crate::app::models::{ListModels, ModelView};
use crate::app::plans::check_room_for;
use crate::app::{self, App, Op, OpError};
use crate::qa::clearance::Stage;
use crate::qa::verdict::Verdict;
use crate::store::format::{Alert, Delivery};
use crate::system::clock;
use crate::system::settings::Settings;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// One label's name and value.
type Label = [(&'static str, String); 1];

pub async fn health(State(console): State<Arc<ConsoleState>>) -> Response {
    answer(console, "text/plain", health_text).await
}

pub async fn metrics(State(console): State<Arc<ConsoleState>>) -> Response {
    answer(console, OPEN_METRICS, metrics_text).await
}

async fn answer(
    console: Arc<ConsoleState>,
    content_type: &'static str,
    make_text: fn(&App) -> app::Result<String>,
) -> Response {
    let Ok(Ok(text)) = spawn_blocking(move || make_text(&console.app)).await else {
        let text = "the store cannot take plans; see the log\n";
        return (StatusCode::SERVICE_UNAVAILABLE, text).into_response();
    };
    ([(header::CONTENT_TYPE, content_type)], text).into_response()
}

fn health_text(app: &App) -> app::Result<String> {
    check_room_for(&app.store, 0)?;
    Ok("ok\n".into())
}

fn metrics_text(app: &App) -> app::Result<String> {
    let now = clock::now();
    let settings = app.settings();
    let node = NodeStatus.run(app, now)?;
    let models = ListModels.run(app, now)?;
    let alerts = open_alerts(&app.store)?;

    let mut registry = Registry::with_prefix("psqa");
    registry.register(
        "queued_plans",
        "Plans waiting to be assessed",
        gauge(node.queued_plans as i64),
    );
    registry.register(
        "open_alerts",
        "Alerts that nobody has acknowledged",
        gauge(alerts.len() as i64),
    );
    registry.register(
        "disk_free_bytes",
        "Room in the data directory",
        gauge(node.free_bytes as i64),
    );
    registry.register(
        "pending_deliveries",
        "Reports waiting to go out",
        deliveries_by_destination(&node.pending, &settings),
    );
    registry.register(
        "failed_deliveries",
        "Current reports that were refused",
        deliveries_by_destination(&node.failed, &settings),
    );
    registry.register(
        "alerts",
        "Open alerts of each kind",
        alerts_by_kind(&alerts),
    );
    registry.register("models", "Models in each state", models_by_state(&models));
    registry.register(
        "model_machines",
        "The machines of the models in use, in each state",
        machines_by_state(&models),
    );
    registry.register(
        "reports",
        "Received plans that were reported since the node started",
        reports_by_verdict(&node),
    );

    let mut text = String::new();
    encode(&mut text, &registry).map_err(|error| OpError::Failed(error.to_string()))?;
    Ok(text)
}

fn gauge(value: i64) -> Gauge {
    let gauge = Gauge::default();
    gauge.set(value);
    gauge
}

fn deliveries_by_destination(deliveries: &[Delivery], settings: &Settings) -> Family<Label, Gauge> {
    let counts = Counts::by("destination");
    for destination in &settings.destinations {
        counts.show_even_at_zero(&destination.name);
    }
    for delivery in deliveries {
        counts.add_one(&delivery.destination);
    }
    counts.gauges
}

fn alerts_by_kind(alerts: &[Alert]) -> Family<Label, Gauge> {
    let counts = Counts::by("kind");
    for alert in alerts {
        counts.add_one(&alert.kind);
    }
    counts.gauges
}

/// A model that is live on one linac and suspended on another counts as live.
fn models_by_state(models: &[ModelView]) -> Family<Label, Gauge> {
    let counts = Counts::by_state();
    for model in models {
        counts.add_one(&model.state);
    }
    counts.gauges
}

/// This shows a suspension on one linac, which the model's overall state hides.
fn machines_by_state(models: &[ModelView]) -> Family<Label, Gauge> {
    let counts = Counts::by_state();
    for model in models {
        if matches!(model.stage, Stage::Live | Stage::Shadow) {
            for machine in &model.machines {
                counts.add_one(&machine.state);
            }
        }
    }
    counts.gauges
}

fn reports_by_verdict(node: &NodeState) -> Family<Label, Counter> {
    let counters = Family::<Label, Counter>::default();
    for verdict in Verdict::ALL.map(Verdict::as_str) {
        let count = node.recent.reports_by_verdict.get(verdict);
        counters
            .get_or_create(&[("verdict", verdict.into())])
            .inc_by(count.copied().unwrap_or(0));
    }
    counters
}

/// One gauge for each value of a label.
struct Counts {
    label: &'static str,
    gauges: Family<Label, Gauge>,
}

impl Counts {
    fn by(label: &'static str) -> Self {
        Self {
            label,
            gauges: Family::default(),
        }
    }

    fn by_state() -> Self {
        let counts = Self::by("state");
        for state in ["live", "shadow", "suspended"] {
            counts.show_even_at_zero(state);
        }
        counts
    }

    fn show_even_at_zero(&self, value: &str) {
        self.gauge(value);
    }

    fn add_one(&self, value: &str) {
        self.gauge(value).inc();
    }

    /// Makes the value's gauge if there is none yet.
    fn gauge(&self, value: &str) -> Gauge {
        // The library does not escape a value, so characters that would end it are replaced.
        let value = value.replace(['"', '\\', '\n'], "_");
        self.gauges.get_or_create(&[(self.label, value)]).clone()
    }
}
