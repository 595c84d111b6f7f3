//! A clinic's measurements in a form that it can share: metrics and rates, with no name, id, UID,
//! label or date.

use std::collections::{BTreeMap, BTreeSet};

use super::error::TrainError;
use super::history::{History, Rate, find_gpr};
use crate::domain::clinic::Clinic;
use crate::domain::gamma::{Criterion, Subject};
use crate::domain::names::DeviceName;
use crate::domain::plan::SIMULATOR;
use crate::learn::model::{Level, Method, OtherSites, Row};
use crate::metrics::{catalogue, features};

/// The columns before the rates and the metrics.
pub const FIXED_COLUMNS: [&str; 7] = [
    "order",
    "group",
    "level",
    "machine_type",
    "device",
    "planning_system",
    "weight",
];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct SiteTable {
    pub criteria: Vec<Criterion>,
    /// The metrics' ids. Their values follow the formulas of this version of psqa.
    pub metrics: Vec<&'static str>,
    pub rows: Vec<SiteRow>,
}

/// One plan or beam, as measured on one device.
#[derive(Debug, Clone, PartialEq)]
pub struct SiteRow {
    /// The plan's place among the others, shared by its beams.
    pub order: usize,
    /// Shared by a patient's plans.
    pub group: usize,
    pub level: Level,
    pub machine_type: String,
    pub device: DeviceName,
    pub planning_system: String,
    pub weight: f64,
    /// For each of the table's criteria.
    pub rates: Vec<Option<f64>>,
    /// For each of the table's metrics.
    pub values: Vec<Option<f64>>,
}

/// ACLR's inputs at this level.
pub fn shared_features(level: Level) -> Vec<&'static str> {
    level.features(features::ACLR)
}

/// The features of plans, and then those that only beams have.
fn shared_metrics() -> Vec<&'static str> {
    let mut metrics = shared_features(Level::Plan);
    for id in shared_features(Level::Beam) {
        if !features::ACLR.contains(&id) {
            metrics.push(id);
        }
    }
    metrics
}

/// Each criterion once, sorted by its full name.
fn measured_criteria(history: &History) -> Vec<Criterion> {
    let by_name: BTreeMap<String, Criterion> = history
        .rates()
        .map(|rate| (rate.criterion.in_full(), rate.criterion))
        .collect();
    by_name.into_values().collect()
}

impl SiteRow {
    fn cells(&self) -> Vec<String> {
        let mut cells = vec![
            self.order.to_string(),
            format!("g{}", self.group),
            self.level.to_string(),
            self.machine_type.clone(),
            self.device.to_string(),
            self.planning_system.clone(),
            self.weight.to_string(),
        ];
        for number in self.rates.iter().chain(&self.values) {
            cells.push(number.map(|number| number.to_string()).unwrap_or_default());
        }
        cells
    }
}

impl SiteTable {
    pub fn of(history: &History, clinic: &Clinic) -> Self {
        let criteria = measured_criteria(history);
        let metrics = shared_metrics();
        let devices = history.devices();
        let groups = history.patient_groups();

        let mut rows = Vec::new();
        for (order, case) in history.cases.iter().enumerate() {
            let machine_type = match clinic.machine(&case.machine) {
                Some(machine) => machine.profile.name.to_string(),
                None => String::new(),
            };
            for device in &devices {
                let measured: Vec<&Rate> = case
                    .rates
                    .iter()
                    .filter(|rate| rate.is_on(device))
                    .collect();
                let subjects: BTreeSet<Subject> =
                    measured.iter().map(|rate| rate.subject).collect();
                for subject in subjects {
                    rows.push(SiteRow {
                        order,
                        group: groups[order],
                        level: Level::of(subject),
                        machine_type: machine_type.clone(),
                        device: device.clone(),
                        planning_system: case.planning_system.to_string(),
                        weight: case.weight,
                        rates: criteria
                            .iter()
                            .map(|&criterion| find_gpr(&measured, subject, criterion))
                            .collect(),
                        values: metrics
                            .iter()
                            .map(|id| features::value(&case.metrics, subject, id))
                            .collect(),
                    });
                }
            }
        }
        Self {
            criteria,
            metrics,
            rows,
        }
    }

    /// The header, and then each row.
    pub fn cells(&self) -> Vec<Vec<String>> {
        let mut cells = vec![self.header()];
        cells.extend(self.rows.iter().map(SiteRow::cells));
        cells
    }

