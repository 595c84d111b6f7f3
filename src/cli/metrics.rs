//! `metrics`: plan files and folders, on all cores, written as they are done.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use rayon::prelude::*;
use serde_json::{Map, Value};

use super::output::{self, Format, Listing, remark, say};
use super::{Context, Exit, files};
use crate::domain::clinic::Clinic;
use crate::domain::plan::{Beam, Declined, ProfileName};
use crate::formats::dicom::rtplan;
use crate::formats::report::numbers::significant;
use crate::formats::report::text;
use crate::metrics::{self, GroupMetrics, MetricValues, catalogue};

/// Files in hand at once, so that memory does not grow with the folder.
const BATCH: usize = 128;
const LEADING_COLUMNS: [&str; 5] = [
    "file",
    "plan_label",
    "fraction_group",
    "beam_number",
    "profile",
];
const OVERVIEW: [&str; 8] = [
    "mu",
    "mcs",
    "sas_10mm",
    "gap_mean_mm",
    "edge_metric_per_mm",
    "leaf_travel_mm",
    "mi_total_0p5",
    "delivery_time_s",
];

#[derive(Args)]
pub struct Metrics {
    /// Plan files, or folders to search; files that are not plans are passed over
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The machine's limits: halcyon, truebeam, clinac, agility or generic [default: the machine's in --config, or else matched to the plan]
    #[arg(long)]
    profile: Option<ProfileName>,
    /// In a table, show every metric and beam even for several plans
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    listing: Listing,
}

struct Computed {
    file: String,
    label: String,
    groups: Vec<GroupMetrics>,
    notes: Vec<String>,
}

/// The plan's or a beam's values.
struct Row<'a> {
    plan: &'a Computed,
    group: &'a GroupMetrics,
    beam_number: Option<i32>,
    profile: String,
    values: &'a MetricValues,
}

impl Metrics {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let clinic = context
            .config
            .as_ref()
            .map(|_| context.settings())
            .transpose()?
            .map(|settings| settings.clinic);
        let (paths, mut failed) = files::walk(&self.paths);
        let bar = output::quiet_progress("Computing metrics", paths.len());
        let mut printer = Printer {
            format: self.listing.format,
            in_full: self.all,
            printed: 0,
            first: None,
            overview: Vec::new(),
        };
        let named: HashSet<&PathBuf> = self.paths.iter().collect();
        let mut passed_over = 0;
        for batch in paths.chunks(BATCH) {
            let outcomes: Vec<_> = batch
                .par_iter()
                .map(|path| self.compute(path, clinic.as_ref()))
                .inspect(|_| bar.inc(1))
                .collect();
            bar.suspend(|| {
                for (path, outcome) in batch.iter().zip(outcomes) {
                    match outcome {
                        Ok(Some(plan)) => printer.add(plan)?,
                        Ok(None) => {
                            passed_over += 1;
                            // Other files are expected in a folder, but one that the user named was taken for a plan.
                            if named.contains(path) {
                                remark(format!(
                                    "{}: passed over: {}",
                                    path.display(),
                                    Declined::NotAPlan
                                ));
                            }
                        }
                        Err(problem) => {
                            failed += 1;
                            remark(format!("{}: declined: {problem}", path.display()));
                        }
                    }
                }
                anyhow::Ok(())
            })?;
        }
        bar.finish_and_clear();
        let computed = printer.printed;
        printer.finish()?;
        if computed + failed == 0 {
            remark(format!(
                "No DICOM RT Plan was found among {passed_over} files."
            ));
        } else if paths.len() > 1 {
            remark(format!(
                "{computed} plans computed, {failed} declined, {passed_over} other files passed over."
            ));
        }
        Ok(Exit::failed_if(failed > 0 || computed == 0))
    }

    fn compute(&self, path: &Path, clinic: Option<&Clinic>) -> Result<Option<Computed>> {
        let Some(file) = files::read_if_plan(path)? else {
            return Ok(None);
        };
        let (identity, plan) = rtplan::read_plan(&file)?;
        let profile_for = |beam: &Beam| match (self.profile, clinic) {
            (None, Some(clinic)) => clinic.profile_for(beam),
            (named, _) => named
                .unwrap_or_else(|| ProfileName::matching(beam))
                .limits(),
        };
        let notes = plan.omitted.iter().map(ToString::to_string).collect();
        Ok(Some(Computed {
            file: path.display().to_string(),
            label: identity.plan_label,
            groups: metrics::of_plan(&plan, profile_for)?,
            notes,
        }))
    }
}

impl Computed {
    fn rows<'a>(&'a self, group: &'a GroupMetrics) -> Vec<Row<'a>> {
        let mut profiles: Vec<&str> = group
            .beams
            .iter()
            .map(|beam| beam.profile.name.as_str())
            .collect();
        profiles.sort_unstable();
        profiles.dedup();
        let beams = group.beams.iter().map(|beam| Row {
            plan: self,
            group,
            beam_number: Some(beam.beam_number),
            profile: beam.profile.name.to_string(),
            values: &beam.values,
        });
        [Row {
            plan: self,
            group,
            beam_number: None,
            profile: profiles.join("+"),
            values: &group.plan,
        }]
        .into_iter()
        .chain(beams)
        .collect()
    }

