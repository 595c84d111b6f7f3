//! What only a plan has: its prescription, and ACLR's copies of its first two beams.

use super::entry::Compute::{CopyOfBeam, PerPlan};
use super::entry::{DEFAULTS, Metric, Unit};
use crate::domain::plan::FractionGroup;

const DOSE: &str = "a dose per fraction";

/// The entry that repeats the metric `$id` of the first or second beam as a metric of the plan.
macro_rules! of_beam {
    ($number:literal, $ordinal:literal, $id:literal, $code:literal, $label:literal, $unit:expr) => {
        Metric {
            id: concat!("beam", $number, "_", $id),
            code: concat!("BEAM", $number, "_", $code),
            label: concat!($label, " of the ", $ordinal, " beam"),
            unit: $unit,
            formula: concat!("`", $id, "` of the ", $ordinal, " used beam"),
            needs: if $number == 1 { "" } else { "a second beam" },
            source: "ACLR paper",
            compute: CopyOfBeam {
                index: $number - 1,
                id: $id,
            },
            ..DEFAULTS
        }
    };
}

pub const METRICS: &[Metric] = &[
    Metric {
        id: "dose_per_fraction_gy",
        code: "FRACTION_DOSE",
        label: "Dose per fraction",
        unit: Unit {
            symbol: "Gy",
            ucum: "Gy",
        },
        formula: "D",
        range: "> 0",
        needs: "a prescription or beam doses",
        confirmed_by: "rt-complexity-lens",
        compute: PerPlan(|group| group.dose_per_fraction_gy),
        ..DEFAULTS
    },
    Metric {
        id: "plan_normalised_mu",
        code: "NORMALISED_MU",
        label: "Meterset normalised to 2 Gy",
        unit: Unit::MU,
        formula: "2·ΣMU / D",
        needs: DOSE,
        source: "Du 2014",
        compute: PerPlan(mu_for_2_gy),
        ..DEFAULTS
    },
    of_beam!(1, "first", "mu", "MU", "Meterset", Unit::MU),
    of_beam!(
        1,
        "first",
        "field_x_mm",
        "FIELD_X",
        "Field size X",
        Unit::MM
    ),
    of_beam!(
        1,
        "first",
        "field_y_mm",
        "FIELD_Y",
        "Field size Y",
        Unit::MM
    ),
    of_beam!(2, "second", "mu", "MU", "Meterset", Unit::MU),
    of_beam!(
        2,
        "second",
        "field_x_mm",
        "FIELD_X",
        "Field size X",
        Unit::MM
    ),
    of_beam!(
        2,
        "second",
        "field_y_mm",
        "FIELD_Y",
        "Field size Y",
        Unit::MM
    ),
];

fn mu_for_2_gy(group: &FractionGroup) -> Option<f64> {
    let mu: f64 = group.beams.iter().map(|beam| beam.mu).sum();
    Some(2.0 * mu / group.dose_per_fraction_gy?)
}
