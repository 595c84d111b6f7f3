//! The addresses of the pages about a model.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::domain::names::{DeviceName, MachineName};
use crate::learn::model::ModelId;
use crate::qa::clearance::CheckKind;

pub fn model(id: ModelId) -> String {
    format!("/models/{id}")
}

/// Where the check's form posts to. As a page, it shows the first machine that the check is for.
pub fn check(id: ModelId, kind: CheckKind) -> String {
    let name = match kind {
        CheckKind::EndToEnd => "go-live",
        CheckKind::Monthly => "monthly",
        CheckKind::Revalidation => "revalidate",
    };
    format!("/models/{id}/{name}")
}

pub fn check_on(id: ModelId, kind: CheckKind, machine: &MachineName) -> String {
    format!("{}?machine={}", check(id, kind), encoded(machine.as_str()))
}

/// The form for training, with these chosen.
pub fn train(machines: &[MachineName], device: Option<&DeviceName>) -> String {
    let mut query = Vec::new();
    for machine in machines {
        query.push(format!("machine={}", encoded(machine.as_str())));
    }
    if let Some(device) = device {
        query.push(format!("device={}", encoded(device.as_str())));
    }
    format!("/jobs/train?{}", query.join("&"))
}

fn encoded(name: &str) -> String {
    utf8_percent_encode(name, NON_ALPHANUMERIC).to_string()
}
