//! `simulate`: a made-up clinic's files.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use chrono::{Days, NaiveDate};
use clap::Args;
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::Exit;
use super::output::{self, say};
use crate::domain::clinic::Purpose;
use crate::domain::gamma::{Criterion, Subject};
use crate::domain::plan::ProfileName;
use crate::formats::dicom::rtplan;
use crate::formats::sheets::Entry;
use crate::learn::simulate::{Design, SimulatedPlan, Site};
use crate::store::Store;
use crate::system::clock;
use crate::system::settings::ANNOTATED;

const EXAMPLE_CONTROL_POINTS: usize = 24;

#[derive(Args)]
pub struct Simulate {
    /// A new or empty folder
    dir: PathBuf,
    /// Past plans, two a day up to yesterday
    #[arg(long, default_value_t = 500, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100_000))]
    plans: u32,
    /// Plans of today, to send to the node before entering their results
    #[arg(long, default_value_t = 30, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100_000))]
    new_plans: u32,
    /// Another seed gives other patients and plans
    #[arg(long, default_value_t = 1)]
    seed: u32,
    /// Measure each arc instead of the whole plan
    #[arg(long)]
    per_beam: bool,
    #[arg(long, default_value = "TrueBeam1", value_name = "NAME", value_parser = plain_name)]
    machine: String,
    #[arg(long, default_value = "truebeam")]
    profile: ProfileName,
    #[arg(long, default_value = "SimArray", value_name = "NAME")]
    device: String,
    /// The linac's leaf-gap error; further from 0, more plans fail
    #[arg(long, default_value_t = Site::new(0).errors.leaf_gap_mm, allow_negative_numbers = true, value_parser = gap_mm)]
    leaf_gap_mm: f64,
    /// The planning system's major version
    #[arg(long, default_value_t = Site::new(0).planning_version)]
    planning_version: u32,
    /// Write only two small plans, simple.dcm and complex.dcm, which never vary
    #[arg(long)]
    examples: bool,
}

fn plain_name(text: &str) -> Result<String, &'static str> {
    let plain = (1..=16).contains(&text.len())
        && text.trim() == text
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || " _-".contains(c));
    if plain {
        Ok(text.into())
    } else {
        Err("use 1 to 16 letters, digits, spaces, _ or -")
    }
}

fn gap_mm(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|mm: &f64| mm.abs() <= 5.0)
        .ok_or("give a number from -5 to 5")
}

/// A plan's file, and its results under the default criteria.
pub fn measured(
    site: &Site,
    plan: &SimulatedPlan,
    per_beam: bool,
) -> Result<(Vec<u8>, Vec<Entry>)> {
    let rates = site.measure(
        plan,
        &Criterion::defaults().map(|(criterion, _)| criterion),
        0,
    );
    let entries = rates
        .into_iter()
        .filter(|rate| (rate.subject != Subject::Plan) == per_beam)
        .map(|rate| Entry {
            psqa_id: String::new(),
            sop_instance_uid: String::new(),
            patient_id: plan.identity.patient_id.clone(),
            plan_label: plan.identity.plan_label.clone(),
            beam: plan
                .plan
                .beams()
                .find(|beam| Subject::Beam(beam.number) == rate.subject)
                .map(|beam| beam.name.clone())
                .unwrap_or_default(),
            date: plan.date.into(),
            device: site.device.clone(),
            tolerance: rate.criterion.tolerance,
            normalisation: None,
            dose_threshold: None,
            gpr: rate.gpr,
        });
    Ok((
        rtplan::write(&plan.identity, &plan.plan)?,
        entries.collect(),
    ))
}

impl Simulate {
    pub fn run(self) -> Result<Exit> {
        let mut site = Site {
            machine: self.machine.clone(),
            profile: self.profile,
            device: self.device.clone(),
            planning_version: self.planning_version,
            ..Site::new(self.seed.into())
        };
        site.errors.leaf_gap_mm = self.leaf_gap_mm;
        fs::create_dir_all(&self.dir)
            .with_context(|| format!("cannot make {}", self.dir.display()))?;
        if self.examples {
            return write_examples(&self.dir);
        } else if fs::read_dir(&self.dir)?.next().is_some() {
            bail!("{} is not empty; name a new folder", self.dir.display());
        }
        let (past, all, today) = (
            self.plans as usize,
            (self.plans + self.new_plans) as usize,
            clock::now().date_naive(),
        );
        let bar = output::progress("Simulating plans and their QA", all);
        self.write_part(
            &site,
            "",
            0..past,
            |index| Site::history_date(index, past, today - Days::new(1)),
            &bar,
        )?;
        self.write_part(&site, "new-", past..all, |_| today, &bar)?;
        bar.finish_and_clear();
        fs::write(
            self.dir.join("psqa.toml"),
            format!(
                "{ANNOTATED}\n[[machines]]\nname = \"{}\"\nprofile = \"{}\"\n",
                site.machine, site.profile
            ),
        )?;
        drop(Store::open(&self.dir.join("data"), Purpose::Practice)?);
        say(format!(
            "Wrote a SIMULATED clinic to {}:",
            self.dir.display()
        ))?;
        say(format!(
            "  plans/ and measurements.csv          {past} past plans and their results"
        ))?;
        say(format!(
            "  new-plans/ and new-measurements.csv  {} plans of today, to send to the node first",
            self.new_plans
        ))?;
        say("  psqa.toml and data/                  settings and an empty practice store")?;
        Ok(Exit::Done)
    }

    fn write_part(
        &self,
        site: &Site,
        prefix: &str,
        indices: Range<usize>,
        date: impl Fn(usize) -> NaiveDate + Sync,
        bar: &ProgressBar,
    ) -> Result<()> {
        let folder = self.dir.join(format!("{prefix}plans"));
        fs::create_dir(&folder)?;
        let write = |index: usize| {
            let plan = site.plan(index, date(index));
            let (file, entries) = measured(site, &plan, self.per_beam)?;
            fs::write(
                folder.join(format!("RP.{}.dcm", plan.identity.patient_id)),
                file,
            )?;
            bar.inc(1);
            Ok(entries)
        };
        let entries = indices
            .into_par_iter()
            .map(write)
            .collect::<Result<Vec<_>>>()?;
        let header = [
            "patient_id",
            "plan_label",
            "beam",
            "date",
            "device",
            "criterion",
            "gpr",
        ]
        .map(String::from)
        .into();
        let row = |own: Entry| {
            vec![
                own.patient_id,
                own.plan_label,
                own.beam,
                own.date.date().to_string(),
                own.device,
                own.tolerance.to_string(),
                own.gpr.to_string(),
            ]
        };
        Ok(fs::write(
            self.dir.join(format!("{prefix}measurements.csv")),
            output::csv(
                [header]
                    .into_iter()
                    .chain(entries.into_iter().flatten().map(row)),
            )?,
        )?)
    }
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
