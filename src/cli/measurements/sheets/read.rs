//! `measurements read`.

use anyhow::Result;
use chrono::{NaiveDateTime, NaiveTime};
use clap::Args;
use serde::Serialize;

use super::{Input, tell_stops};
use crate::cli::Exit;
use crate::cli::output::{Listing, remark};
use crate::domain::gamma::{Normalisation, Tolerance};
use crate::formats::sheets::Row;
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
    device: String,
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
        let (paths, mut all_read) = self.input.files();
        let mut items = Vec::new();
        for path in &paths {
            let sheet = match self.input.read(path, Vec::new()) {
                Ok((sheet, _)) => sheet,
                Err(error) => {
                    remark(format!("{error:#}"));
                    all_read = false;
                    continue;
                }
            };
            if paths.len() > 1 {
                remark(format!("{}:", path.display()));
            }
            ImportSummary::columns(&sheet)
                .iter()
                .chain(&ImportSummary::reading(&sheet))
                .for_each(remark);
            all_read &= !tell_stops(path, &sheet);
            items.extend(
                sheet
                    .rows
                    .into_iter()
                    .map(|row| Item::of(path.display().to_string(), row)),
            );
        }
        self.listing.print(&items, HEADER, Item::cells)?;
        Ok(Exit::failed_if(
            !all_read || items.iter().any(|item| item.problem.is_some()),
        ))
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
        let date = match self.date {
            Some(date) if date.time() == NaiveTime::MIN => date.date().to_string(),
            date => text(date),
        };
        [
            self.file.clone(),
            self.line.to_string(),
            self.patient_id.clone(),
            self.plan_label.clone(),
            self.sop_instance_uid.clone(),
            self.psqa_id.clone(),
            self.beam.clone(),
            date,
            self.device.clone(),
            text(self.criterion),
            text(self.normalisation),
            text(self.dose_threshold),
            text(self.gpr),
            text(self.problem.as_ref()),
        ]
    }
}

fn text(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
