//! Seven SIMULATED clinics that differ as the ACLR paper's do, written as tables and put through
//! `psqa sites compare`.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use chrono::NaiveDate;
use psqa::domain::gamma::{Criterion, Subject};
use psqa::domain::plan::{ProfileName, SIMULATOR};
use psqa::learn::model::Level;
use psqa::learn::simulate::{Errors, Site};
use psqa::learn::train::site_table::{SiteRow, SiteTable};
use psqa::metrics::{self, features};
use rayon::iter::{IntoParallelIterator, ParallelIterator};

const PLANS: usize = 320;

/// How a clinic differs from the simulator's usual site.
struct Clinic {
    profile: ProfileName,
    /// For each arc.
    control_points: usize,
    // The QA device's errors.
    blur_mm: f64,
    noise_sd: f64,
    // The leaves' errors.
    leaf_gap_mm: f64,
    leaf_lag_s: f64,
    tongue_and_groove: f64,
}

const CLINICS: [Clinic; 7] = [
    Clinic {
        profile: ProfileName::TrueBeam,
        control_points: 178,
        blur_mm: 3.0,
        noise_sd: 0.016,
        leaf_gap_mm: -0.35,
        leaf_lag_s: 0.04,
        tongue_and_groove: 0.24,
    },
    Clinic {
        profile: ProfileName::Clinac,
        control_points: 178,
        blur_mm: 3.0,
        noise_sd: 0.016,
        leaf_gap_mm: -0.50,
        leaf_lag_s: 0.06,
        tongue_and_groove: 0.24,
    },
    Clinic {
        profile: ProfileName::Clinac,
        control_points: 90,
        blur_mm: 2.5,
        noise_sd: 0.012,
        leaf_gap_mm: -0.45,
        leaf_lag_s: 0.05,
        tongue_and_groove: 0.24,
    },
    Clinic {
        profile: ProfileName::Agility,
        control_points: 120,
        blur_mm: 3.5,
        noise_sd: 0.018,
        leaf_gap_mm: -0.40,
        leaf_lag_s: 0.03,
        tongue_and_groove: 0.24,
    },
    Clinic {
        profile: ProfileName::Agility,
        control_points: 90,
        blur_mm: 2.5,
        noise_sd: 0.016,
        leaf_gap_mm: -0.25,
        leaf_lag_s: 0.04,
        tongue_and_groove: 0.24,
    },
    Clinic {
        profile: ProfileName::TrueBeam,
        control_points: 178,
        blur_mm: 3.0,
        noise_sd: 0.014,
        leaf_gap_mm: -0.08,
        leaf_lag_s: 0.02,
        tongue_and_groove: 0.08,
    },
    Clinic {
        profile: ProfileName::TrueBeam,
        control_points: 120,
        blur_mm: 2.5,
        noise_sd: 0.012,
        leaf_gap_mm: -0.12,
        leaf_lag_s: 0.02,
        tongue_and_groove: 0.12,
    },
];

impl Clinic {
    fn site(&self, seed: u64) -> Site {
        let usual = Site::new(seed);
        Site {
            profile: self.profile,
            control_points: self.control_points,
            errors: Errors {
                blur_mm: self.blur_mm,
                noise_sd: self.noise_sd,
                leaf_gap_mm: self.leaf_gap_mm,
                leaf_lag_s: self.leaf_lag_s,
                tongue_and_groove: self.tongue_and_groove,
                ..usual.errors
            },
            ..usual
        }
    }
}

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

fn fails(row: &SiteRow) -> bool {
    let mut rates = row.rates.iter().flatten().zip(Criterion::defaults());
    rates.any(|(&gpr, (_, limit))| limit.is_failed_by(gpr))
}

fn table(site: &Site) -> Result<SiteTable> {
    let criteria = Criterion::defaults().map(|(criterion, _)| criterion);
    let rows = (0..PLANS)
        .into_par_iter()
        .map(|order| row(site, order, &criteria))
        .collect::<Result<Vec<_>>>()?;
    Ok(SiteTable {
        criteria: criteria.into(),
        metrics: features::ACLR.into(),
        rows,
    })
}

fn write_csv(table: &SiteTable, path: &Path) -> Result<()> {
    let mut writer = csv::Writer::from_path(path)?;
    for cells in table.cells() {
        writer.write_record(cells)?;
    }
    Ok(writer.flush()?)
}

fn main() -> Result<()> {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let mut compare = Command::new(env!("CARGO_BIN_EXE_psqa"));
    compare
        .current_dir(folder)
        .args(["sites", "compare", "--by-site"]);

    for (seed, clinic) in (1..).zip(CLINICS) {
        let table = table(&clinic.site(seed))?;
        let failing = table.rows.iter().filter(|row| fails(row)).count();
        println!("clinic {seed}: {failing} of {PLANS} plans fail");

        let name = format!("clinic{seed}.csv");
        write_csv(&table, &folder.join(&name))?;
        compare.arg(name);
    }
    ensure!(compare.status()?.success());
    Ok(())
}
