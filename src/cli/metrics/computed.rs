//! One file's metrics, and the rows in which they are listed.

use serde_json::Value;

use crate::formats::report::numbers::significant;
use crate::metrics::{GroupMetrics, MetricValues, catalogue};

const LEADING_COLUMNS: [&str; 5] = [
    "file",
    "plan_label",
    "fraction_group",
    "beam_number",
    "profile",
];

pub struct Computed {
    pub file: String,
    pub label: String,
    pub groups: Vec<GroupMetrics>,
    /// What was left out of the plan.
    pub notes: Vec<String>,
}

/// The values of one beam, or of all the beams of a fraction group together.
pub struct Row<'a> {
    plan: &'a Computed,
    group: &'a GroupMetrics,
    /// None for all together.
    pub beam_number: Option<i32>,
    pub profile: String,
    values: &'a MetricValues,
}

impl Computed {
    /// The row of all the group's beams together.
    pub fn plan_row<'a>(&'a self, group: &'a GroupMetrics) -> Row<'a> {
        let mut profiles: Vec<&str> = group
            .beams
            .iter()
            .map(|beam| beam.profile.name.as_str())
            .collect();
        profiles.sort_unstable();
        profiles.dedup();
        Row {
            plan: self,
            group,
            beam_number: None,
            profile: profiles.join("+"),
            values: &group.plan,
        }
    }

    /// The plan's row, and then one for each beam.
    pub fn rows<'a>(&'a self, group: &'a GroupMetrics) -> Vec<Row<'a>> {
        let mut rows = vec![self.plan_row(group)];
        for beam in &group.beams {
            rows.push(Row {
                plan: self,
                group,
                beam_number: Some(beam.beam_number),
                profile: beam.profile.name.to_string(),
                values: &beam.values,
            });
        }
        rows
    }

    pub fn all_rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.groups.iter().flat_map(|group| self.rows(group))
    }
}

impl Row<'_> {
    /// The metric's value, rounded for a table.
    pub fn readable(&self, metric_id: &str) -> String {
        self.values.get(metric_id).map_or("-".into(), significant)
    }

    /// One for each of [`columns`].
    pub fn cells(&self) -> impl Iterator<Item = Value> {
        let leading: [Value; LEADING_COLUMNS.len()] = [
            self.plan.file.as_str().into(),
            self.plan.label.as_str().into(),
            self.group.fraction_group.into(),
            self.beam_number.into(),
            self.profile.as_str().into(),
        ];
        let metrics = self.values.iter().map(|(_, value)| value.into());
        leading.into_iter().chain(metrics)
    }
}

/// The header of CSV, and the keys of JSON.
pub fn columns() -> impl Iterator<Item = String> {
    let metric_ids = catalogue::all().iter().map(|metric| metric.id);
    LEADING_COLUMNS
        .into_iter()
        .chain(metric_ids)
        .map(String::from)
}
