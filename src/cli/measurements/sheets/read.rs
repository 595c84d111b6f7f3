//! `measurements read`: what sheets say, in our own columns. Nothing is stored.

use anyhow::Result;
use chrono::NaiveDateTime;
use clap::Args;
use serde::Serialize;

use super::input::{Input, tell_stops};
use crate::cli::exit::{Exit, describe};
use crate::cli::output::{Listing, date_cell, or_empty, remark};
use crate::domain::gamma::{Normalisation, Tolerance};
use crate::domain::names::DeviceName;
use crate::formats::sheets::Row;
use crate::system::heap::Thrift;
use crate::words::ImportSummary;

#[derive(Args)]
pub struct Read {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    listing: Listing,
}

/// A row in our own columns.
#[derive(Serialize)]
struct Item {
    file: String,
    line: usize,
    patient_id: String,
    plan_label: String,
    sop_instance_uid: String,
    psqa_id: String,
    beam: String,
    date: Option<NaiveDateTime>,
    device: DeviceName,
    criterion: Option<Tolerance>,
    normalisation: Option<Normalisation>,
    dose_threshold: Option<f64>,
    gpr: Option<f64>,
    problem: Option<String>,
}

const HEADER: [&str; 14] = [
    "file",
    "line",
    "patient_id",
    "plan_label",
    "sop_instance_uid",
    "psqa_id",
    "beam",
    "date",
    "device",
    "criterion",
    "normalisation",
    "dose_threshold",
    "gpr",
    "problem",
];

impl Read {
    pub fn run(self) -> Result<Exit> {
        let _thrift = Thrift::begin();
        let found = self.input.find_files();
        let mut all_read = found.is_complete;
        let mut items = Vec::new();
        let mut paths: Vec<_> = found.reports.iter().collect();
        paths.sort();
        paths.extend(&found.tables);
        for path in &paths {
            let sheet = match self.input.read(path, Vec::new(), &found.date_proofs) {
                Ok(file) => file.sheet,
                Err(error) => {
                    remark(describe(&error));
                    all_read = false;
                    continue;
                }
            };

            if paths.len() > 1 && sheet.pdf.is_none() {
                remark(format!("{}:", path.display()));
            }
            ImportSummary::columns(&sheet).iter().for_each(remark);
            ImportSummary::reading(&sheet).iter().for_each(remark);
            tell_stops(path, &sheet);
            all_read &= sheet.stops.is_empty();

            for row in sheet.rows {
                items.push(Item::of(path.display().to_string(), row));
            }
        }

        self.listing.print(&items, HEADER, Item::cells)?;
        let has_problems = items.iter().any(|item| item.problem.is_some());
        Ok(Exit::failed_if(!all_read || has_problems))
    }
}

impl Item {
    fn of(file: String, row: Row) -> Self {
        let is_whole_plan = ["composite", "total", "all", "plan"]
            .iter()
            .any(|word| row.beam.eq_ignore_ascii_case(word));
        Self {
            file,
            line: row.line,
            patient_id: row.patient_id,
            plan_label: row.plan_label,
            sop_instance_uid: row.sop_instance_uid,
            psqa_id: row.psqa_id,
            beam: if is_whole_plan {
                String::new()
            } else {
                row.beam
            },
            date: row.date,
            device: row.device,
            criterion: row.tolerance,
            normalisation: row.normalisation,
            dose_threshold: row.dose_threshold,
            gpr: row.gpr,
            problem: row.problem.map(|problem| problem.message),
        }
    }

    fn cells(&self) -> [String; HEADER.len()] {
        [
            self.file.clone(),
            self.line.to_string(),
            self.patient_id.clone(),
            self.plan_label.clone(),
            self.sop_instance_uid.clone(),
            self.psqa_id.clone(),
            self.beam.clone(),
            date_cell(self.date),
            self.device.to_string(),
            or_empty(self.criterion),
            or_empty(self.normalisation),
            or_empty(self.dose_threshold),
            or_empty(self.gpr),
            or_empty(self.problem.as_ref()),
        ]
    }
}
