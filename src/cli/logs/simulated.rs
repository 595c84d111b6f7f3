//! A simulated fraction's logs, as files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use chrono::TimeDelta;

use crate::domain::plan::{Identity, Plan};
use crate::domain::random;
use crate::formats::trajectory::{self, Version, WrittenLog};
use crate::learn::simulate::{DeliveredBeam, DeliveryFault, Site};
use crate::system::clock;

const MINUTES_PER_BEAM: i64 = 2;

/// Delivers the plan now, with the fault in its first beam. Gives the path of each beam's log.
pub fn simulate_fraction(
    folder: &Path,
    site: &Site,
    identity: &Identity,
    plan: &Plan,
    mut fault: Option<DeliveryFault>,
    version: Version,
) -> Result<Vec<PathBuf>> {
    let mut random = random::stream(site.seed, &identity.sop_instance_uid, 0);
    let mut time = clock::now().naive_local();
    let mut paths = Vec::new();
    for beam in plan.beams() {
        let delivered = DeliveredBeam::new(beam, &site.profile.limits(), fault.take(), &mut random);
        let log = trajectory::write(identity, &[delivered], version, time)
            .context("a TrueBeam has no such MLC")?;
        let path = folder.join(sanitize_filename::sanitize(&log.file.name));
        write(folder, &path, &log).with_context(|| format!("cannot write {}", path.display()))?;
        paths.push(path);
        time += TimeDelta::minutes(MINUTES_PER_BEAM);
    }
    Ok(paths)
}

fn write(folder: &Path, path: &Path, log: &WrittenLog) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    if let Some(notes) = &log.file.notes {
        fs::write(path.with_extension("txt"), notes)?;
    }
    fs::write(path, &log.bytes)
}