    fn header(&self) -> Vec<String> {
        let mut header = FIXED_COLUMNS.map(String::from).to_vec();
        for criterion in &self.criteria {
            header.push(format!(
                "gpr {} {} {}",
                criterion.tolerance, criterion.normalisation, criterion.dose_threshold
            ));
        }
        for metric in self.metrics.iter().filter_map(|id| catalogue::find(id)) {
            header.push(format!("{}@{}", metric.id, metric.revision));
        }
        header
    }

    /// Whether any row comes from the simulator.
    pub fn is_simulated(&self) -> bool {
        let simulator = SIMULATOR.to_lowercase();
        self.rows
            .iter()
            .any(|row| row.planning_system.to_lowercase().starts_with(&simulator))
    }

    /// The rows that have all of these features and any of these criteria, by QA device. Each
    /// device counts as a site.
    pub fn sites(
        &self,
        level: Level,
        criteria: &[Criterion],
        feature_ids: &[&str],
    ) -> BTreeMap<String, Vec<Row>> {
        let rate_columns: Vec<Option<usize>> = criteria
            .iter()
            .map(|wanted| {
                self.criteria
                    .iter()
                    .position(|criterion| criterion == wanted)
            })
            .collect();
        let feature_columns: Vec<Option<usize>> = feature_ids
            .iter()
            .map(|wanted| self.metrics.iter().position(|id| id == wanted))
            .collect();

        let mut sites = BTreeMap::<String, Vec<Row>>::new();
        for row in self.rows.iter().filter(|row| row.level == level) {
            let rates: Vec<Option<f64>> = rate_columns
                .iter()
                .map(|&column| row.rates[column?])
                .collect();
            let features: Option<Vec<f64>> = feature_columns
                .iter()
                .map(|&column| row.values[column?])
                .collect();
            if let Some(features) = features
                && rates.iter().any(Option::is_some)
            {
                sites.entry(row.device.key()).or_default().push(Row {
                    features,
                    rates,
                    weight: row.weight,
                    plan: row.order,
                    group: row.group,
                });
            }
        }
        sites
    }
}

/// Other clinics' tables to learn from, and how to learn from them.
pub struct Shared {
    pub method: Method,
    /// Each with the name by which messages call it.
    pub tables: Vec<(String, SiteTable)>,
}

impl Shared {
    pub(super) fn is_simulated(&self) -> bool {
        self.tables.iter().any(|(_, table)| table.is_simulated())
    }

    /// The tables' rows, by site. Rows that are also in the local history are left out, or the
    /// model would have seen its own test plans.
    pub(super) fn other_sites(
        &self,
        level: Level,
        criteria: &[Criterion],
        feature_ids: &[&str],
        local_rows: &[Row],
        notes: &mut Vec<String>,
    ) -> Result<OtherSites, TrainError> {
        let is_local = |row: &Row| local_rows.iter().any(|local| has_same_features(local, row));

        let mut sites = Vec::new();
        for (name, table) in &self.tables {
            let rows_by_device = table.sites(level, criteria, feature_ids);
            if rows_by_device.is_empty() {
                let wanted: Vec<String> = criteria.iter().map(Criterion::in_full).collect();
                return Err(TrainError::TooLittleData(format!(
                    "{name} has no {level} measurement at {} with all of the local plans' metrics",
                    wanted.join(" or ")
                )));
            }

            for (device, rows) in rows_by_device {
                let (local, foreign): (Vec<Row>, Vec<Row>) = rows.into_iter().partition(is_local);
                let left_out = if local.is_empty() {
                    String::new()
                } else {
                    format!(
                        ", and {} that are left out because they are this clinic's own",
                        local.len()
                    )
                };
                notes.push(format!(
                    "{name} gives {} measurements on {device}{left_out}.",
                    foreign.len()
                ));
                if !foreign.is_empty() {
                    sites.push(foreign);
                }
            }
        }

        if sites.is_empty() {
            let message = "the tables hold only this clinic's own plans";
            return Err(TrainError::TooLittleData(message.into()));
        }
        Ok(OtherSites {
            method: self.method,
            sites,
        })
    }
}

/// The comparison is loose enough for a spreadsheet's rounding.
fn has_same_features(local: &Row, shared: &Row) -> bool {
    let mut pairs = local.features.iter().zip(&shared.features);
    pairs.all(|(a, b)| (a - b).abs() <= 1e-3 * (1.0 + a.abs()))
}
