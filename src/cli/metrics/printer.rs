//! Printing metrics plan by plan, as a table, CSV or JSON.

use anyhow::Result;
use serde_json::{Map, Value};

use super::computed::{Computed, columns};
use crate::cli::output::{self, Format, remark, say};
use crate::formats::report::text;
use crate::metrics::{GroupMetrics, catalogue};

const OVERVIEW_LABELS: [&str; 5] = ["file", "plan_label", "group", "beams", "profile"];
const OVERVIEW_METRICS: [&str; 8] = [
    "mu",
    "mcs",
    "sas_10mm",
    "gap_mean_mm",
    "edge_metric_per_mm",
    "leaf_travel_mm",
    "mi_total_0p5",
    "delivery_time_s",
];

/// How much a table shows. CSV and JSON always have everything.
#[derive(PartialEq)]
pub enum Detail {
    Full,
    /// Several plans get an overview instead, with a row each.
    FullForOnePlan,
}

pub struct Printer {
    format: Format,
    detail: Detail,
    plans: usize,
    /// This and the overview are held back until it is known whether there is a second plan.
    first_plan: Option<Computed>,
    overview: Vec<Vec<String>>,
}

impl Printer {
    pub fn new(format: Format, detail: Detail) -> Self {
        Self {
            format,
            detail,
            plans: 0,
            first_plan: None,
            overview: Vec::new(),
        }
    }

    pub fn add(&mut self, plan: Computed) -> Result<()> {
        for note in &plan.notes {
            remark(format!("{}: {note}", plan.file));
        }

        self.plans += 1;
        match self.format {
            Format::Csv => self.print_csv(&plan),
            Format::Json => self.print_json(&plan),
            Format::Table if self.detail == Detail::Full => say(full_tables(&plan)),
            Format::Table => {
                for group in &plan.groups {
                    self.overview.push(overview_row(&plan, group));
                }
                self.first_plan.get_or_insert(plan);
                Ok(())
            }
        }
    }

    fn print_csv(&self, plan: &Computed) -> Result<()> {
        let mut rows = Vec::new();
        if self.plans == 1 {
            rows.push(columns().collect());
        }
        for row in plan.all_rows() {
            rows.push(row.cells().map(csv_cell).collect());
        }
        output::write(&output::csv(rows)?)
    }

    /// All plans make one array, with an object on each line. `finish` closes it.
    fn print_json(&self, plan: &Computed) -> Result<()> {
        let mut objects = Vec::new();
        for row in plan.all_rows() {
            let fields: Map<String, Value> = columns().zip(row.cells()).collect();
            objects.push(Value::Object(fields).to_string());
        }
        let opening = if self.plans == 1 { "[" } else { "," };
        output::write(format!("{opening}\n{}", objects.join(",\n")).as_bytes())
    }

    pub fn finish(self) -> Result<()> {
        match self.format {
            Format::Csv if self.plans == 0 => output::write(&output::csv([columns().collect()])?),
            Format::Csv => Ok(()),
            Format::Json if self.plans == 0 => say("[]"),
            Format::Json => say("\n]"),
            Format::Table => self.print_what_was_held_back(),
        }
    }

    fn print_what_was_held_back(self) -> Result<()> {
        let Some(first_plan) = self.first_plan else {
            return Ok(());
        };
        if self.plans == 1 {
            return output::write(full_tables(&first_plan).as_bytes());
        }

        let header = OVERVIEW_LABELS.into_iter().chain(OVERVIEW_METRICS);
        say(text::table(header, self.overview))?;
        remark("For every metric and beam, add --all or --format csv.");
        Ok(())
    }
}

fn csv_cell(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        number => number.to_string(),
    }
}

fn overview_row(plan: &Computed, group: &GroupMetrics) -> Vec<String> {
    let row = plan.plan_row(group);
    let mut cells = vec![
        plan.file.clone(),
        plan.label.clone(),
        group.fraction_group.to_string(),
        group.beams.len().to_string(),
        row.profile.clone(),
    ];
    cells.extend(OVERVIEW_METRICS.map(|id| row.readable(id)));
    cells
}

/// One table for each fraction group.
fn full_tables(plan: &Computed) -> String {
    let tables: Vec<String> = plan
        .groups
        .iter()
        .map(|group| full_table(plan, group))
        .collect();
    tables.join("\n")
}

/// It has a line for each metric, and a column for the plan and for each beam.
fn full_table(plan: &Computed, group: &GroupMetrics) -> String {
    let subjects = plan.rows(group);
    let title = format!(
        "{}: plan {:?}, fraction group {}, profile {}",
        plan.file, plan.label, group.fraction_group, subjects[0].profile
    );

    let mut header = vec!["metric".to_string(), "unit".to_string()];
    for subject in &subjects {
        header.push(match subject.beam_number {
            Some(number) => format!("beam {number}"),
            None => "plan".into(),
        });
    }

    let mut lines = Vec::new();
    for metric in catalogue::all() {
        let mut line = vec![metric.id.to_string(), metric.unit.symbol.to_string()];
        line.extend(subjects.iter().map(|subject| subject.readable(metric.id)));
        lines.push(line);
    }
    format!(
        "{}\n{}\n",
        text::printable(&title),
        text::table(header, lines)
    )
}
