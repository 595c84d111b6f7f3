//! An assessment as sections of rows, each with a code, a label, a value, a unit and its display text.

use std::collections::BTreeSet;

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::gauge::Gauge;
use super::numbers::significant;
use crate::domain::gamma::{Normalisation, Subject, decimals_to_tell_apart};
use crate::domain::plan::{Identity, PlanId};
use crate::domain::time::{Moment, to_the_minute};
use crate::learn::model::ModelId;
use crate::metrics::MetricValues;
use crate::metrics::catalogue::{self, Unit};
use crate::qa::verdict::{Assessment, Driver, Opinion, Prediction, Verdict};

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
    /// These two as people read them; the date is empty if the plan has no valid one.
    pub patient_name: String,
    pub birth_date: String,
    /// As the settings name it.
    pub machine: String,
    /// With the name in the plan first, if that is an alias.
    pub machine_in_words: String,
    pub assessed_at: Moment,
    pub software_version: String,
    pub simulated: bool,
    pub verdict: Verdict,
    pub asks_for_measurement: bool,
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
    /// For each criterion, the lowest prediction and a name for it: the worst beam decides.
    pub deciding_rows: Vec<(String, PredictionRow)>,
    /// Where the scale of passing rates starts.
    pub lowest_rate_drawn: f64,
    /// The machine profiles that the timing rests on.
    pub profiles: String,
    pub drivers: Vec<DriverRow>,
    pub models: Vec<ModelRow>,
}

#[derive(Debug, Clone, Default)]
pub struct Section {
    pub title: String,
    /// Without the beam's name.
    pub short_title: String,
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
    pub tolerance_limit: Option<Row>,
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
    pub gauge: Gauge,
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
        Self {
            value: value.into(),
            scheme,
            meaning: meaning.into(),
        }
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
        format!(
            "{} is {} (usually {}; {}): {}.",
            self.label, self.value, self.usual_range, self.place, self.effect
        )
    }
}

impl Document {
    pub fn mark_superseded(&mut self) {
        self.headline = format!("SUPERSEDED. It said: {}", self.headline);
        (self.next_step, self.asks_for_measurement) =
            ("Do not act on this report: a later one replaces it.", true);
    }

    pub fn new(assessment: &Assessment, predecessor: Option<&Issue>) -> Self {
        let verdict = assessment.verdict;
        let lowest_rate = assessment
            .charted_predictions()
            .map(|own| own.lower.min(own.action_limit.0))
            .fold(100.0, f64::min);
        let beams = assessment.metrics.iter().flat_map(|group| &group.beams);
        let profiles: BTreeSet<String> = beams
            .map(|beam| format!("profile {}", beam.profile.name))
            .collect();
        let mut notes = assessment.notes.clone();
        if assessment.simulated {
            notes.insert(
                0,
                format!("{SIMULATED}: made with simulated data, and not for clinical use."),
            );
        }
        Self {
            plan: assessment.id,
            identity: assessment.identity.clone(),
            patient_name: readable_name(&assessment.identity.patient_name),
            birth_date: NaiveDate::parse_from_str(
                &assessment.identity.patient_birth_date,
                "%Y%m%d",
            )
            .map(|date| date.to_string())
            .unwrap_or_default(),
            asks_for_measurement: verdict != Verdict::LowRisk,
            deciding_rows: deciding_rows(assessment),
            lowest_rate_drawn: ((lowest_rate - 2.0) / 10.0).floor().max(0.0) * 10.0,
            profiles: profiles.into_iter().collect::<Vec<_>>().join(", "),
            machine: assessment.machine.clone().unwrap_or_default(),
            machine_in_words: machine_in_words(assessment),
            assessed_at: assessment.assessed_at,
            software_version: assessment.software_version.clone(),
            simulated: assessment.simulated,
            verdict,
            finding: Code::new(
                verdict.as_str().to_uppercase(),
                OWN_SCHEME,
                verdict.in_words(),
            ),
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
                Verdict::NotAssessed => {
                    "There is no prediction for this plan. Measure it as you would without psqa."
                }
            },
            reasons: assessment
                .reasons
                .iter()
                .map(|reason| reason.text.clone())
                .collect(),
            notes,
            supersedes: predecessor.map(|issue| {
                format!(
                    "This report supersedes the one of {}.",
                    to_the_minute(issue.at)
                )
            }),
            sections: sections(assessment),
            drivers: assessment
                .charted_models()
                .flat_map(|opinion| &opinion.drivers)
                .filter_map(driver_row)
                .collect(),
            models: assessment.charted_models().map(model_row).collect(),
        }
    }
}

