//! A hundred simulated years in each of three clinics: once steady, and once with a leaf-gap error that nobody records.
//!
//! Training, the choice of limit, commissioning, the checks and standing are the product's.

mod facts;
mod pool;
mod year;

use anyhow::Result;
use psqa::{
    clinic::{Clinic, ClinicCriterion},
    gamma::Criterion,
    plan::{Machine, ProfileName},
    stats,
};
use rayon::prelude::*;
use year::{Ending, LIVE_PLANS, Year};

const YEARS: u64 = 100;
const SAMPLE_SHARE: f64 = 0.1;

/// Each clinic's linacs, with the size of their steady errors against the simulator's. Matched linacs are not quite alike.
const CLINICS: [(&str, &[(&str, f64)]); 3] = [
    ("One linac", &[("TrueBeam1", 1.0)]),
    ("Two linacs", &[("TrueBeam1", 0.98), ("TrueBeam2", 1.02)]),
    ("A good clinic with two linacs", &[("TrueBeam1", 0.68), ("TrueBeam2", 0.70)]),
];

fn main() -> Result<()> {
    for (name, linacs) in CLINICS {
        let pool = pool::simulate(linacs)?;
        let failing = |rates: fn(&pool::Pooled) -> &Vec<f64>| {
            100.0 * pool.iter().filter(|plan| pool::fails(rates(plan))).count() as f64 / pool.len() as f64
        };
        println!(
            "SIMULATED. {name}: {:.1}% of the plans are under an action limit, and {:.1}% with the error",
            failing(|plan| &plan.first),
            failing(|plan| &plan.with_the_error)
        );
        let clinic = settings(linacs);
        let endings = (0..YEARS).into_par_iter().map(|seed| year::run(&clinic, &pool, seed));
        report(&endings.collect::<Result<Vec<_>>>()?);
    }
    Ok(())
}

fn settings(linacs: &[(&str, f64)]) -> Clinic {
    let machine = |(name, _): &(&str, f64)| Machine {
        name: name.to_string(),
        aliases: Vec::new(),
        profile: ProfileName::TrueBeam.limits(),
        qa_device: None,
    };
    let criterion = |(criterion, action_limit)| ClinicCriterion {
        criterion,
        action_limit,
        tolerance_limit: None,
        machines: Vec::new(),
    };
    Clinic {
        machines: linacs.iter().map(machine).collect(),
        criteria: Criterion::defaults().map(criterion).into(),
        always_measure: Vec::new(),
        sample_share: SAMPLE_SHARE,
    }
}

fn report(endings: &[Ending]) {
    let mut years: Vec<&Year> = Vec::new();
    let (mut fell_short, mut stayed_in_shadow) = (0, 0);
    for ending in endings {
        match ending {
            Ending::FellShort => fell_short += 1,
            Ending::StayedInShadow => stayed_in_shadow += 1,
            Ending::WentLive(year) => years.push(year),
        }
    }
    let sum = |of: fn(&Year) -> usize| years.iter().map(|year| of(year)).sum::<usize>();
    let (failures, missed) = (sum(|year| year.steady.failures), sum(|year| year.steady.missed));
    let delays = stats::sorted(years.iter().filter_map(|year| year.plans_to_suspension).map(|plans| plans as f64));
    println!(
        "  Live on every linac: {} of {YEARS} years ({fell_short} fell short, {stayed_in_shadow} stayed in shadow)",
        years.len()
    );
    println!("  Trained on a stricter limit: {}", sum(|year| year.took_a_stricter_limit.into()));
    println!("  Steady years with a false suspension: {}", sum(|year| (!year.steady.suspensions.is_empty()).into()));
    println!(
        "  Failures of the action limit that were flagged: {:.1}% ({missed} of {failures} were not)",
        100.0 * (1.0 - missed as f64 / failures as f64)
    );
    println!(
        "  Measurements saved, after the sample: {:.1}%",
        100.0 * sum(|year| year.steady.saved) as f64 / (years.len() * LIVE_PLANS) as f64
    );
    println!(
        "  A linac's plans from its error to its suspension: median {}, longest {}",
        stats::quantile(&delays, 0.5),
        stats::quantile(&delays, 1.0)
    );
    println!(
        "  Years in which that stopped another linac too: {}",
        sum(|year| year.error_stopped_another_linac.into())
    );
}
