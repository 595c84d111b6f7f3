//! The tables of the metric reference in docs/, written from the catalogue.

use super::catalogue::{Combine, Compute, FAMILIES, Metric};
use super::features;
use crate::domain::plan::ProfileName;

pub fn metric_tables() -> String {
    let table = |(title, metrics): (&str, &[Metric])| {
        let header = "| Id and SR code | Name and formula | Unit | Range | For the plan | Source | Our choice | Confirmed by |\n|---|---|---|---|---|---|---|---|";
        format!(
            "### {title}\n\n{header}\n{}",
            metrics.iter().map(row).collect::<String>()
        )
    };
    FAMILIES.map(table).join("\n")
}

fn row(metric: &Metric) -> String {
    let combined = match metric.compute {
        Compute::PerBeam(_, Combine::Sum) => "sum",
        Compute::PerBeam(_, Combine::Maximum) => "maximum",
        Compute::PerBeam(_, Combine::MuWeighted) => "mean",
        Compute::PerPlan(_) => "plan only",
    };
    let needs = if metric.needs.is_empty() {
        String::new()
    } else {
        format!(" Needs {}.", metric.needs)
    };
    let input = |paper: &str, ids: &[&str]| {
        Some(format!(
            " {paper} input {}.",
            ids.iter().position(|id| *id == metric.id)? + 1
        ))
    };
    let inputs: String = [input("ACLR", &features::ACLR), input("SRS", &features::SRS)]
        .into_iter()
        .flatten()
        .collect();
    let confirmed_by = if metric.confirmed_by.is_empty() {
        "no outside tool"
    } else {
        metric.confirmed_by
    };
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
    format!(
        "| `{id}`<br>{code} | **{label}.** {formula}.{needs}{inputs} | {} | {range} | {combined} | {source} | {choice} | {confirmed_by} |\n",
        unit.symbol
    )
}

pub fn profile_table() -> String {
    let row = |name: ProfileName| {
        let limits = name.limits();
        format!(
            "| `{name}` | {} | {} | {} | {} |\n",
            limits.gantry_speed_deg_per_s,
            limits.leaf_speed_mm_per_s,
            limits.dose_rate_mu_per_min,
            limits.fff_dose_rate_mu_per_min
        )
    };
    format!(
        "| Profile | Gantry, deg/s | Leaf, mm/s | MU/min | FFF MU/min |\n|---|---|---|---|---|\n{}",
        ProfileName::ALL.map(row).concat()
    )
}