fn machine_in_words(assessment: &Assessment) -> String {
    let machine = assessment.machine.clone().unwrap_or_default();
    let in_plan = &assessment.identity.treatment_machine;
    let is_alias = !in_plan.eq_ignore_ascii_case(&machine)
        && assessment.basis.clinic.machine_name(in_plan) == machine;
    if is_alias {
        format!("{in_plan} (set up as {machine})")
    } else {
        machine
    }
}

/// `Family^Given^Middle=other script` as `Family, Given Middle = other script`.
pub fn readable_name(name: &str) -> String {
    let group = |group: &str| match group.trim_end_matches('^').split_once('^') {
        Some((family, rest)) => {
            format!(
                "{family}, {}",
                rest.split('^')
                    .filter(|part| !part.is_empty())
                    .collect::<Vec<_>>()
                    .join(" ")
            )
        }
        None => group.trim_end_matches('^').into(),
    };
    name.split('=')
        .map(group)
        .filter(|group| !group.is_empty())
        .collect::<Vec<_>>()
        .join(" = ")
}

fn deciding_rows(assessment: &Assessment) -> Vec<(String, PredictionRow)> {
    let mut lowest: Vec<&Prediction> = Vec::new();
    for prediction in assessment.charted_predictions() {
        match lowest
            .iter_mut()
            .find(|own| (own.model, own.criterion) == (prediction.model, prediction.criterion))
        {
            Some(own) if prediction.gpr < own.gpr => *own = prediction,
            Some(_) => {}
            None => lowest.push(prediction),
        }
    }
    let named = |prediction: &Prediction| {
        let row = prediction_row(prediction, assessment)?;
        let device = if assessment.charted_models().count() > 1 {
            format!(" on {}", row.device)
        } else {
            String::new()
        };
        let beam = if prediction.subject == Subject::Plan {
            String::new()
        } else {
            format!(", lowest: {}", prediction.subject)
        };
        Some((format!("{}{device}{beam}", row.criterion), row))
    };
    lowest.into_iter().filter_map(named).collect()
}

