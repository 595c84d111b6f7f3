//! A hundred simulated years in each of three clinics: once steady, and once with a leaf-gap error
//! that nobody records.
//!
//! Training, the choice of limit, commissioning, the checks and standing are the product's.

mod facts;
mod pool;
mod year;

use anyhow::Result;
use pool::Linac;
use psqa::domain::clinic::{Clinic, ClinicCriterion};
use psqa::domain::gamma::Criterion;
use psqa::domain::plan::{Machine, ProfileName};
use psqa::domain::stats;
use rayon::iter::{IntoParallelIterator, ParallelIterator};
use year::{Ending, LIVE_PLANS, Year};

const YEARS: u64 = 100;
/// A few odd plans in a pool move the thresholds of all its years, so the years are spread over
/// several.
const POOLS: u64 = 4;
const SAMPLE_SHARE: f64 = 0.1;

/// Each clinic's name and linacs. Even matched linacs are not quite alike.
const CLINICS: [(&str, &[Linac]); 3] = [
    ("One linac", &[Linac::new("TrueBeam1", 1.0)]),
    (
        "Two linacs",
        &[Linac::new("TrueBeam1", 0.98), Linac::new("TrueBeam2", 1.02)],
    ),
    (
        "A good clinic with two linacs",
        &[Linac::new("TrueBeam1", 0.68), Linac::new("TrueBeam2", 0.70)],
    ),
];

fn main() -> Result<()> {
    for (name, linacs) in CLINICS {
        simulate_clinic(name, linacs)?;
    }
    Ok(())
}

fn simulate_clinic(name: &str, linacs: &[Linac]) -> Result<()> {
    let clinic = settings(linacs);
    let mut endings = Vec::new();
    let mut savings = Vec::new();
    let mut plans = 0;
    let mut failing = 0;
    let mut failing_with_the_error = 0;
    for number in 0..POOLS {
        let pool = pool::simulate(linacs, number + 1)?;
        plans += pool.len();
        for plan in &pool {
            failing += usize::from(pool::fails(&plan.first));
            failing_with_the_error += usize::from(pool::fails(&plan.with_the_error));
        }

        let endings_of_pool = (0..YEARS)
            .into_par_iter()
            .filter(|seed| seed % POOLS == number)
            .map(|seed| year::run(&clinic, &pool, seed))
            .collect::<Result<Vec<_>>>()?;
        savings.push(format!("{:.1}%", saving(&live_years(&endings_of_pool))));
        endings.extend(endings_of_pool);
    }

    println!(
        "SIMULATED. {name}: {:.1}% of the plans are under an action limit, \
         and {:.1}% with the error",
        100.0 * failing as f64 / plans as f64,
        100.0 * failing_with_the_error as f64 / plans as f64
    );
    report(&endings);
    println!("  The saving in each pool of plans: {}", savings.join(", "));
    Ok(())
}

fn settings(linacs: &[Linac]) -> Clinic {
    let machine = |linac: &Linac| Machine {
        name: linac.name.into(),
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

fn live_years(endings: &[Ending]) -> Vec<&Year> {
    let mut years = Vec::new();
    for ending in endings {
        if let Ending::WentLive(year) = ending {
            years.push(year);
        }
    }
    years
}

/// The measurements that were saved, in percent of the live plans.
fn saving(years: &[&Year]) -> f64 {
    let saved: usize = years.iter().map(|year| year.steady.saved).sum();
    100.0 * saved as f64 / (years.len() * LIVE_PLANS) as f64
}

fn report(endings: &[Ending]) {
    let years = live_years(endings);
    let fell_short = endings
        .iter()
        .filter(|ending| matches!(ending, Ending::FellShort))
        .count();
    let stayed_in_shadow = endings.len() - years.len() - fell_short;
    let sum = |of: fn(&Year) -> usize| years.iter().map(|year| of(year)).sum::<usize>();
    let failures = sum(|year| year.steady.failures);
    let missed = sum(|year| year.steady.missed);
    let delays = stats::sorted(
        years
            .iter()
            .filter_map(|year| year.plans_to_suspension)
            .map(|plans| plans as f64),
    );

    println!(
        "  Live on every linac: {} of {YEARS} years ({fell_short} fell short, \
         {stayed_in_shadow} stayed in shadow)",
        years.len()
    );
    println!(
        "  Trained on a stricter limit: {}",
        sum(|year| year.took_a_stricter_limit.into())
    );
    println!(
        "  Steady years with a false suspension: {}",
        sum(|year| (!year.steady.suspensions.is_empty()).into())
    );
    println!(
        "  Failures of the action limit that were flagged: {:.1}% ({missed} of \
         {failures} were not)",
        100.0 * (1.0 - missed as f64 / failures as f64)
    );
    println!(
        "  Measurements saved, after the sample: {:.1}%",
        saving(&years)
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
