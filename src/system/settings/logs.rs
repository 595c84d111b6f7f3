//! `[logs]`: how far a delivery may deviate.

use crate::qa::logs::Tolerances;

pub type Logs = Tolerances;
pub type WrittenLogs = Tolerances;

pub fn check(written: WrittenLogs) -> Result<Logs, String> {
    for (key, value, least, most) in [
        ("leaf_mm", written.leaf_mm, 0.01, 10.0),
        ("jaw_mm", written.jaw_mm, 0.01, 20.0),
        ("gantry_deg", written.gantry_deg, 0.01, 10.0),
        ("collimator_deg", written.collimator_deg, 0.01, 10.0),
        ("mu_percent", written.mu_percent, 0.01, 10.0),
        ("gamma_percent", written.gamma_percent, 0.0, 100.0),
    ] {
        if !(least..=most).contains(&value) {
            return Err(format!("{key} in [logs] must be from {least} to {most}"));
        }
    }
    Ok(written)
}
