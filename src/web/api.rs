//! What the console shows, as JSON for a token's bearer.

use axum::Json;
use axum::response::IntoResponse;
use serde::Serialize;
use serde_json::{Value, json};

use super::pages::{admin, plan, worklist};
use super::problem::Answer;
use super::visit::Visit;
use crate::app::admin::NodeStatus;
use crate::app::models::{ListModels, QaStatus, ShowModel};
use crate::app::plans::Status;
use crate::app::qa_records::ShowRecord;
use crate::system::settings::{Destination, Sender};
use crate::words;

fn as_json(value: impl Serialize) -> Answer {
    Ok(Json(value).into_response())
}

pub fn plans(visit: &Visit) -> Answer {
    let query = worklist::query(visit)?;
    as_json(visit.run(query)?)
}

pub fn plan(visit: &Visit) -> Answer {
    let details = plan::details(visit)?;
    let mut record = None;
    if details.summary.status != Status::Queued {
        let found = visit.run(ShowRecord {
            id: visit.id.clone(),
            number: None,
        })?;
        record = Some(found).filter(|found| found.document.says_more_than_the_report());
    }
    as_json(words::qa_records::plan_with_record(
        &details,
        record.as_ref(),
    ))
}

pub fn models(visit: &Visit) -> Answer {
    let mut models = Vec::new();
    for model in visit.run(ListModels)? {
        models.push(words::json::model(&model)?);
    }
    as_json(models)
}

pub fn model(visit: &Visit) -> Answer {
    let details = visit.run(ShowModel(visit.id.clone()))?;
    as_json(words::json::model_details(&details)?)
}

pub fn qa(visit: &Visit) -> Answer {
    let overview = visit.run(QaStatus)?;
    as_json(words::json::overview(&overview)?)
}

/// The node's state, with its peers and machines.
pub fn node(visit: &Visit) -> Answer {
    let settings = visit.settings();
    let mut node = json!(visit.run(NodeStatus)?);
    node["senders"] = settings.senders.iter().map(sender_json).collect();
    node["destinations"] = settings.destinations.iter().map(destination_json).collect();
    node["clinic"] = json!(settings.clinic);
    as_json(node)
}

fn sender_json(sender: &Sender) -> Value {
    let subnets: Vec<_> = sender.from.iter().map(|subnet| subnet.0).collect();
    json!({"ae_title": sender.ae_title.as_str(), "from": subnets})
}

fn destination_json(destination: &Destination) -> Value {
    json!({
        "name": destination.name,
        "route": destination.route.to_string(),
        "formats": destination.formats,
        "machines": destination.machines,
        "verdicts": destination.verdicts,
    })
}

pub fn audit(visit: &Visit) -> Answer {
    as_json(visit.run(admin::audit_query(visit)?)?)
}
