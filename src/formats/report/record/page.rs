//! A QA record as an article. What decides comes first, since an image holds only the first page.

use super::document::RecordDocument;
use super::{results, wording};
use crate::formats::report::article::{Article, Block, Tone};
use crate::formats::report::document::readable_date;
use crate::formats::report::notices::marked_foot;
use crate::formats::report::{DEVICE_NOTICE, logs, plan_report, readable_name};
use crate::qa::record::{BeamLine, QaRecord};

/// `pictures` are those of the plan's report.
pub fn article(document: &RecordDocument, pictures: Vec<Block>) -> Article {
    let record = &document.record;
    let mut blocks = vec![patient_and_plan(document)];
    blocks.extend(outcome(document));
    blocks.extend(wording::replaces(document).map(Block::SmallPrint));
    if !document.is_notice {
        blocks.push(treatment(record));
        blocks.push(Block::Heading("Independent dose calculation".into()));
        blocks.extend(dose_checks(record));
        blocks.push(Block::Heading("Measured".into()));
        blocks.extend(
            record
                .order
                .iter()
                .map(wording::order)
                .map(Block::Paragraph),
        );
        blocks.extend(results::blocks(record));
        blocks.push(Block::Heading("Predicted".into()));
        blocks.extend(predicted(document));
        blocks.push(Block::Heading("Trajectory logs".into()));
        blocks.extend(logs::blocks(&record.logs));
        blocks.extend(beams(&record.particulars.beams));
    }
    blocks.push(Block::SmallPrint(identifiers(document)));
    if !document.is_notice {
        blocks.extend(pictures);
    }

    let identity = document.identity();
    let foot = format!(
        "{DEVICE_NOTICE} Version {}, plan {}.",
        env!("CARGO_PKG_VERSION"),
        record.plan.short()
    );
    // On every page, so that no loose sheet passes for a record that stands.
    let standing = match document.standing_sign_off() {
        Some(_) => "",
        None if document.is_outdated() => "OUTDATED   ",
        None => "NOT SIGNED OFF   ",
    };
    Article {
        title: "Patient-specific QA record".into(),
        running_head: format!(
            "{standing}Patient ID: {}   {}   Plan: {}",
            identity.patient_id,
            readable_name(&identity.patient_name),
            identity.plan_label
        ),
        running_foot: marked_foot(foot, document.is_simulated()),
        blocks,
    }
}

fn patient_and_plan(document: &RecordDocument) -> Block {
    let fact = |label: &str, value: &str| {
        let value = if value.is_empty() {
            wording::NOT_STATED
        } else {
            value
        };
        (label.to_string(), value.to_string())
    };
    let identity = document.identity();
    let patient = vec![
        fact("Patient", &readable_name(&identity.patient_name)),
        fact("Patient ID", &identity.patient_id),
        fact("Born", &readable_date(&identity.patient_birth_date)),
    ];
    let mut plan = vec![
        fact("Plan", &identity.plan_label),
        fact("Machine", &document.machine()),
    ];
    if let Some(site) = &document.record.treatment_site {
        plan.push(fact("Treatment site", &site.to_string()));
    }
    Block::FactColumns([patient, plan])
}

/// The banner, all warnings, and the reason of whoever signed.
pub fn outcome(document: &RecordDocument) -> Vec<Block> {
    let tone = if document.is_in_order() {
        Tone::Calm
    } else {
        Tone::Urgent
    };
    let mut blocks = vec![Block::Banner {
        tone,
        headline: document.headline(),
        detail: wording::standing(document),
    }];
    blocks.extend(wording::warnings(document).into_iter().map(Block::Notice));
    if !document.is_notice {
        let reason = document.record.sign_off.as_ref().map(wording::reason);
        blocks.extend(reason.map(Block::Paragraph));
    }
    blocks
}

pub fn treatment(record: &QaRecord) -> Block {
    let particulars = &record.particulars;
    Block::facts([
        ("Prescription", wording::prescription(particulars)),
        ("Energy", wording::energy(particulars)),
        ("Approval status", wording::approval_status(particulars)),
    ])
}

pub fn dose_checks(record: &QaRecord) -> Vec<Block> {
    let sentences = wording::dose_checks(record);
    sentences.into_iter().map(Block::Paragraph).collect()
}

fn predicted(document: &RecordDocument) -> Vec<Block> {
    let mut blocks = vec![Block::Paragraph(wording::prediction(document))];
    if let Some(assessment) = document.assessment()
        && !assessment.reasons.is_empty()
    {
        let reasons = assessment.reasons.iter().map(|reason| reason.text.clone());
        blocks.push(Block::Bullets(reasons.collect()));
    }
    if let Some(report) = document.report()
        && !report.deciding_rows.is_empty()
    {
        blocks.push(plan_report::prediction_table(&report));
        let descriptions = report.models.iter().map(|model| model.description.clone());
        blocks.extend(descriptions.map(Block::SmallPrint));
    }
    blocks
}

fn beams(beams: &[BeamLine]) -> Vec<Block> {
    if beams.is_empty() {
        return Vec::new();
    }
    let row = |beam: &BeamLine| {
        [
            beam.number.to_string(),
            beam.name.clone(),
            beam.technique.clone(),
            beam.energy.clone(),
            format!("{:.1}", beam.mu),
        ]
    };
    let header = ["Beam", "Name", "Technique", "Energy", "MU"];
    vec![
        Block::Heading("Beams".into()),
        Block::table(header, beams.iter().map(row)),
    ]
}

fn identifiers(document: &RecordDocument) -> String {
    let mut text = format!("Plan revision {}.", document.record.plan);
    let uid = &document.identity().sop_instance_uid;
    if !uid.is_empty() {
        text += &format!(" Plan UID {uid}.");
    }
    if let Some(assessment) = document.assessment() {
        for opinion in assessment.charted_models() {
            text += &format!(" Model (SHA-256) {}.", opinion.model);
        }
    }
    if let Some(issue) = &document.issue {
        text += &format!(" Record {}.", issue.uuid);
    }
    text
}
