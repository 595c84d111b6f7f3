//! Sending a plan to the demo's node as a planning system would, and showing what came of it.

use std::net::SocketAddr;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail};

use super::settings::{NODE_TITLE, SENDER_TITLE, ae_title};
use crate::app::control;
use crate::app::plans::{DeliverySummary, ListPlans, PlanDetails, ShowPlan, Status};
use crate::cli::output::say;
use crate::formats::dicom::file::Envelope;
use crate::formats::dicom::filing::instance_uid;
use crate::formats::dicom::{rtplan, sr};
use crate::formats::report::{Document, text};
use crate::net::sender::Association;
use crate::store::format::DeliveryState;
use crate::system::settings::{Peer, Settings};

const RESULT_TIMEOUT: Duration = Duration::from_secs(60);
const RESULT_POLL: Duration = Duration::from_millis(30);

pub async fn send(file: &[u8], node: SocketAddr) -> Result<()> {
    let envelope = Envelope::open(file)?;
    let identity = rtplan::read_identity(file);
    let class = &identity.sop_class_uid;
    let peer: Peer = format!("{NODE_TITLE}@{node}")
        .parse()
        .map_err(anyhow::Error::msg)?;

    let title = ae_title(SENDER_TITLE)?;
    let mut association =
        Association::open(&title, &peer, &[(class, &[&envelope.transfer_syntax])])
            .await
            .context("the node did not take the plan")?;
    let receipt = association
        .store(class, &identity.sop_instance_uid, envelope.body)
        .await?;
    association.release().await;

    if !receipt.status.is_stored() {
        bail!(
            "the node refused the plan with {}: {}",
            receipt.status,
            receipt.comment
        );
    }
    Ok(())
}

/// Waits until the plan is assessed and each destination has been tried, or until time is up.
pub fn wait_for_report(settings: &Settings, file: &[u8]) -> Result<PlanDetails> {
    let started = Instant::now();
    let id = rtplan::read(file).id;
    loop {
        let is_queued = is_newest_plan_queued(settings)?;
        let request = ShowPlan {
            id: id.to_string(),
            ..ShowPlan::default()
        };
        let details = control::call(settings, request)?;

        let all_tried = details.summary.deliveries.iter().all(has_been_tried);
        let is_done = !is_queued && details.report.is_some() && all_tried;
        if is_done || started.elapsed() > RESULT_TIMEOUT {
            return Ok(details);
        }
        std::thread::sleep(RESULT_POLL);
    }
}

fn is_newest_plan_queued(settings: &Settings) -> Result<bool> {
    let request = ListPlans {
        limit: Some(1),
        ..ListPlans::default()
    };
    let newest = control::call(settings, request)?;
    Ok(newest.iter().any(|plan| plan.status == Status::Queued))
}

/// A delivery that will be tried again is still pending, but its detail says what went wrong.
fn has_been_tried(delivery: &DeliverySummary) -> bool {
    delivery.state != DeliveryState::Pending || !delivery.detail.is_empty()
}

/// Whether every destination has the report.
pub fn is_delivered(details: &PlanDetails) -> bool {
    let deliveries = &details.summary.deliveries;
    deliveries
        .iter()
        .all(|delivery| delivery.state == DeliveryState::Delivered)
}

pub fn show_report(details: &PlanDetails, pacs_folder: &Path) -> Result<()> {
    let (Some(assessment), Some(report)) = (&details.assessment, &details.report) else {
        bail!("the node gave no result in time");
    };
    let summary = text::summary(&Document::new(assessment, report.predecessors.first()));
    say(format!("\n{}\n{summary}\n", "-".repeat(100)))?;

    let uid = instance_uid(&report.issue, sr::CLASSES[0]);
    let received = pacs_folder.join(format!("{uid}.dcm"));
    for delivery in &details.summary.deliveries {
        if delivery.destination == "pacs" && received.exists() {
            say(format!(
                "The stand-in PACS received the Structured Report: {}",
                received.display()
            ))?;
        } else {
            say(format!(
                "To {}: {} ({})",
                delivery.destination,
                delivery.state.as_str(),
                delivery.detail
            ))?;
        }
    }
    Ok(())
}
