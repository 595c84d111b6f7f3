//! The JSON of models and of their status. Beside the values, it has what to do in words.

use serde_json::{Result, Value, json};

use super::advice;
use crate::app::models::{ModelDetails, ModelView, Overview};

pub fn model(model: &ModelView) -> Result<Value> {
    let mut json = serde_json::to_value(model)?;
    add_advice(&mut json, model);
    Ok(json)
}

pub fn model_details(details: &ModelDetails) -> Result<Value> {
    let mut json = serde_json::to_value(details)?;
    add_advice(&mut json, &details.model);
    Ok(json)
}

pub fn overview(overview: &Overview) -> Result<Value> {
    let mut json = serde_json::to_value(overview)?;
    for (index, status) in overview.models.iter().enumerate() {
        let json = &mut json["models"][index];
        add_advice(json, &status.model);
        json["due"] = json!(advice::due(status));
    }
    Ok(json)
}

fn add_advice(json: &mut Value, model: &ModelView) {
    for (index, machine) in model.machines.iter().enumerate() {
        json["machines"][index]["advice"] =
            json!(advice::ways_back(model.record.id, &machine.standing));
    }
}
