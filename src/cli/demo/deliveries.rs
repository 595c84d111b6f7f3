//! The first fractions of the demo's two plans: a true delivery, and one in which a leaf sticks.

use std::path::Path;

use anyhow::Result;

use crate::app::control;
use crate::app::logs::{Findings, ImportLogs};
use crate::cli::logs::{print_for_people, read_log, simulate_fraction};
use crate::cli::output::{say, say_news};
use crate::formats::dicom::rtplan;
use crate::formats::trajectory::Version;
use crate::learn::simulate::{DeliveryFault, Site};
use crate::system::settings::Settings;

/// `plans` are the simple plan's file and the complex one's. The logs are left in `folder`.
pub fn show_good_and_bad(
    settings: &Settings,
    site: &Site,
    plans: &[Vec<u8>],
    folder: &Path,
) -> Result<()> {
    let fractions = [
        ("The cleared plan is delivered", None),
        (
            "A leaf sticks as the other plan is delivered",
            Some(DeliveryFault::StuckLeaf),
        ),
    ];
    say(format!("\n{}", "-".repeat(100)))?;
    for (file, (title, fault)) in plans.iter().zip(fractions) {
        let (identity, plan) = rtplan::read_plan(file)?;
        let mut findings = Findings::default();
        for path in simulate_fraction(folder, site, &identity, &plan, fault, Version::Three)? {
            let request = ImportLogs {
                logs: Vec::from_iter(read_log(&path)),
                by: "psqa demo".into(),
            };
            findings.extend(control::call(settings, request)?);
        }
        say(format!("\n{title}. Its SIMULATED trajectory logs show:"))?;
        for field in &findings.fields {
            print_for_people(field)?;
        }
        say_news(&findings.news)?;
    }
    Ok(())
}
