//! An assessment as sections of rows, each with a code, a label, a value, a unit and its display text.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::numbers::significant;
use crate::{
    assess::{Assessment, Driver, Opinion, Prediction, Verdict},
    gamma::{Normalisation, Subject, decimals_to_tell_apart},
    metrics::{MetricValues, catalogue, catalogue::Unit},
    model::ModelId,
    plan::{Identity, PlanId},
    time::{Moment, to_the_minute},
};

/// The standard has no codes for passing rates or complexity metrics.
pub const OWN_SCHEME: &str = "99PSQA";
pub const SIMULATED: &str = "SIMULATED";
pub const PREDICTION_NOTICE: &str = "Prediction, not a measurement.";
pub const DEVICE_NOTICE: &str = "psqa is not a cleared medical device.";

/// What tells one report of an assessment from every other. All of its UIDs follow from `uuid`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    pub uuid: Uuid,
    pub at: Moment,
    /// The plan's study, or one of ours if it names none.
    pub study_instance_uid: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Code {
    pub value: String,
    pub scheme: &'static str,
    pub meaning: String,
}

#[derive(Debug, Clone)]
pub struct Document {
    pub plan: PlanId,
    pub identity: Identity,
    pub machine: String,
    pub assessed_at: Moment,
    pub software_version: String,
    pub simulated: bool,
    pub verdict: Verdict,
    pub finding: Code,
    /// The verdict in words, marked if simulated.
    pub headline: String,
    pub next_step: &'static str,
    pub reasons: Vec<String>,
    pub notes: Vec<String>,
    /// Says that this report replaces another.
    pub supersedes: Option<String>,
    /// The plan's, then each beam's.
    pub sections: Vec<Section>,
    pub drivers: Vec<DriverRow>,
    pub models: Vec<ModelRow>,
}

