//! `simulate`: a made-up clinic's plans, results and settings, as files.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use chrono::{Days, NaiveDate};
use clap::Args;
use indicatif::ProgressBar;
use rayon::iter::{IntoParallelIterator, ParallelIterator};

use super::exit::{Exit, UsageError};
use super::logs::simulate_fraction;
use super::output::{self, say};
use super::progress;
use crate::domain::clinic::Purpose;
use crate::domain::gamma::{Criterion, Subject};
use crate::domain::names::{DeviceName, MachineName};
use crate::domain::plan::ProfileName;
use crate::formats::dicom::rtplan;
use crate::formats::report::pages::Fonts;
use crate::formats::report::simulated_qa;
use crate::formats::sheets::Entry;
use crate::formats::trajectory::Version;
use crate::learn::model::Level;
use crate::learn::simulate::{DeliveryFault, Design, SimulatedPlan, Site};
use crate::store;
use crate::system::clock;
use crate::system::settings::ANNOTATED;

const EXAMPLE_CONTROL_POINTS: usize = 24;
const PLANS_PER_REPORTED_PLAN: usize = 3;

#[derive(Args)]
pub struct Simulate {
    /// A new or empty folder
    dir: PathBuf,
    /// Past plans, two a day up to yesterday
    #[arg(
        long,
        default_value_t = 500,
        value_name = "N",
        value_parser = clap::value_parser!(u32).range(..=100_000)
    )]
    plans: u32,
    /// Plans of today, to send to the node before entering their results
    #[arg(
        long,
        default_value_t = 30,
        value_name = "N",
        value_parser = clap::value_parser!(u32).range(..=100_000)
    )]
    new_plans: u32,
    /// Another seed gives other patients and plans
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// Measure each arc instead of the whole plan
    #[arg(long)]
    per_beam: bool,
    /// Put the results of every third plan into PDF reports, and not into the table
    #[arg(long, conflicts_with = "per_beam")]
    reports: bool,
    #[arg(long, default_value = "TrueBeam1", value_name = "NAME", value_parser = plain_name)]
    machine: MachineName,
    #[arg(long, default_value = "truebeam")]
    profile: ProfileName,
    #[arg(long, default_value = "SimArray", value_name = "NAME")]
    device: DeviceName,
    /// The linac's leaf-gap error; further from 0, more plans fail
    #[arg(
        long,
        default_value_t = Site::new(0).errors.leaf_gap_mm,
        allow_negative_numbers = true,
        value_parser = gap_mm
    )]
    leaf_gap_mm: f64,
    /// The planning system's major version
    #[arg(long, default_value_t = Site::new(0).planning_version)]
    planning_version: u32,
    /// Deliver so many of today's plans, and write their trajectory logs (6 MB a plan)
    #[arg(long, default_value_t = 0, value_name = "N")]
    logs: usize,
    /// A fault in the first plan's delivery; repeat it for the second plan's, and so on
    #[arg(long = "log-fault", value_name = "FAULT")]
    log_faults: Vec<DeliveryFault>,
    /// Of the logs' format
    #[arg(long, default_value = "3", value_name = "VERSION")]
    log_version: Version,
    /// Write only two small plans, simple.dcm and complex.dcm, which never vary
    #[arg(long)]
    examples: bool,
}

fn plain_name(text: &str) -> Result<MachineName, &'static str> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || " _-".contains(letter);
    if (1..=16).contains(&text.len()) && text.trim() == text && text.chars().all(is_plain) {
        Ok(text.into())
    } else {
        Err("use 1 to 16 letters, digits, spaces, _ or -")
    }
}

fn gap_mm(text: &str) -> Result<f64, &'static str> {
    match text.parse::<f64>() {
        Ok(gap_mm) if gap_mm.abs() <= 5.0 => Ok(gap_mm),
        _ => Err("give a number from -5 to 5"),
    }
}

impl Simulate {
    pub fn run(self) -> Result<Exit> {
        if self.delivered_plans() > self.new_plans as usize {
            let problem = "there are more logs or faults than --new-plans";
            return Err(UsageError(problem.into()).into());
        }
        fs::create_dir_all(&self.dir)
            .with_context(|| format!("cannot make {}", self.dir.display()))?;
        if self.examples {
            return write_examples(&self.dir);
        }
        if fs::read_dir(&self.dir)?.next().is_some() {
            bail!("{} is not empty; name a new folder", self.dir.display());
        }

        let site = self.site();
        self.write_plans_and_results(&site)?;
        self.write_logs(&site)?;
        let settings = format!(
            "{ANNOTATED}\n[[machines]]\nname = \"{}\"\nprofile = \"{}\"\n",
            site.machine, site.profile
        );
        fs::write(self.dir.join("psqa.toml"), settings)?;
        drop(store::open(&self.dir.join("data"), Purpose::Practice)?);

        say(format!(
            "Wrote a SIMULATED clinic to {}:",
            self.dir.display()
        ))?;
        say(format!(
            "  plans/ and measurements.csv          {} past plans and their results",
            self.plans
        ))?;
        say(format!(
            "  new-plans/ and new-measurements.csv  {} plans of today, to send to the node first",
            self.new_plans
        ))?;
        if self.reports {
            say("  reports/ and new-reports/            the results of every third plan, as PDF")?;
        }
        if self.delivered_plans() > 0 {
            say("  new-logs/                            trajectory logs of today's first plans")?;
        }
        say("  psqa.toml and data/                  settings and an empty practice store")?;
        Ok(Exit::Done)
    }

    fn site(&self) -> Site {
        let mut site = Site {
            machine: self.machine.clone(),
            profile: self.profile,
            device: self.device.clone(),
            planning_version: self.planning_version,
            ..Site::new(self.seed.into())
        };
        site.errors.leaf_gap_mm = self.leaf_gap_mm;
        site
    }

