//! The console's reads as JSON, for a token's bearer.

use axum::Json;
use axum::response::IntoResponse;
use serde_json::json;

use super::pages::worklist;
use super::visit::{Answer, Visit};
use crate::app::admin::{AuditPage, NodeStatus};
use crate::app::models::{ListModels, ShowModel};
use crate::app::plans::ShowPlan;
use crate::app::status::QaStatus;
use crate::words;

pub fn plans(visit: &Visit) -> Answer {
    Ok(Json(visit.run(worklist::query(visit)?)?).into_response())
}

pub fn plan(visit: &Visit) -> Answer {
    Ok(Json(words::plan_json(&visit.run(ShowPlan {
        id: visit.id.clone(),
        ..ShowPlan::default()
    })?))
    .into_response())
}

pub fn models(visit: &Visit) -> Answer {
    Ok(Json(visit.run(ListModels)?).into_response())
}

pub fn model(visit: &Visit) -> Answer {
    Ok(Json(visit.run(ShowModel(visit.id.clone()))?).into_response())
}

pub fn qa(visit: &Visit) -> Answer {
    Ok(Json(visit.run(QaStatus)?).into_response())
}

pub fn node(visit: &Visit) -> Answer {
    let settings = visit.app.ops.settings();
    let mut node = json!(visit.run(NodeStatus)?);
    node["senders"] = settings.senders.iter().map(|sender| json!({"ae_title": sender.ae_title.as_str(), "from": sender.from.iter().map(|subnet| subnet.0).collect::<Vec<_>>()})).collect();
    node["destinations"] = settings.destinations.iter().map(|own| json!({"name": own.name, "route": own.route.to_string(), "formats": own.formats, "machines": own.machines, "verdicts": own.verdicts})).collect();
    node["clinic"] = json!(settings.clinic);
    Ok(Json(node).into_response())
}

pub fn audit(visit: &Visit) -> Answer {
    Ok(Json(visit.run(AuditPage(visit.filled("before")))?).into_response())
}
