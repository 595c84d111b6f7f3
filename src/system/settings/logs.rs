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
        // Written as 0.95, it would let every fluence pass.
        ("gamma_percent", written.gamma_percent, 10.0, 100.0),
    ] {
        if !(least..=most).contains(&value) {
            return Err(format!("{key} in [logs] must be from {least} to {most}"));
        }
    }
    Ok(written)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_passing_rate_that_is_written_as_a_fraction_is_refused() {
        let written = Tolerances {
            gamma_percent: 0.95,
            ..Tolerances::default()
        };
        let refusal = "gamma_percent in [logs] must be from 10 to 100";
        assert_eq!(check(written), Err(refusal.into()));
    }
}
