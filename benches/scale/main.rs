//! Start-up, every console page, and the everyday commands and API calls, in a clinic with 500
//! received plans and in one with 50,000, in one run. It prints a Markdown table.
//!
//! `PSQA_PLANS` sets the larger number. `PSQA_PLANS_SINCE_VALIDATION` sets how many of those came
//! since the model's last validation; by default, as many as in the small clinic.

#[path = "../../tests/psqa/support/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
mod support;

mod commands;
mod filling;
mod pages;
mod starting;
mod table;

use std::time::Instant;

use anyhow::Result;
use support::from_environment;

const FEW: usize = 500;
const FEW_SINCE_VALIDATION: usize = 400;

fn main() -> Result<()> {
    let many = from_environment("PSQA_PLANS", 50_000);
    let since_validation = from_environment("PSQA_PLANS_SINCE_VALIDATION", FEW_SINCE_VALIDATION);

    let start = Instant::now();
    let clinics = [
        filling::clinic_with(FEW, FEW_SINCE_VALIDATION)?,
        filling::clinic_with(many, since_validation)?,
    ];
    eprintln!("filled the stores in {:.0?}", start.elapsed());

    println!("| | {FEW} | {many} | Ratio |\n|---|---|---|---|");
    starting::compare(&clinics)?;
    commands::compare_without_a_node(&clinics);

    let mut nodes = clinics.each_ref().map(|clinic| clinic.install.serve());
    // Once a day, and so soon after its start, a node reads every record to find leftover files.
    for (node, clinic) in nodes.iter_mut().zip(&clinics) {
        let log = clinic.install.path("node.log");
        node.process.wait_for(&log, "swept the data directory");
    }
    commands::compare_daily_checks(&clinics);
    pages::compare(&clinics)?;
    commands::compare(&clinics);
    commands::compare_whole_store_commands(&clinics);
    starting::compare_peak_memory(&nodes)
}
