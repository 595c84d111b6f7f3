//! A predicted passing rate with its lower bound and limits, and their columns in every form.

use super::row::{Code, Row};
use crate::domain::gamma::{Criterion, Normalisation, Subject, decimals_to_tell_apart};
use crate::domain::names::DeviceName;
use crate::learn::model::ModelId;
use crate::metrics::catalogue::Unit;
use crate::qa::verdict::{Assessment, Prediction};

/// One model's prediction for the plan or a beam, at one criterion.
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
    pub device: DeviceName,
    pub model: ModelId,
}

/// A rate that is shown beside the predicted one.
pub struct RateColumn {
    pub terminal_heading: &'static str,
    pub page_heading: &'static str,
    /// The SR lists the rates by this number, lowest first.
    sr_order: u8,
    rate: fn(&PredictionRow) -> Option<&Row>,
}

/// From left to right. An entry here reaches the terminal, the page and the SR.
pub const RATE_COLUMNS: &[RateColumn] = &[
    RateColumn {
        terminal_heading: "95% lower bound",
        page_heading: "Lower bound",
        sr_order: 1,
        rate: |row| Some(&row.lower),
    },
    RateColumn {
        terminal_heading: "Threshold",
        page_heading: "Threshold",
        sr_order: 3,
        rate: |row| row.threshold.as_ref(),
    },
    RateColumn {
        terminal_heading: "Tolerance limit",
        page_heading: "Tolerance",
        sr_order: 4,
        rate: |row| row.tolerance_limit.as_ref(),
    },
    RateColumn {
        terminal_heading: "Action limit",
        page_heading: "Action limit",
        sr_order: 2,
        rate: |row| Some(&row.action_limit),
    },
];

impl PredictionRow {
    /// None if the assessment does not list the model that made the prediction.
    pub(super) fn new(prediction: &Prediction, assessment: &Assessment) -> Option<Self> {
        let opinion = assessment
            .models
            .iter()
            .find(|opinion| opinion.model == prediction.model)?;
        let Prediction {
            criterion,
            gpr,
            lower,
            ..
        } = *prediction;
        let action_limit = prediction.action_limit.0;
        let tolerance_limit = prediction.tolerance_limit.map(|limit| limit.0);
        let threshold = prediction.threshold.map(|threshold| threshold.0);

        // Rounding must not make a rate look equal to a limit that it is compared with.
        let decimals =
            decimals_to_tell_apart(&[gpr, action_limit, threshold.unwrap_or(action_limit)]);
        let lower_decimals = decimals_to_tell_apart(&[lower, action_limit]);
        let rounded = |prefix: &str, label: &str, value: f64, decimals: usize| Row {
            code: rate_code(prefix, label, criterion),
            value,
            unit: Unit::PERCENT,
            display: format!("{value:.decimals$}"),
        };
        let exact = |prefix: &str, label: &str, value: f64| Row {
            code: rate_code(prefix, label, criterion),
            value,
            unit: Unit::PERCENT,
            display: value.to_string(),
        };

        Some(Self {
            criterion: criterion.name(),
            predicted: rounded("GPR", "Predicted passing rate", gpr, decimals),
            lower: rounded("LOW", "95% lower bound", lower, lower_decimals),
            action_limit: exact("LIM", "Action limit", action_limit),
            tolerance_limit: tolerance_limit.map(|limit| exact("TOL", "Tolerance limit", limit)),
            threshold: threshold.map(|rate| rounded("THR", "Threshold to measure", rate, decimals)),
            flagged: prediction.flagged,
            algorithm: opinion.algorithm.clone(),
            device: opinion.device.clone(),
            model: prediction.model,
        })
    }

    /// A text for each of [`RATE_COLUMNS`]; a dash where this row has no such rate.
    pub(super) fn rate_cells(&self) -> impl Iterator<Item = String> {
        RATE_COLUMNS.iter().map(|column| match (column.rate)(self) {
            Some(rate) => rate.with_unit(),
            None => "-".into(),
        })
    }

    /// The rates that follow the predicted one in the SR.
    pub fn rates_in_sr_order(&self) -> impl Iterator<Item = &Row> {
        let mut columns = Vec::from_iter(RATE_COLUMNS);
        columns.sort_by_key(|column| column.sr_order);
        columns.into_iter().filter_map(|column| (column.rate)(self))
    }
}

/// Such as `GPR_3_2G10`. The code holds the whole criterion, so that it never changes its meaning.
pub(super) fn rate_code(prefix: &str, label: &str, criterion: Criterion) -> Code {
    let normalisation = if criterion.normalisation == Normalisation::Global {
        'G'
    } else {
        'L'
    };
    let value = format!(
        "{prefix}_{}_{}{normalisation}{}",
        criterion.tolerance.dose_percent(),
        criterion.tolerance.distance_mm(),
        criterion.dose_threshold
    );
    Code::psqa(value, format!("{label} {criterion}"))
}

/// For each model and criterion, a name and the lowest prediction.
pub fn deciding_rows(assessment: &Assessment) -> Vec<(String, PredictionRow)> {
    let has_several_models = assessment.charted_models().count() > 1;
    let mut rows = Vec::new();
    for prediction in lowest_predictions(assessment) {
        let Some(row) = PredictionRow::new(prediction, assessment) else {
            continue;
        };
        let mut name = row.criterion.clone();
        if has_several_models {
            name += &format!(" on {}", row.device);
        }
        if prediction.subject != Subject::Plan {
            name += &format!(", lowest: {}", prediction.subject);
        }
        rows.push((name, row));
    }
    rows
}

fn lowest_predictions(assessment: &Assessment) -> Vec<&Prediction> {
    let mut lowest: Vec<&Prediction> = Vec::new();
    for prediction in assessment.charted_predictions() {
        let lowest_so_far = lowest.iter_mut().find(|other| {
            other.model == prediction.model && other.criterion == prediction.criterion
        });
        match lowest_so_far {
            Some(other) if prediction.gpr < other.gpr => *other = prediction,
            Some(_) => {}
            None => lowest.push(prediction),
        }
    }
    lowest
}
