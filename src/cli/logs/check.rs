//! `logs check`: logs against one plan's file. It stores nothing.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::{files, printing};
use crate::app::logs::Checker;
use crate::cli::context::Context;
use crate::cli::exit::Exit;
use crate::cli::files::read_if_plan;
use crate::cli::output::{Listing, remark};
use crate::domain::plan::Declined;
use crate::formats::dicom::rtplan;
use crate::qa::logs::Tolerances;

pub fn run(context: &Context, named: &[PathBuf], plan: &Path, listing: Listing) -> Result<Exit> {
    // As it needs no settings, it takes tolerances only from a file that the user names.
    let tolerances = match context.config {
        Some(_) => context.settings()?.logs,
        None => Tolerances::default(),
    };
    let cannot_use = || format!("cannot use {} as the plan", plan.display());
    let file = read_if_plan(plan).with_context(cannot_use)?;
    let file = file.ok_or(Declined::NotAPlan).with_context(cannot_use)?;
    let beams = rtplan::read_each_beam(&file).with_context(cannot_use)?;
    let uid = rtplan::read_identity(&file).sop_instance_uid;

    let found = files::find(named)?;
    let mut checker = Checker::new(beams, tolerances);
    for path in &found.files {
        match files::read(path) {
            Ok(log) => {
                let stated = checker.check(&log.shown, &log.bytes.0, &log.file);
                if stated
                    .and_then(|it| it.plan_uid)
                    .is_some_and(|it| it != uid)
                {
                    remark(format!("{}: it names another plan's UID", log.shown));
                }
            }
            Err(unreadable) => checker.findings.fields.push(*unreadable),
        }
    }
    printing::conclude(&checker.findings, found.unreadable, listing)
}