#[derive(Debug, Clone, Default)]
pub struct Section {
    pub title: String,
    pub is_beam: bool,
    pub predictions: Vec<PredictionRow>,
    pub metrics: Vec<Row>,
    /// The few of those that a summary shows.
    pub highlights: Vec<Row>,
    /// Explains the metrics that are left out.
    pub absent: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Row {
    pub code: Code,
    pub value: f64,
    pub unit: Unit,
    /// Without the unit.
    pub display: String,
}

#[derive(Debug, Clone)]
pub struct PredictionRow {
    pub criterion: String,
    pub predicted: Row,
    pub lower: Row,
    pub action_limit: Row,
    pub threshold: Option<Row>,
    pub flagged: bool,
    pub algorithm: String,
    pub device: String,
    pub model: ModelId,
}

#[derive(Debug, Clone)]
pub struct DriverRow {
    pub label: String,
    pub value: String,
    pub usual_range: String,
    pub percentile: f64,
    pub place: String,
    pub effect: String,
}

#[derive(Debug, Clone)]
pub struct ModelRow {
    pub id: ModelId,
    pub description: String,
}

const HIGHLIGHTS: [(&str, &str); 5] = [
    ("mu", "MU"),
    ("mcs", "MCS"),
    ("sas_10mm", "SAS 10 mm"),
    ("gap_mean_mm", "Mean gap"),
    ("leaf_travel_mm", "Leaf travel"),
];

impl Code {
    pub fn new(value: impl Into<String>, scheme: &'static str, meaning: impl Into<String>) -> Self {
        Self { value: value.into(), scheme, meaning: meaning.into() }
    }
}

impl Row {
    pub fn with_unit(&self) -> String {
        with_unit(&self.display, self.unit)
    }
}

fn with_unit(number: &str, unit: Unit) -> String {
    if matches!(unit.symbol, "" | "%") {
        format!("{number}{}", unit.symbol)
    } else {
        format!("{number} {}", unit.symbol)
    }
}

impl DriverRow {
    pub fn sentence(&self) -> String {
        format!("{} is {} (usually {}; {}): {}.", self.label, self.value, self.usual_range, self.place, self.effect)
    }
}

impl Document {
    pub fn new(assessment: &Assessment, predecessor: Option<&Issue>) -> Self {
        let verdict = assessment.verdict;
        let mut notes = assessment.notes.clone();
        if assessment.simulated {
            notes.insert(0, format!("{SIMULATED}: made with simulated data, and not for clinical use."));
        }
        Self {
            plan: assessment.id,
            identity: assessment.identity.clone(),
            machine: assessment.machine.clone().unwrap_or_default(),
            assessed_at: assessment.assessed_at,
            software_version: assessment.software_version.clone(),
            simulated: assessment.simulated,
            verdict,
            finding: Code::new(verdict.as_str().to_uppercase(), OWN_SCHEME, verdict.in_words()),
            headline: if assessment.simulated {
                format!("{SIMULATED}: {}", verdict.in_words())
            } else {
                verdict.in_words().into()
            },
            next_step: match verdict {
                Verdict::LowRisk => {
                    "No measurement is asked for. The plan still needs its independent dose calculation."
                }
                Verdict::Measure => "Measure this plan before treatment.",
                Verdict::NotAssessed => "There is no prediction for this plan. Measure it as you would without psqa.",
            },
            reasons: assessment.reasons.iter().map(|reason| reason.text.clone()).collect(),
            notes,
            supersedes: predecessor
                .map(|issue| format!("This report supersedes the one of {}.", to_the_minute(issue.at))),
            sections: sections(assessment),
            drivers: assessment.charted_models().flat_map(|opinion| &opinion.drivers).filter_map(driver_row).collect(),
            models: assessment.charted_models().map(model_row).collect(),
        }
    }
}

fn sections(assessment: &Assessment) -> Vec<Section> {
    let section = |title: String, subject: Subject, values: &MetricValues| {
        let predictions = assessment.charted_predictions().filter(|prediction| prediction.subject == subject);
        let highlight = |(id, heading): (&str, &str)| {
            let mut row = metric_row(catalogue::find(id)?, values.get(id)?);
            row.code.meaning = heading.into();
            Some(row)
        };
        Section {
            title,
            is_beam: subject != Subject::Plan,
            predictions: predictions.filter_map(|prediction| prediction_row(prediction, assessment)).collect(),
            metrics: values.iter().filter_map(|(metric, value)| Some(metric_row(metric, value?))).collect(),
            highlights: HIGHLIGHTS.into_iter().filter_map(highlight).collect(),
            absent: absent(values, subject),
        }
    };
    let mut sections = Vec::new();
    for group in &assessment.metrics {
        let of_group = if assessment.metrics.len() > 1 {
            format!(", fraction group {}", group.fraction_group)
        } else {
            String::new()
        };
        sections.push(section(format!("Plan{of_group}"), Subject::Plan, &group.plan));
        for beam in &group.beams {
            let name = if beam.beam_name.is_empty() { String::new() } else { format!(" ({})", beam.beam_name) };
            sections.push(section(
                format!("Beam {}{name}{of_group}", beam.beam_number),
                Subject::Beam(beam.beam_number),
                &beam.values,
            ));
        }
    }
    if sections.is_empty() {
        sections.push(Section { title: "Plan".into(), ..Section::default() });
    }
    sections
}

fn metric_row(metric: &catalogue::Metric, value: f64) -> Row {
    let code = if metric.id == "mu" {
        Code::new("130797", "DCM", "Meterset")
    } else {
        Code::new(metric.code, OWN_SCHEME, metric.label)
    };
    Row { code, value, unit: metric.unit, display: significant(value) }
}

fn absent(values: &MetricValues, subject: Subject) -> Option<String> {
    let absent =
        values.iter().filter(|(metric, value)| value.is_none() && (subject == Subject::Plan || !metric.is_plan_only()));
    let needs: Vec<&str> = absent.map(|(metric, _)| metric.needs).collect::<BTreeSet<_>>().into_iter().collect();
    (!needs.is_empty()).then(|| format!("Left out are the metrics that need: {}.", needs.join("; ")))
}

fn prediction_row(prediction: &Prediction, assessment: &Assessment) -> Option<PredictionRow> {
    let opinion = assessment.models.iter().find(|opinion| opinion.model == prediction.model)?;
    let Prediction { criterion, gpr, lower, action_limit, threshold, .. } = *prediction;
    let bars = [action_limit.0, threshold.map_or(action_limit.0, |threshold| threshold.0)];
    let decimals = decimals_to_tell_apart(&[gpr, bars[0], bars[1]]);
    // The code carries the whole criterion, so that it never changes its meaning.
    let letter = if criterion.normalisation == Normalisation::Global { 'G' } else { 'L' };
    let suffix = format!(
        "{}_{}{letter}{}",
        criterion.tolerance.dose_percent(),
        criterion.tolerance.distance_mm(),
        criterion.dose_threshold
    );
    let row = |prefix: &str, label: &str, value: f64, decimals: usize| Row {
        code: Code::new(format!("{prefix}_{suffix}"), OWN_SCHEME, format!("{label} {criterion}")),
        value,
        unit: Unit::PERCENT,
        display: format!("{value:.decimals$}"),
    };
    Some(PredictionRow {
        criterion: criterion.name(),
        predicted: row("GPR", "Predicted passing rate", gpr, decimals),
        lower: row("LOW", "95% lower bound", lower, decimals_to_tell_apart(&[lower, action_limit.0])),
        action_limit: Row { display: action_limit.0.to_string(), ..row("LIM", "Action limit", action_limit.0, 0) },
        threshold: threshold.map(|threshold| row("THR", "Threshold to measure", threshold.0, decimals)),
        flagged: prediction.flagged,
        algorithm: opinion.algorithm.clone(),
        device: opinion.device.clone(),
        model: prediction.model,
    })
}

fn driver_row(driver: &Driver) -> Option<DriverRow> {
    let metric = catalogue::find(&driver.metric)?;
    let [low, high] = driver.usual_range.map(significant);
    Some(DriverRow {
        label: if driver.subject == Subject::Plan {
            metric.label.into()
        } else {
            format!("{} ({})", metric.label, driver.subject)
        },
        value: with_unit(&significant(driver.value), metric.unit),
        usual_range: format!("{low} to {high}"),
        percentile: driver.percentile,
        place: match driver.percentile {
            share if share < 50.0 => format!("lower than {:.0}% of our plans", (100.0 - share).floor()),
            share => format!("higher than {:.0}% of our plans", share.floor()),
        },
        effect: format!("lowers {} by {:.1}", driver.criterion, driver.lowered_by),
    })
}

fn model_row(opinion: &Opinion) -> ModelRow {
    let Opinion { model, algorithm, device, deciding_criteria, .. } = opinion;
    ModelRow {
        id: *model,
        description: format!(
            "Model {} ({algorithm}) predicts {device}. Deciding criteria: {}.",
            model.short(),
            deciding_criteria.join(", ")
        ),
    }
}
