//! Seven SIMULATED clinics that differ as the ACLR paper's do, written as tables and put through `psqa sites compare`.

use std::process::Command;

use anyhow::{Result, ensure};
use chrono::NaiveDate;
use psqa::domain::gamma::{Criterion, Subject};
use psqa::domain::plan::{ProfileName, SIMULATOR};
use psqa::learn::model::Level;
use psqa::learn::simulate::{Errors, Site};
use psqa::learn::train::site_table::{SiteRow, SiteTable};
use psqa::metrics::{self, features};
use rayon::prelude::*;

const PLANS: usize = 320;
/// Machine limits, control points for each arc, the device's blur and noise, and the leaves' gap, lag and groove.
const CLINICS: [(ProfileName, usize, [f64; 5]); 7] = [
    (ProfileName::TrueBeam, 178, [3.0, 0.016, -0.35, 0.04, 0.24]),
    (ProfileName::Clinac, 178, [3.0, 0.016, -0.50, 0.06, 0.24]),
    (ProfileName::Clinac, 90, [2.5, 0.012, -0.45, 0.05, 0.24]),
    (ProfileName::Agility, 120, [3.5, 0.018, -0.40, 0.03, 0.24]),
    (ProfileName::Agility, 90, [2.5, 0.016, -0.25, 0.04, 0.24]),
    (ProfileName::TrueBeam, 178, [3.0, 0.014, -0.08, 0.02, 0.08]),
    (ProfileName::TrueBeam, 120, [2.5, 0.012, -0.12, 0.02, 0.12]),
];

fn row(site: &Site, order: usize, criteria: &[Criterion]) -> Result<SiteRow> {
    let plan = site.plan(order, NaiveDate::default());
    let metrics = metrics::of_plan(&plan.plan, |_| site.profile.limits())?.remove(0);
    Ok(SiteRow {
        order,
        group: order,
        level: Level::Plan,
        machine_type: site.profile.to_string(),
        device: site.device.clone(),
        planning_system: SIMULATOR.into(),
        weight: 1.0,
        rates: site
            .measure(&plan, criteria, 0)
            .iter()
            .filter(|rate| rate.subject == Subject::Plan)
            .map(|rate| Some(rate.gpr))
            .collect(),
        values: features::ACLR
            .map(|id| features::value(&metrics, Subject::Plan, id))
            .into(),
    })
}

fn main() -> Result<()> {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
    let mut compare = Command::new(env!("CARGO_BIN_EXE_psqa"));
    compare
        .current_dir(folder)
        .args(["sites", "compare", "--by-site"]);
    let (criteria, limits): (Vec<Criterion>, Vec<_>) = Criterion::defaults().into_iter().unzip();
    for (
        seed,
        (
            profile,
            control_points,
            [
                blur_mm,
                noise_sd,
                leaf_gap_mm,
                leaf_lag_s,
                tongue_and_groove,
            ],
        ),
    ) in (1..).zip(CLINICS)
    {
        let usual = Site::new(seed);
        let site = Site {
            profile,
            control_points,
            errors: Errors {
                blur_mm,
                noise_sd,
                leaf_gap_mm,
                leaf_lag_s,
                tongue_and_groove,
                ..usual.errors
            },
            ..usual
        };
        let rows = (0..PLANS)
            .into_par_iter()
            .map(|order| row(&site, order, &criteria))
            .collect::<Result<Vec<_>>>()?;
        let fails = |row: &&SiteRow| {
            row.rates
                .iter()
                .flatten()
                .zip(&limits)
                .any(|(&gpr, limit)| limit.is_failed_by(gpr))
        };
        println!(
            "clinic {seed}: {} of {PLANS} plans fail",
            rows.iter().filter(fails).count()
        );
        let name = format!("clinic{seed}.csv");
        let mut writer = csv::Writer::from_path(folder.join(&name))?;
        SiteTable {
            criteria: criteria.clone(),
            metrics: features::ACLR.into(),
            rows,
        }
        .cells()
        .iter()
        .try_for_each(|cells| writer.write_record(cells))?;
        compare.arg(name);
    }
    ensure!(compare.status()?.success());
    Ok(())
}