    fn all_rows(&self) -> impl Iterator<Item = Row<'_>> {
        self.groups.iter().flat_map(|group| self.rows(group))
    }

    /// A row for each metric, and a column for the plan and each beam.
    fn full_table(&self) -> String {
        let table = |group| {
            let rows = self.rows(group);
            let title = format!(
                "{}: plan {:?}, fraction group {}, profile {}",
                self.file, self.label, group.fraction_group, rows[0].profile
            );
            let header = ["metric", "unit"]
                .map(String::from)
                .into_iter()
                .chain(rows.iter().map(|row| {
                    row.beam_number
                        .map_or("plan".into(), |number| format!("beam {number}"))
                }));
            let line = |metric: &&catalogue::Metric| {
                [metric.id, metric.unit.symbol]
                    .map(String::from)
                    .into_iter()
                    .chain(rows.iter().map(|row| row.readable(metric.id)))
                    .collect()
            };
            format!(
                "{}\n{}\n",
                text::printable(&title),
                text::table(header, catalogue::all().iter().map(line))
            )
        };
        self.groups.iter().map(table).collect::<Vec<_>>().join("\n")
    }
}

impl Row<'_> {
    fn readable(&self, id: &str) -> String {
        self.values.get(id).map_or("-".into(), significant)
    }

    fn cells(&self) -> impl Iterator<Item = Value> {
        let leading: [Value; 5] = [
            self.plan.file.as_str().into(),
            self.plan.label.as_str().into(),
            self.group.fraction_group.into(),
            self.beam_number.into(),
            self.profile.as_str().into(),
        ];
        leading
            .into_iter()
            .chain(self.values.iter().map(|(_, value)| value.into()))
    }
}

fn columns() -> impl Iterator<Item = String> {
    LEADING_COLUMNS
        .into_iter()
        .chain(catalogue::all().iter().map(|metric| metric.id))
        .map(String::from)
}

struct Printer {
    format: Format,
    in_full: bool,
    printed: usize,
    /// A table shows one plan in full, and several as a row each.
    first: Option<Computed>,
    overview: Vec<Vec<String>>,
}

impl Printer {
    fn add(&mut self, plan: Computed) -> Result<()> {
        plan.notes
            .iter()
            .for_each(|note| remark(format!("{}: {note}", plan.file)));
        self.printed += 1;
        match self.format {
            Format::Csv => {
                let text = |cell: Value| {
                    cell.as_str().map_or_else(
                        || {
                            if cell.is_null() {
                                String::new()
                            } else {
                                cell.to_string()
                            }
                        },
                        String::from,
                    )
                };
                let header = (self.printed == 1).then(|| columns().collect());
                output::write(&output::csv(
                    header
                        .into_iter()
                        .chain(plan.all_rows().map(|row| row.cells().map(text).collect())),
                )?)
            }
            Format::Json => {
                let objects: Vec<String> = plan
                    .all_rows()
                    .map(|row| {
                        Value::from(columns().zip(row.cells()).collect::<Map<_, _>>()).to_string()
                    })
                    .collect();
                output::write(
                    format!(
                        "{}\n{}",
                        if self.printed == 1 { "[" } else { "," },
                        objects.join(",\n")
                    )
                    .as_bytes(),
                )
            }
            Format::Table if self.in_full => say(plan.full_table()),
            Format::Table => {
                for row in plan.all_rows().filter(|row| row.beam_number.is_none()) {
                    let leading = [
                        plan.file.clone(),
                        plan.label.clone(),
                        row.group.fraction_group.to_string(),
                        row.group.beams.len().to_string(),
                        row.profile.clone(),
                    ];
                    self.overview.push(
                        leading
                            .into_iter()
                            .chain(OVERVIEW.map(|id| row.readable(id)))
                            .collect(),
                    );
                }
                self.first.get_or_insert(plan);
                Ok(())
            }
        }
    }

    fn finish(self) -> Result<()> {
        match (self.format, self.printed, self.first) {
            (Format::Csv, 0, _) => output::write(&output::csv([columns().collect()])?),
            (Format::Json, 0, _) => say("[]"),
            (Format::Json, ..) => say("\n]"),
            (Format::Table, 1, Some(only)) => output::write(only.full_table().as_bytes()),
            (Format::Table, _, Some(_)) => {
                say(text::table(
                    ["file", "plan_label", "group", "beams", "profile"]
                        .into_iter()
                        .chain(OVERVIEW),
                    self.overview,
                ))?;
                remark("For every metric and beam, add --all or --format csv.");
                Ok(())
            }
            _ => Ok(()),
        }
    }
}