    fn write_plans_and_results(&self, site: &Site) -> Result<()> {
        let past = self.plans as usize;
        let all = past + self.new_plans as usize;
        let today = clock::now().date_naive();
        let past_date = |index| Site::history_date(index, past, today - Days::new(1));

        let bar = progress::bar("Simulating plans and their QA", all);
        self.write_part(site, "", 0..past, past_date, &bar)?;
        self.write_part(site, "new-", past..all, |_| today, &bar)?;
        bar.finish_and_clear();
        Ok(())
    }

    fn delivered_plans(&self) -> usize {
        self.logs.max(self.log_faults.len())
    }

    fn write_logs(&self, site: &Site) -> Result<()> {
        let folder = self.dir.join("new-logs");
        let today = clock::now().date_naive();
        for offset in 0..self.delivered_plans() {
            let SimulatedPlan { identity, plan, .. } =
                site.plan(self.plans as usize + offset, today);
            let fault = self.log_faults.get(offset).copied();
            simulate_fraction(&folder, site, &identity, &plan, fault, self.log_version)?;
        }
        Ok(())
    }

    /// Writes a folder of plans and a table of their results. Both names start with `prefix`.
    fn write_part(
        &self,
        site: &Site,
        prefix: &str,
        indices: Range<usize>,
        date_of: impl Fn(usize) -> NaiveDate + Sync,
        bar: &ProgressBar,
    ) -> Result<()> {
        let level = if self.per_beam {
            Level::Beam
        } else {
            Level::Plan
        };
        let folder = self.dir.join(format!("{prefix}plans"));
        fs::create_dir(&folder)?;

        let reports = self.dir.join(format!("{prefix}reports"));
        if self.reports {
            fs::create_dir(&reports)?;
        }
        let fonts = Fonts::new(None)?;

        let write_plan = |index: usize| {
            let plan = site.plan(index, date_of(index));
            let Measured { file, results } = measure(site, &plan, level)?;
            let name = format!("RP.{}.dcm", plan.identity.patient_id);
            fs::write(folder.join(name), file)?;
            bar.inc(1);
            if self.reports && index.is_multiple_of(PLANS_PER_REPORTED_PLAN) {
                write_reports(&reports, &results, &fonts)?;
                return Ok(Vec::new());
            }
            Ok(results)
        };
        let results_by_plan: Vec<Vec<Entry>> = indices
            .into_par_iter()
            .map(write_plan)
            .collect::<Result<_>>()?;

        let table = results_csv(results_by_plan.into_iter().flatten())?;
        fs::write(self.dir.join(format!("{prefix}measurements.csv")), table)?;
        Ok(())
    }
}

/// A simulated plan as a clinic would have it.
pub struct Measured {
    /// Its DICOM file.
    pub file: Vec<u8>,
    pub results: Vec<Entry>,
}

/// Measures the whole plan or each of its beams, under the default criteria.
pub fn measure(site: &Site, simulated: &SimulatedPlan, level: Level) -> Result<Measured> {
    let SimulatedPlan { identity, plan, .. } = simulated;
    let criteria = Criterion::defaults().map(|(criterion, _)| criterion);

    let mut results = Vec::new();
    for rate in site.measure(simulated, &criteria, 0) {
        let beam = match (level, rate.subject) {
            (Level::Plan, Subject::Plan) => None,
            (Level::Beam, Subject::Beam(number)) => plan.beams().find(|beam| beam.number == number),
            _ => continue,
        };
        results.push(Entry {
            psqa_id: String::new(),
            sop_instance_uid: String::new(),
            patient_id: identity.patient_id.clone(),
            plan_label: identity.plan_label.clone(),
            beam: beam.map(|beam| beam.name.clone()).unwrap_or_default(),
            date: simulated.date.into(),
            device: site.device.clone(),
            tolerance: rate.criterion.tolerance,
            normalisation: None,
            dose_threshold: None,
            gpr: rate.gpr,
        });
    }

    let file = rtplan::write(identity, plan)?;
    Ok(Measured { file, results })
}

/// One for each of a plan's results, since a report has one criterion.
fn write_reports(folder: &Path, results: &[Entry], fonts: &Fonts) -> Result<()> {
    for (number, result) in (1..).zip(results) {
        let name = format!("{}-{number}.pdf", result.patient_id);
        fs::write(folder.join(name), simulated_qa::pdf(result, fonts)?)?;
    }
    Ok(())
}

fn results_csv(results: impl Iterator<Item = Entry>) -> Result<Vec<u8>> {
    let header = [
        "patient_id",
        "plan_label",
        "beam",
        "date",
        "device",
        "criterion",
        "gpr",
    ];
    let row = |result: Entry| {
        vec![
            result.patient_id,
            result.plan_label,
            result.beam,
            result.date.date().to_string(),
            result.device.to_string(),
            result.tolerance.to_string(),
            result.gpr.to_string(),
        ]
    };
    output::csv_with_header(&header, results.map(row))
}

fn write_examples(folder: &Path) -> Result<Exit> {
    let site = Site {
        control_points: EXAMPLE_CONTROL_POINTS,
        ..Site::new(0)
    };
    let date = NaiveDate::from_ymd_opt(2024, 1, 15).unwrap_or_default();
    for (index, design) in [Design::SIMPLE, Design::COMPLEX].into_iter().enumerate() {
        let SimulatedPlan { identity, plan, .. } = site.designed_plan(index, date, design);
        let path = folder.join(format!("{}.dcm", design.label.to_lowercase()));
        fs::write(&path, rtplan::write(&identity, &plan)?)?;
        say(format!("Wrote {}", path.display()))?;
    }
    Ok(Exit::Done)
}
