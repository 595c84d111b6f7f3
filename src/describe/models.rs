//! A model's card and standing.

use serde_json::{Value, json};

use crate::{
    model::{Feature, ModelCard},
    ops::{
        models::ModelDetails,
        status::{ClearedPlan, ModelStatus},
    },
    report::{article::Block, numbers::percent, results},
    store::ModelRecord,
    time::to_the_minute,
};

#[derive(serde::Serialize)]
pub struct ListedModel {
    pub state: &'static str,
    pub deciding_criteria: Vec<String>,
    #[serde(flatten)]
    pub record: ModelRecord,
}

impl From<ModelRecord> for ListedModel {
    fn from(record: ModelRecord) -> Self {
        Self {
            state: record.state.word(),
            deciding_criteria: record.state.deciding().iter().map(|criterion| criterion.name()).collect(),
            record,
        }
    }
}

pub fn model_json(details: &ModelDetails) -> Value {
    super::merged([
        json!(ListedModel::from(details.record.clone())),
        json!({"card": details.card, "audit": details.audit, "to_review": details.to_review}),
    ])
}

pub fn to_review(plans: &[ClearedPlan]) -> Option<Block> {
    let row = |plan: &ClearedPlan| {
        [
            plan.id.short(),
            to_the_minute(plan.cleared_at),
            plan.patient_id.clone(),
            plan.plan_label.clone(),
            plan.measured.to_string(),
        ]
    };
    (!plans.is_empty())
        .then(|| Block::table(["Plan to review", "Cleared", "Patient id", "Label", "Measured"], plans.iter().map(row)))
}

pub fn card(card: &ModelCard) -> Vec<Block> {
    let name =
        |target: &crate::model::Target| format!("{} below {}%", target.goal.criterion.name(), target.goal.limit.0);
    let mut blocks = vec![results::card_facts(card), results::thresholds(card)];
    blocks.push(results::breakdown(
        "Cross-validation",
        card.targets.iter().map(|target| (name(target), &target.cross_validation)),
    ));
    for (index, target) in card.targets.iter().enumerate() {
        blocks.extend(
            target
                .test
                .as_ref()
                .map(|test| Block::Table(results::comparison(&format!("Held out: {}", name(target)), test))),
        );
        let mut features: Vec<&Feature> =
            card.features.iter().filter(|feature| feature.influence(index) >= 0.05).collect();
        features.sort_by(|a, b| b.influence(index).total_cmp(&a.influence(index)));
        let strongest: Vec<String> = features
            .iter()
            .take(4)
            .map(|feature| format!("{} ({:.1} points)", feature.id, feature.influence(index)))
            .collect();
        blocks.extend(
            (!strongest.is_empty())
                .then(|| Block::Paragraph(format!("Largest partial dependence: {}", strongest.join(", ")))),
        );
    }
    blocks
}

pub fn standing(model: &ModelStatus) -> Vec<(String, String)> {
    let record = &model.record;
    let mut facts = vec![(
        "Model".to_string(),
        format!(
            "{} is {} for {} on {}",
            record.id.short(),
            model.state,
            record.scope.machine_names().join(", "),
            record.scope.device
        ),
    )];
    if let Some(validation) = &record.state.validation {
        let (monthly, yearly) = (validation.monthly_due().date_naive(), validation.yearly_due().date_naive());
        facts.push((
            "Checks".into(),
            format!(
                "daily last on {}; monthly due {monthly}; revalidation due {yearly}",
                to_the_minute(validation.last_daily)
            ),
        ));
    }
    if let Some(progress) = &model.progress {
        let triage = &progress.triage;
        facts.push((
            "Plans".into(),
            format!(
                "{} predicted, {} then measured, {} measurements saved",
                progress.predicted, progress.measured, progress.measurements_saved
            ),
        ));
        facts.push((
            "Sensitivity".into(),
            format!(
                "{}; {} of {} measured failures were flagged",
                results::sensitivity(triage),
                triage.caught,
                triage.failures
            ),
        ));
        facts.extend(progress.charts.named().map(|(finding, chart)| {
            (
                "Drift chart".into(),
                format!("{} of the way to an alarm that {}", percent(chart.level()), finding.to_lowercase()),
            )
        }));
    }
    facts
}
