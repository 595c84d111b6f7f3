//! A clinic's measurements as it can share them: metrics and rates, with no name, id, UID, label or date.

use std::collections::BTreeMap;

use super::History;
use crate::domain::clinic::Clinic;
use crate::domain::gamma::{Criterion, device_key};
use crate::learn::model::{Level, Row};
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
    /// Each in today's revision.
    pub metrics: Vec<&'static str>,
    pub rows: Vec<SiteRow>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SiteRow {
    /// The plan's place among the others, shared by its beams.
    pub order: usize,
    pub group: usize,
    pub level: Level,
    pub machine_type: String,
    pub device: String,
    pub planning_system: String,
    pub weight: f64,
    pub rates: Vec<Option<f64>>,
    pub values: Vec<Option<f64>>,
}

/// ACLR's inputs at this level.
pub fn shared_features(level: Level) -> Vec<&'static str> {
    level.features(features::ACLR)
}

impl SiteTable {
    pub fn of(history: &History, clinic: &Clinic) -> Self {
        let criteria: BTreeMap<String, Criterion> = history
            .rates()
            .map(|rate| (rate.criterion.in_full(), rate.criterion))
            .collect();
        let mut table = Self {
            criteria: criteria.into_values().collect(),
            metrics: shared_features(Level::Plan),
            rows: Vec::new(),
        };
        table.metrics.extend(
            shared_features(Level::Beam)
                .into_iter()
                .filter(|id| !features::ACLR.contains(id)),
        );
        let (mut groups, devices) = (BTreeMap::new(), history.devices());
        for (order, case) in history.cases.iter().enumerate() {
            let next_group = groups.len();
            let group = *groups.entry(case.patient).or_insert(next_group);
            for device in &devices {
                let rates = || case.rates.iter().filter(|rate| rate.is_on(device));
                for (subject, level) in rates()
                    .map(|rate| (rate.subject, rate.level()))
                    .collect::<BTreeMap<_, _>>()
                {
                    let rate = |criterion: &Criterion| {
                        rates()
                            .find(|rate| rate.subject == subject && rate.criterion == *criterion)
                            .map(|rate| rate.gpr)
                    };
                    table.rows.push(SiteRow {
                        order,
                        group,
                        level,
                        machine_type: clinic
                            .machine(&case.machine)
                            .map(|machine| machine.profile.name.to_string())
                            .unwrap_or_default(),
                        device: device.clone(),
                        planning_system: case.planning_system.to_string(),
                        weight: case.weight,
                        rates: table.criteria.iter().map(rate).collect(),
                        values: table
                            .metrics
                            .iter()
                            .map(|id| features::value(&case.metrics, subject, id))
                            .collect(),
                    });
                }
            }
        }
        table
    }

    /// The header, and then each row.
    pub fn cells(&self) -> Vec<Vec<String>> {
        let rates = self.criteria.iter().map(|own| {
            format!(
                "gpr {} {} {}",
                own.tolerance, own.normalisation, own.dose_threshold
            )
        });
        let metrics = self
            .metrics
            .iter()
            .filter_map(|id| catalogue::find(id))
            .map(|metric| format!("{}@{}", metric.id, metric.revision));
        let row = |row: &SiteRow| {
            let fixed = [
                row.order.to_string(),
                format!("g{}", row.group),
                row.level.to_string(),
                row.machine_type.clone(),
                row.device.clone(),
                row.planning_system.clone(),
                row.weight.to_string(),
            ];
            fixed
                .into_iter()
                .chain(
                    row.rates
                        .iter()
                        .chain(&row.values)
                        .map(|value| value.map(|value| value.to_string()).unwrap_or_default()),
                )
                .collect()
        };
        [FIXED_COLUMNS
            .map(String::from)
            .into_iter()
            .chain(rates)
            .chain(metrics)
            .collect()]
        .into_iter()
        .chain(self.rows.iter().map(row))
        .collect()
    }

    pub fn is_simulated(&self) -> bool {
        self.rows.iter().any(|row| {
            row.planning_system
                .to_lowercase()
                .starts_with(&crate::domain::plan::SIMULATOR.to_lowercase())
        })
    }

    /// By QA device, each of which counts as a site: the rows with all of these metrics and any of these criteria.
    pub fn sites(
        &self,
        level: Level,
        criteria: &[Criterion],
        ids: &[&str],
    ) -> BTreeMap<String, Vec<Row>> {
        let rates: Vec<Option<usize>> = criteria
            .iter()
            .map(|wanted| self.criteria.iter().position(|own| own == wanted))
            .collect();
        let metrics: Vec<Option<usize>> = ids
            .iter()
            .map(|wanted| self.metrics.iter().position(|own| own == wanted))
            .collect();
        let mut sites = BTreeMap::<String, Vec<Row>>::new();
        for row in self.rows.iter().filter(|row| row.level == level) {
            let rates: Vec<Option<f64>> = rates.iter().map(|&column| row.rates[column?]).collect();
            let features: Option<Vec<f64>> =
                metrics.iter().map(|&column| row.values[column?]).collect();
            if let Some(features) = features.filter(|_| rates.iter().any(Option::is_some)) {
                sites.entry(device_key(&row.device)).or_default().push(Row {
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

/// Named tables to learn from, and how.
pub struct Shared {
    pub method: crate::learn::model::Method,
    pub tables: Vec<(String, SiteTable)>,
}

impl Shared {
    /// A plan of the local history is left out of the tables, or the model would have seen its own test plans.
    pub(super) fn other_sites(
        &self,
        level: Level,
        criteria: &[Criterion],
        ids: &[&str],
        local: &[Row],
        notes: &mut Vec<String>,
    ) -> Result<crate::learn::model::OtherSites, String> {
        // Loose enough for a spreadsheet's rounding.
        let is_local = |row: &Row| {
            local.iter().any(|own| {
                own.features
                    .iter()
                    .zip(&row.features)
                    .all(|(a, b)| (a - b).abs() <= 1e-3 * (1.0 + a.abs()))
            })
        };
        let mut sites = Vec::new();
        for (name, table) in &self.tables {
            let of_table = table.sites(level, criteria, ids);
            if of_table.is_empty() {
                let wanted: Vec<String> = criteria.iter().map(Criterion::in_full).collect();
                return Err(format!(
                    "{name} has no {level} measurement at {} with all of the local plans' metrics",
                    wanted.join(" or ")
                ));
            }
            for (device, rows) in of_table {
                let (own, rows): (Vec<Row>, Vec<Row>) = rows.into_iter().partition(is_local);
                let left_out = if own.is_empty() {
                    String::new()
                } else {
                    format!(
                        ", and {} that are left out because they are this clinic's own",
                        own.len()
                    )
                };
                notes.push(format!(
                    "{name} gives {} measurements on {device}{left_out}.",
                    rows.len()
                ));
                sites.extend((!rows.is_empty()).then_some(rows));
            }
        }
        if sites.is_empty() {
            Err("the tables hold only this clinic's own plans".into())
        } else {
            Ok(crate::learn::model::OtherSites {
                method: self.method,
                sites,
            })
        }
    }
}