fn sections(assessment: &Assessment) -> Vec<Section> {
    let section = |title: String, short_title: String, subject: Subject, values: &MetricValues| {
        let predictions = assessment
            .charted_predictions()
            .filter(|prediction| prediction.subject == subject);
        let highlight = |(id, heading): (&str, &str)| {
            let mut row = metric_row(catalogue::find(id)?, values.get(id)?);
            row.code.meaning = heading.into();
            Some(row)
        };
        Section {
            title,
            short_title,
            is_beam: subject != Subject::Plan,
            predictions: predictions
                .filter_map(|prediction| prediction_row(prediction, assessment))
                .collect(),
            metrics: values
                .iter()
                .filter_map(|(metric, value)| Some(metric_row(metric, value?)))
                .collect(),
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
        sections.push(section(
            format!("Plan{of_group}"),
            format!("Plan{of_group}"),
            Subject::Plan,
            &group.plan,
        ));
        for beam in &group.beams {
            let name = if beam.beam_name.is_empty() {
                String::new()
            } else {
                format!(" ({})", beam.beam_name)
            };
            sections.push(section(
                format!("Beam {}{name}{of_group}", beam.beam_number),
                format!("Beam {}", beam.beam_number),
                Subject::Beam(beam.beam_number),
                &beam.values,
            ));
        }
    }
    if sections.is_empty() {
        sections.push(Section {
            title: "Plan".into(),
            ..Section::default()
        });
    }
    sections
}

fn metric_row(metric: &catalogue::Metric, value: f64) -> Row {
    let code = if metric.id == "mu" {
        Code::new("130797", "DCM", "Meterset")
    } else {
        Code::new(metric.code, OWN_SCHEME, metric.label)
    };
    Row {
        code,
        value,
        unit: metric.unit,
        display: significant(value),
    }
}

fn absent(values: &MetricValues, subject: Subject) -> Option<String> {
    let absent = values.iter().filter(|(metric, value)| {
        value.is_none() && (subject == Subject::Plan || !metric.is_plan_only())
    });
    let needs: Vec<&str> = absent
        .map(|(metric, _)| metric.needs)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    (!needs.is_empty())
        .then(|| format!("Left out are the metrics that need: {}.", needs.join("; ")))
}

fn prediction_row(prediction: &Prediction, assessment: &Assessment) -> Option<PredictionRow> {
    let opinion = assessment
        .models
        .iter()
        .find(|opinion| opinion.model == prediction.model)?;
    let Prediction {
        criterion,
        gpr,
        lower,
        action_limit,
        tolerance_limit,
        threshold,
        ..
    } = *prediction;
    let bars = [
        action_limit.0,
        threshold.map_or(action_limit.0, |threshold| threshold.0),
    ];
    let decimals = decimals_to_tell_apart(&[gpr, bars[0], bars[1]]);
    // The code carries the whole criterion, so that it never changes its meaning.
    let letter = if criterion.normalisation == Normalisation::Global {
        'G'
    } else {
        'L'
    };
    let suffix = format!(
        "{}_{}{letter}{}",
        criterion.tolerance.dose_percent(),
        criterion.tolerance.distance_mm(),
        criterion.dose_threshold
    );
    let row = |prefix: &str, label: &str, value: f64, decimals: usize| Row {
        code: Code::new(
            format!("{prefix}_{suffix}"),
            OWN_SCHEME,
            format!("{label} {criterion}"),
        ),
        value,
        unit: Unit::PERCENT,
        display: format!("{value:.decimals$}"),
    };
    Some(PredictionRow {
        criterion: criterion.name(),
        predicted: row("GPR", "Predicted passing rate", gpr, decimals),
        lower: row(
            "LOW",
            "95% lower bound",
            lower,
            decimals_to_tell_apart(&[lower, action_limit.0]),
        ),
        action_limit: Row {
            display: action_limit.0.to_string(),
            ..row("LIM", "Action limit", action_limit.0, 0)
        },
        tolerance_limit: tolerance_limit.map(|limit| Row {
            display: limit.0.to_string(),
            ..row("TOL", "Tolerance limit", limit.0, 0)
        }),
        threshold: threshold
            .map(|threshold| row("THR", "Threshold to measure", threshold.0, decimals)),
        flagged: prediction.flagged,
        algorithm: opinion.algorithm.clone(),
        device: opinion.device.clone(),
        model: prediction.model,
    })
}

fn driver_row(driver: &Driver) -> Option<DriverRow> {
    let metric = catalogue::find(&driver.metric)?;
    let [low, high] = driver.usual_range.map(significant);
    let (lowest, highest) = (
        driver.usual_range[0].min(driver.value),
        driver.usual_range[1].max(driver.value),
    );
    let margin = 0.15 * (highest - lowest);
    Some(DriverRow {
        label: if driver.subject == Subject::Plan {
            metric.label.into()
        } else {
            format!("{} ({})", metric.label, driver.subject)
        },
        value: with_unit(&significant(driver.value), metric.unit),
        usual_range: format!("{low} to {high}"),
        gauge: Gauge {
            scale: [lowest - margin, highest + margin],
            band: driver.usual_range,
            value: driver.value,
            ..Gauge::default()
        },
        place: match driver.percentile {
            100.0.. => "higher than any of our plans".into(),
            ..=0.0 => "lower than any of our plans".into(),
            share if share < 50.0 => {
                format!("lower than {:.0}% of our plans", (100.0 - share).floor())
            }
            share => format!("higher than {:.0}% of our plans", share.floor()),
        },
        effect: format!("lowers {} by {:.1}", driver.criterion, driver.lowered_by),
    })
}

fn model_row(opinion: &Opinion) -> ModelRow {
    let Opinion {
        model,
        algorithm,
        device,
        deciding_criteria,
        ..
    } = opinion;
    ModelRow {
        id: *model,
        description: format!(
            "Model {} ({algorithm}) predicts {device}. Deciding criteria: {}.",
            model.short(),
            deciding_criteria.join(", ")
        ),
    }
}
