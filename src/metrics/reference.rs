//! The tables of the metric reference in docs/, written from the catalogue.

use super::catalogue::{Combine, Compute, FAMILIES, Family, Metric};
use super::features;
use crate::domain::plan::ProfileName;

/// One Markdown table for each family of metrics, under its heading.
pub fn metric_tables() -> String {
    FAMILIES.map(family_table).join("\n")
}

fn family_table(family: Family) -> String {
    let title = family.title;
    let header = "| Id and SR code | Name and formula | Unit | Range | For the plan | Source \
                  | Our choice | Confirmed by |\n\
                  |---|---|---|---|---|---|---|---|";
    let rows: String = family.metrics.iter().map(metric_row).collect();
    format!("### {title}\n\n{header}\n{rows}")
}

fn metric_row(metric: &Metric) -> String {
    let Metric {
        id,
        code,
        label,
        formula,
        unit,
        range,
        source,
        choice,
        ..
    } = metric;
    let combined = match metric.compute {
        Compute::PerBeam(_, Combine::Sum) => "sum",
        Compute::PerBeam(_, Combine::Maximum) => "maximum",
        Compute::PerBeam(_, Combine::MuWeighted) => "mean",
        Compute::PerPlan(_) | Compute::CopyOfBeam { .. } => "plan only",
    };
    let needs = if metric.needs.is_empty() {
        String::new()
    } else {
        format!(" Needs {}.", metric.needs)
    };
    let inputs = input_note(id, "ACLR", &features::ACLR) + &input_note(id, "SRS", &features::SRS);
    let confirmed_by = if metric.confirmed_by.is_empty() {
        "no outside tool"
    } else {
        metric.confirmed_by
    };

    format!(
        "| `{id}`<br>{code} | **{label}.** {formula}.{needs}{inputs} | {} | {range} | {combined} \
         | {source} | {choice} | {confirmed_by} |\n",
        unit.symbol
    )
}

/// Says which of a paper's inputs the metric is. Empty if it is none of them.
fn input_note(id: &str, paper: &str, inputs: &[&str]) -> String {
    match inputs.iter().position(|input| *input == id) {
        Some(index) => format!(" {paper} input {}.", index + 1),
        None => String::new(),
    }
}

/// The Markdown table of the built-in speed limits.
pub fn profile_table() -> String {
    format!(
        "| Profile | Gantry, deg/s | Leaf, mm/s | MU/min | FFF MU/min |\n|---|---|---|---|---|\n{}",
        ProfileName::ALL.map(profile_row).concat()
    )
}

fn profile_row(name: ProfileName) -> String {
    let limits = name.limits();
    format!(
        "| `{name}` | {} | {} | {} | {} |\n",
        limits.gantry_speed_deg_per_s,
        limits.leaf_speed_mm_per_s,
        limits.dose_rate_mu_per_min,
        limits.fff_dose_rate_mu_per_min
    )
}
